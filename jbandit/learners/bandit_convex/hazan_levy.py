"""Ellipsoid sampling for losses that are both strongly convex and smooth."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.errors import NoBound
from jbandit.learners.bandit_convex.bases import EllipsoidFTRL
from jbandit.learners.bandit_convex.sampling import OnePoint, one_point_size
from jbandit.learners.gradient.barrier_ftrl import BarrierFTRL
from jbandit.protocol import Feedback, Problem


class HazanLevy(EllipsoidFTRL):
    """Hazan and Levy (2014): SCRiBLe with the losses' curvature added, so the ellipsoid shrinks by itself.

    It samples from (∇²ψ + ηαt·I)^(−1/2). For α-strongly convex and β-smooth losses, regret is at most
    2dC√(ST) + 2C, where S = (ν + β/α)(1 + ln T).
    """

    name = "hazan_levy"
    feedback = Feedback.VALUE
    alpha: Any = param(checks.non_negative, "the strong convexity to use", default=None)

    def settings(self, problem: Problem) -> dict[str, Any]:
        T = problem.horizon
        alpha = problem.constant("alpha") if self.alpha is None else self.alpha
        eta = self.eta or math.sqrt(self._penalty(alpha) * (1 + math.log(T)) / T) / one_point_size(problem)
        method = OnePoint(BarrierFTRL(eta, alpha, barrier=self.barrier), 1.0).tuned(problem)
        return {"eta": eta, "alpha": alpha, "method": method}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        if not 0 < self.alpha <= self.problem.constant("alpha") * (1 + 1e-9):
            raise NoBound(f"its theorem needs 0 < alpha ≤ {self.problem.constant('alpha'):g} here")
        penalty = self._penalty(self.alpha) * (1 + np.log(rounds))
        return self.ftrl_regret(penalty, rounds) + 2 * self.problem.constant("C")

    def _penalty(self, alpha: float) -> float:
        return self.nu() + (self.problem.constant("beta") / alpha if alpha else 0)
