"""One-point ellipsoid sampling."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.errors import NoBound
from jbandit.geometry import Barrier, CustomBarrier
from jbandit.learners.bandit_convex.sampling import OnePoint
from jbandit.learners.gradient.barrier_ftrl import BarrierFTRL, barrier_on, complexity, ftrl_bound, ftrl_step
from jbandit.learners.parts.composition import Composition
from jbandit.protocol import Feedback, Problem

_LOSS_CLASSES = ("linear", "smooth", "lipschitz")


class Scrible(Composition):
    """SCRiBLe: barrier FTRL on a one-point estimate from the barrier's ellipsoid, scaled by δ. Λ = ν ln T.

    Linear losses, δ = 1 (Abernethy, Hazan and Rakhlin 2008): regret at most 2dC√(ΛT) + 2C.
    Smooth losses (Saha and Tewari 2011): 3(βΛ/4)^(1/3)·(dCDT)^(2/3) + 2C.
    Lipschitz losses: 2√(2dCGD)·Λ^(1/4)·T^(3/4) + 2C.
    """

    name = "scrible"
    feedback = Feedback.VALUE
    eta: Any = param(checks.positive, "the step", default=None)
    delta: Any = param(checks.positive, "the share of the ellipsoid to sample, at most 1", default=None)
    assume: Any = param(checks.choice(*_LOSS_CLASSES), "the losses to tune for", default=None)
    barrier: CustomBarrier | None = param(checks.Part(CustomBarrier), "your own barrier", default=None)

    def settings(self, problem: Problem) -> dict[str, Any]:
        psi = barrier_on(problem.convex_domain(), self.barrier)
        assume = problem.loss_class(self.assume, _LOSS_CLASSES)
        delta = self.delta or min(self._best_delta(assume, psi), 1.0)
        eta = self.eta or ftrl_step(psi, self._size() / delta, problem.horizon)
        method = OnePoint(BarrierFTRL(eta, barrier=self.barrier), delta).tuned(problem)
        return {"assume": assume, "eta": eta, "delta": delta, "method": method}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        problem, D = self.problem, self.domain.diameter
        if not problem.declares(self.assume):
            raise NoBound(f"it assumes {self.assume} losses, which the environment does not declare")
        if self.assume == "lipschitz":
            bias = self.delta * problem.constant("G") * D
        else:
            bias = problem.constants["beta"] * (self.delta * D) ** 2 / 4
        penalty = barrier_on(self.domain, self.barrier).parameter() * np.log(rounds)
        ftrl = ftrl_bound(penalty, self.eta, self._size() / self.delta, rounds)
        return ftrl + bias * rounds + 2 * problem.constant("C")

    def _size(self) -> float:
        return self.domain.degrees * self.problem.observed_value()

    def _best_delta(self, assume: str, psi: Barrier) -> float:
        if assume == "linear" or (assume == "smooth" and self.problem.declares("linear")):
            return 1.0
        T, D = self.problem.horizon, self.domain.diameter
        variance = self._size() * math.sqrt(complexity(psi, T) / T)
        if assume == "smooth":
            return (4 * variance / (self.problem.constant("beta") * D**2)) ** (1 / 3)
        return math.sqrt(2 * variance / (self.problem.constant("G") * D))
