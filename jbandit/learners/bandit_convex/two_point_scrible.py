"""Two-point ellipsoid sampling."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.learners.bandit_convex.bases import SHARE_DOC, EllipsoidFTRL
from jbandit.learners.bandit_convex.sampling import TwoPoint
from jbandit.learners.gradient.barrier_ftrl import complexity
from jbandit.protocol import Feedback, Problem


class TwoPointScrible(EllipsoidFTRL):
    """Barrier FTRL on a two-point estimate from the barrier's ellipsoid, scaled by δ.

    δ = 1/√T gives regret at most dGD√(νT ln T) + GD√T + GD. Independent noise on the two values calls for a
    wider δ, and the rate becomes T^(3/4).
    """

    name = "two_point_scrible"
    feedback = Feedback.TWO_VALUES
    delta: Any = param(checks.positive, SHARE_DOC, default=None)

    def settings(self, problem: Problem) -> dict[str, Any]:
        method = TwoPoint(self.ftrl(), self.delta or self._best_delta()).tuned(problem)
        return {"eta": method.base.eta, "delta": method.delta, "method": method}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return self.ftrl_regret(self.nu() * np.log(rounds), rounds) + self._span() * (self.delta * rounds + 1)

    def _span(self) -> float:
        return self.problem.constant("G") * self.domain.diameter

    def _best_delta(self) -> float:
        T, sigma = self.problem.horizon, self.problem.difference_noise()
        delta = 1 / math.sqrt(T)
        if sigma:
            width = math.sqrt(math.sqrt(2) * self.domain.degrees * sigma / self._span())
            delta = max(delta, width * (complexity(self.nu(), T) / T) ** 0.25)
        return min(delta, 1.0)
