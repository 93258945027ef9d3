"""Two-point ellipsoid sampling."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.geometry import Barrier, CustomBarrier
from jbandit.learners.bandit_convex.sampling import TwoPoint, noise_moment
from jbandit.learners.gradient.barrier_ftrl import BarrierFTRL, barrier_on, complexity, ftrl_bound, ftrl_step
from jbandit.learners.parts.composition import Composition
from jbandit.protocol import Feedback, Problem


class TwoPointScrible(Composition):
    """Barrier FTRL on a two-point estimate from the barrier's ellipsoid, scaled by δ.

    δ = 1/√T gives regret at most dGD√(νT ln T) + GD√T + GD. Independent noise on the two values calls for a
    wider δ, and the rate becomes T^(3/4).
    """

    name = "two_point_scrible"
    feedback = Feedback.TWO_VALUES
    eta: Any = param(checks.positive, "the step", default=None)
    delta: Any = param(checks.positive, "the share of the ellipsoid to sample, at most 1", default=None)
    barrier: CustomBarrier | None = param(checks.Part(CustomBarrier), "your own barrier", default=None)

    def settings(self, problem: Problem) -> dict[str, Any]:
        psi = barrier_on(problem.convex_domain(), self.barrier)
        delta = self.delta or self._best_delta(psi)
        eta = self.eta or ftrl_step(psi, self._local_norm(delta), problem.horizon)
        method = TwoPoint(BarrierFTRL(eta, barrier=self.barrier), delta).tuned(problem)
        return {"eta": eta, "delta": delta, "method": method}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        penalty = barrier_on(self.domain, self.barrier).parameter() * np.log(rounds)
        ftrl = ftrl_bound(penalty, self.eta, self._local_norm(self.delta), rounds)
        return ftrl + self._span() * (self.delta * rounds + 1)

    def _span(self) -> float:
        return self.problem.constant("G") * self.domain.diameter

    def _local_norm(self, delta: float) -> float:
        return math.sqrt((self.domain.degrees * self._span() / 2) ** 2 + noise_moment(self.problem, delta))

    def _best_delta(self, psi: Barrier) -> float:
        T, sigma = self.problem.horizon, self.problem.difference_noise()
        delta = 1 / math.sqrt(T)
        if sigma:
            width = math.sqrt(math.sqrt(2) * self.domain.degrees * sigma / self._span())
            delta = max(delta, width * (complexity(psi, T) / T) ** 0.25)
        return min(delta, 1.0)
