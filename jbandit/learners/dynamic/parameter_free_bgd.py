"""Bandit dynamic regret without knowing the path length."""

from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import derived, param
from jbandit.learners.bandit_convex.bases import RADIUS_DOC, sphere_cost
from jbandit.learners.bandit_convex.fkm import FKM
from jbandit.learners.bandit_convex.sampling import OnePoint, Sampling, TwoPoint
from jbandit.learners.bandit_convex.two_point_fkm import TwoPointFKM
from jbandit.learners.dynamic.ader import Ader
from jbandit.learners.parts.composition import Composition
from jbandit.protocol import Feedback, Problem
from jbandit.protocol.problem import REGRETS


class _AderOnEstimates(Composition):
    bounded_regrets = REGRETS
    delta: Any = param(checks.positive, RADIUS_DOC, default=None)
    method: Sampling = derived()

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        """Ader's on the smoothed losses, plus κδGT. Shrinking the comparator only shortens its path."""
        return self.method.base.bound(rounds) + sphere_cost(self.method, rounds)


class ParameterFreeBGD(_AderOnEstimates):
    """Parameter-free bandit gradient descent (Zhao, Wang, Zhang and Zhou 2021): Ader on one-point estimates.

    With FKM's δ, dynamic regret is O(T^(3/4)·√(1 + P)) for every P at once.
    """

    name = "parameter_free_bgd"
    feedback = Feedback.VALUE

    def settings(self, problem: Problem) -> dict[str, Any]:
        delta = self.delta or FKM(assume="lipschitz").tuned(problem).delta
        return {"delta": delta, "method": OnePoint(Ader(), delta).tuned(problem)}


class TwoPointParameterFreeBGD(_AderOnEstimates):
    """Parameter-free bandit gradient descent (Zhao, Wang, Zhang and Zhou 2021): Ader on two-point estimates.

    With two-point FKM's δ and no noise, dynamic regret is O(√(T(1 + P))) for every P at once.
    """

    name = "two_point_parameter_free_bgd"
    feedback = Feedback.TWO_VALUES

    def settings(self, problem: Problem) -> dict[str, Any]:
        delta = self.delta or TwoPointFKM().tuned(problem).delta
        return {"delta": delta, "method": TwoPoint(Ader(), delta).tuned(problem)}
