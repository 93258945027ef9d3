"""The online Newton step."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.errors import NoBound
from jbandit.learners.gradient.base import GradientLearner
from jbandit.protocol import Problem, Round


class NewtonState(NamedTuple):
    x: Array
    matrix: Array


class ONS(GradientLearner):
    """The online Newton step (Hazan, Agarwal and Kale 2007), for a-exp-concave losses.

    With A = I/(γD)² + Σggᵀ, it projects x − A⁻¹g/γ in the norm of A. For γ ≤ ½·min(1/(4GD), a), the
    default, regret is at most (1 + d·ln(1 + T(γGD)²/d))/(2γ).
    """

    name = "ons"
    gamma: Any = param(checks.positive, "the inverse step", default=None)

    def require(self, problem: Problem) -> None:
        problem.convex_domain()

    def settings(self, problem: Problem) -> dict[str, Any]:
        return {"gamma": self.gamma or self._largest_gamma()}

    def init(self) -> NewtonState:
        ridge = 1 / (self.gamma * self.domain.diameter) ** 2
        return NewtonState(jnp.asarray(self.domain.center), ridge * jnp.eye(self.domain.shape[0]))

    def point(self, state: NewtonState) -> Array:
        return state.x

    def update(self, state: NewtonState, memo: None, gradient: Array, round: Round) -> NewtonState:
        gradient = self.domain.tangent(gradient)
        matrix = state.matrix + jnp.outer(gradient, gradient)
        return NewtonState(self.domain.minimize_quadratic(matrix, gradient / self.gamma, state.x), matrix)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        if self.problem.noise:
            raise NoBound("its theorem is for exact gradients")
        if self.gamma > self._largest_gamma() * (1 + 1e-9):
            raise NoBound(f"its theorem needs gamma ≤ {self._largest_gamma():.3g} here")
        d, span = self.domain.degrees, self.problem.constant("G") * self.domain.diameter
        return (1 + d * np.log1p(rounds * (self.gamma * span) ** 2 / d)) / (2 * self.gamma)

    def _largest_gamma(self) -> float:
        span = self.problem.observed_gradient() * self.domain.diameter
        return min(1 / (4 * span), self.problem.constant("exp_concavity")) / 2
