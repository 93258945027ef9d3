import jbandit as jb
from jbandit.verification.device_cases import SAMPLE

from contract import contextual_cases, convex_cases, dynamic_cases, root_t_cases
from support import Case

GAME = jb.envs.MatrixGame([[0.9, 0.1, 0.4], [0.2, 0.7, 0.5]])
LATE = jb.learners.Delayed(jb.learners.Exp3(0.3), jb.drawn(0, 3))
OPEN = [Case(jb.learners.Team([jb.learners.FKM(jb.grid(0.01, 0.03), 0.1), LATE]), GAME)]

CASES = convex_cases.CASES + contextual_cases.CASES + dynamic_cases.CASES + root_t_cases.CASES + OPEN + SAMPLE
