"""Optimism for linear models."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.choice import least
from jbandit.core.module import Array, param
from jbandit.errors import InputError, NoBound
from jbandit.learners.contextual.ridge import RidgeLearner, exploration, widths
from jbandit.protocol import Round


def _radius(value: Any) -> Any:
    return checks.choice("theory")(value) if isinstance(value, str) else checks.non_negative(value)


class LinUCB(RidgeLearner):
    """LinUCB (Li et al. 2010): play the least predicted loss − b·√(xᵀV⁻¹x).

    The default radius is practical: b = 0.3 on labelled data, and otherwise max(0.3, 2σ), with σ = ½ for losses
    from 0 to 1. Where the mean losses are linear, radius = "theory" takes that of Abbasi-Yadkori, Pál and
    Szepesvári (2011): b = σ√(2 ln T + Γ) + √λ·‖θ‖, with Γ = D·ln(1 + T·max‖x‖²/(λD)).
    At that radius or more, regret is at most about 2b√(2TΓ).
    """

    name = "linucb"
    bounded_regrets = ("static", "dynamic")
    radius: Any = param(_radius, 'b, the width of the optimism: a number or "theory"', default=None)

    def settings(self, problem: Any) -> dict[str, Any]:
        settings = super().settings(problem)
        if self.radius != "theory":
            return settings | {"radius": exploration(self.radius, problem, on_labels=0.3, deviations=2)}
        if problem.linear is None:
            raise InputError('radius = "theory" needs mean losses known to be linear. Give a number instead.')
        return settings | {"radius": self.evolve(**settings)._theory_radius()}

    def choose(self, predictions: Array, spread: Array, round: Round) -> Array:
        return least(predictions - self.radius * widths(spread), round.uniform[0])

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        linear = self.problem.linear
        if linear is None:
            raise NoBound("its theorem needs mean losses that are known to be linear")
        if self.radius < self._theory_radius() * (1 - 1e-9):
            raise NoBound(f'its theorem needs radius = "theory", which is {self._theory_radius():.4g} here')
        # With probability 1/T the confidence set fails, and each round may cost the largest gap.
        gap = 2 * linear.theta_norm * linear.feature_norm
        explored = max(2 * self.radius, gap) * np.sqrt(2 * rounds * self._information(rounds))
        return explored + gap * rounds / self.problem.horizon

    def _information(self, rounds: Any) -> Any:
        """Γ, a bound on ln(det V/λ^D)."""
        assert self.problem.linear is not None
        return self.size * np.log1p(rounds * (self.problem.linear.feature_norm**2 + 1) / (self.ridge * self.size))

    def _theory_radius(self) -> float:
        linear, T = self.problem.linear, self.problem.horizon
        assert linear is not None
        prior = math.sqrt(self.ridge) * math.hypot(linear.theta_norm, linear.offset - self.baseline)
        return self.problem.noise_scale() * math.sqrt(2 * math.log(T) + self._information(T)) + prior
