"""Exponential weights on importance-weighted losses."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.learners.contextual.base import ImportanceWeighted


class Exp3(ImportanceWeighted):
    """Exp3 (Auer, Cesa-Bianchi, Freund and Schapire 2002), on losses: p ∝ exp(−η·Σℓ̂), with no uniform mixing.

    Regret is at most ln K/η + ηKT/2 on any sequence. The default η = √(2 ln K/(KT)) gives √(2KT ln K).
    """

    name = "exp3"
    eta: Any = param(checks.positive, "the learning rate", default=None)

    def settings(self, problem: Any) -> dict[str, Any]:
        K = problem.actions
        return {"eta": self.eta or math.sqrt(2 * math.log(K) / (K * problem.horizon))}

    def weights(self, behind: Array, t: Array) -> Array:
        return jnp.exp(-self.eta * behind)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        self.problem.require_best_action()
        K = self.problem.actions
        return math.log(K) / self.eta + self.eta * K * rounds / 2
