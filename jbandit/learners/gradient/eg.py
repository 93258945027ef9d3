"""Exponentiated gradient."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.domains import Simplex
from jbandit.errors import InputError
from jbandit.learners.gradient.base import GradientLearner
from jbandit.protocol import Problem, Round


class EG(GradientLearner):
    """Exponentiated gradient (Kivinen and Warmuth 1997; Helmbold et al. 1998): x_i ∝ x_i·exp(−η·g_i).

    It runs on the simplex. Regret is at most ln n/η + η(G²/4 + σ²/2)T, and the default step minimises that,
    except on portfolios, where it is the customary 0.05.
    """

    name = "eg"
    eta: Any = param(checks.positive, "the step", default=None)

    def require(self, problem: Problem) -> None:
        if not isinstance(problem.domain, Simplex):
            raise InputError("it runs on the simplex only. Use ogd on other domains.")

    def settings(self, problem: Problem) -> dict[str, Any]:
        if self.eta is not None or problem.portfolio:
            return {"eta": self.eta or 0.05}
        return {"eta": math.sqrt(math.log(problem.domain.dim) / (self._variance() * problem.horizon))}

    def init(self) -> Array:
        return jnp.zeros(self.domain.shape)

    def point(self, log_weights: Array) -> Array:
        return jax.nn.softmax(log_weights)

    def update(self, log_weights: Array, memo: None, gradient: Array, round: Round) -> Array:
        log_weights -= self.eta * self.domain.tangent(gradient)
        return log_weights - jnp.max(log_weights)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return math.log(self.domain.dim) / self.eta + self.eta * self._variance() * rounds

    def _variance(self) -> float:
        # Hoeffding's lemma, since the coordinates of a gradient span at most √2·G.
        return self.problem.constant("G") ** 2 / 4 + self.problem.noise**2 / 2
