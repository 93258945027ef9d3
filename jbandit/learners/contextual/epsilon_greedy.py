"""The leader, with a constant share of exploration."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.learners.contextual.leader import LeaderFollower


class EpsilonGreedy(LeaderFollower):
    """ε-greedy (Langford and Zhang 2007): p = ε/K + (1 − ε)·leader, the leader being taken on all past estimates.

    Round 1 is uniform, and it makes T − 1 oracle calls. On i.i.d. rounds regret is at most 1 + εT + 2√(2KT ln N/ε).
    The default ε = min(1, (2K ln N/T)^(1/3)) gives 1 + 3(2KT² ln N)^(1/3).
    """

    name = "epsilon_greedy"
    epsilon: Any = param(checks.fraction, "the probability of playing uniformly", default=None)

    def settings(self, problem: Any) -> dict[str, Any]:
        return super().settings(problem) | {"epsilon": self.epsilon or self._best_epsilon()}

    def _best_epsilon(self) -> float:
        return min(1.0, (2 * self.problem.actions * self.tuning_log_size("epsilon") / self.problem.horizon) ** (1 / 3))

    def calls(self, t: Array) -> Array:
        return t > 1

    def explores(self, t: Array) -> Array:
        return jnp.where(t == 1, 1.0, self.epsilon)

    def pseudo_regret(self, rounds: np.ndarray, log_size: float) -> np.ndarray:
        return 1 + self.epsilon * rounds + 2 * np.sqrt(2 * self.problem.actions * rounds * log_size / self.epsilon)
