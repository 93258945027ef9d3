"""One-point ellipsoid sampling."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.errors import NoBound
from jbandit.learners.bandit_convex.bases import SHARE_DOC, EllipsoidFTRL
from jbandit.learners.bandit_convex.sampling import OnePoint, one_point_size
from jbandit.learners.gradient.barrier_ftrl import complexity
from jbandit.protocol import Feedback, Problem

_LOSS_CLASSES = ("linear", "smooth", "lipschitz")


class Scrible(EllipsoidFTRL):
    """SCRiBLe: barrier FTRL on a one-point estimate from the barrier's ellipsoid, scaled by δ. Λ = ν ln T.

    Linear losses, δ = 1 (Abernethy, Hazan and Rakhlin 2008): regret at most 2dC√(ΛT) + 2C.
    Smooth losses (Saha and Tewari 2011): 3(βΛ/4)^(1/3)·(dCDT)^(2/3) + 2C.
    Lipschitz losses: 2√(2dCGD)·Λ^(1/4)·T^(3/4) + 2C.
    """

    name = "scrible"
    feedback = Feedback.VALUE
    delta: Any = param(checks.positive, SHARE_DOC, default=None)
    assume: Any = param(checks.choice(*_LOSS_CLASSES), "the losses to tune for", default=None)

    def settings(self, problem: Problem) -> dict[str, Any]:
        assume = problem.loss_class(self.assume, _LOSS_CLASSES)
        method = OnePoint(self.ftrl(), self.delta or min(self._best_delta(assume), 1.0)).tuned(problem)
        return {"assume": assume, "eta": method.base.eta, "delta": method.delta, "method": method}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        problem, D = self.problem, self.domain.diameter
        if not problem.declares(self.assume):
            raise NoBound(f"it assumes {self.assume} losses, which the environment does not declare")
        if self.assume == "lipschitz":
            bias = self.delta * problem.constant("G") * D
        else:
            bias = problem.constants["beta"] * (self.delta * D) ** 2 / 4
        return self.ftrl_regret(self.nu() * np.log(rounds), rounds) + bias * rounds + 2 * problem.constant("C")

    def _best_delta(self, assume: str) -> float:
        if assume == "linear" or (assume == "smooth" and self.problem.declares("linear")):
            return 1.0
        T, D = self.problem.horizon, self.domain.diameter
        variance = one_point_size(self.problem) * math.sqrt(complexity(self.nu(), T) / T)
        if assume == "smooth":
            return (4 * variance / (self.problem.constant("beta") * D**2)) ** (1 / 3)
        return math.sqrt(2 * variance / (self.problem.constant("G") * D))
