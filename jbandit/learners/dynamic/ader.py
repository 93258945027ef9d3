"""Dynamic regret without knowing the path length."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.learners.dynamic.aggregate import Aggregate, check_steps, doubling_steps
from jbandit.learners.gradient.ogd import OGD
from jbandit.learners.parts.composition import Composition
from jbandit.protocol import Feedback, Problem
from jbandit.protocol.problem import REGRETS


class Ader(Composition):
    """Ader (Zhang, Lu and Zhou 2018): Hedge over copies of gradient descent, with one gradient a round.

    The steps double from (D/G)√(7/(2T)) until they pass (D/G)√(7/(2T) + 2). Dynamic regret is O(√(T(1 + P))) for
    every P at once. Only the bound that is shown uses P.
    """

    name = "ader"
    feedback = Feedback.GRADIENT
    bounded_regrets = REGRETS
    bounds_reacting = True
    steps: Any = param(check_steps, "the copies' steps, least first", default=None)
    rate: Any = param(checks.positive, "Hedge's rate in round t is rate/√t; by default 1/(GD)", default=None)

    def settings(self, problem: Problem) -> dict[str, Any]:
        steps = self.steps
        if steps is None:
            least = problem.convex_domain().diameter / problem.observed_gradient() * math.sqrt(3.5 / problem.horizon)
            steps = doubling_steps(least, math.sqrt(1 + 4 * problem.capacity / 7))
        method = Aggregate(OGD(), steps, self.rate).tuned(problem)
        return {"steps": steps, "rate": method.rate, "method": method}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return self.method.bound(rounds)
