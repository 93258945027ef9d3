"""Claims about how regret grows with the dimension, the actions, the advice, the variation and the path length."""

import functools

import numpy as np

from jbandit import envs, learners, policies
from jbandit.domains import Ball
from jbandit.verification.claim import Claim

_HORIZON, _ACTIONS = 30_000, 16
claim = functools.partial(Claim, horizon=_HORIZON)
in_d = functools.partial(claim, over="d", values=(2, 6, 18))
in_K = functools.partial(claim, over="K", values=(16, 32, 64))
in_V = functools.partial(claim, over="V", values=(2, 8, 32), regret="dynamic")
in_P = functools.partial(claim, over="P", values=(10, 40, 160), regret="dynamic")


def _kink(d: int) -> envs.Distance:
    return envs.Distance(np.eye(d)[0] / 2, Ball(d), scale=2 / 3)


def _slope(d: int) -> envs.Linear:
    return envs.Linear(np.eye(d)[0], Ball(d))


def _arms(K: int) -> envs.Arms:
    """One arm is better by a gap of order √(K/T), which is the hardest."""
    return envs.Arms(0.5 - 8 * (K / _HORIZON) ** 0.5 * np.eye(K)[0])


def _advice(M: int) -> envs.Table:
    """K and N stay as they are, and only the policies' disagreement changes."""
    return envs.Table(0.9 - 0.8 * np.eye(1, _ACTIONS), policies.Smoothed((M - 1) / (_ACTIONS - 1)))


def _jumps(V: int) -> envs.JumpingTarget:
    return envs.JumpingTarget(path_length=V, loss="distance", noise=0.5)


def _slopes(P: int) -> envs.SignBlocks:
    """The sign changes in blocks, and takes a sixty-fourth of a block to make out in the noise."""
    block = 2 * _HORIZON // P
    return envs.SignBlocks(8 / block**0.5, block=block, noise=1.0)


CLAIMS = [
    in_d("FKM, in d", learners.FKM(), _kink, 1 / 2),
    # From d = 8 on, its bound of (√(2d) + 3)·√T is within 2.5·√(dT).
    in_d(
        "two-point FKM, in d",
        learners.TwoPointFKM(),
        _slope,
        1 / 2,
        lambda d: 2.5 * (d * _HORIZON) ** 0.5,
        values=(8, 24, 72),
    ),
    in_d("SCRiBLe, in d", learners.Scrible(), _slope, 1, slow="its regret has a factor ln(T/d²), which falls with d"),
    in_K("Exp3, in K", learners.Exp3(), _arms, 1 / 2, logs=1 / 2),
    in_K(
        "Tsallis-INF, in K",
        learners.TsallisINF(),
        _arms,
        1 / 2,
        slow="only K − 1 of its arms cost regret, which steepens it",
    ),
    claim("Exp4, in M", learners.Exp4(), _advice, 1 / 2, over="M", values=(2, 5, 16)),
    in_V("restarting OGD, in V", learners.RestartingOGD(), _jumps, 1 / 3),
    in_V(
        "ARROWS, in V",
        learners.ARROWS(),
        lambda V: envs.Signal("ramp", V, noise=1.0),
        2 / 3,
        values=(4, 16, 64),
        seeds=64,
    ),
    in_P("OGD, in P", learners.OGD(), _slopes, 1 / 2),
    in_P("Ader, in P", learners.Ader(), _slopes, 1 / 2),
]
