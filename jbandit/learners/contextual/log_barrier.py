"""Mirror descent on the logarithmic barrier of the simplex."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.learners.contextual.base import ImportanceWeighted
from jbandit.learners.contextual.normalise import inverse_powers


class LogBarrierOMD(ImportanceWeighted):
    """Log-barrier OMD (Foster, Li, Lykouris, Sridharan and Tardos 2016): 1/p ← 1/p + η(ℓ̂ − z), with z normalising.

    Regret is at most K ln T/η + ηT + K on any sequence. The default η = √(K ln T/T) gives 2√(KT ln T) + K.
    """

    name = "log_barrier_omd"
    eta: Any = param(checks.positive, "the learning rate", default=None)

    def settings(self, problem: Any) -> dict[str, Any]:
        T = max(problem.horizon, 2)
        return {"eta": self.eta or math.sqrt(problem.actions * math.log(T) / T)}

    def weights(self, behind: Array, t: Array) -> Array:
        return inverse_powers(self.eta * behind, 1)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        self.problem.require_best_action()
        K = self.problem.actions
        return K * np.log(rounds) / self.eta + self.eta * rounds + K
