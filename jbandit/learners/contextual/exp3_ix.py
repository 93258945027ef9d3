"""Exp3 with implicit exploration."""

import math
from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.learners.contextual.exp3 import Exp3


class Exp3IX(Exp3):
    """Exp3-IX (Neu 2015): Exp3 that divides the loss by p + γ, which bounds the estimates and so the tail of regret.

    The defaults are η = 2γ = √(2 ln K/(KT)). With probability 1 − δ they keep realised regret under
    2√(2KT ln K) + (√(KT/(2 ln K)) + 1)·ln(2/δ). Expected regret is at most ln K/η + (η/2 + γ)KT.
    """

    name = "exp3_ix"
    gamma: Any = param(checks.positive, "added to the probability; by default η/2", default=None)

    def settings(self, problem: Any) -> dict[str, Any]:
        eta = super().settings(problem)["eta"]
        return {"eta": eta, "gamma": self.gamma or eta / 2}

    def estimate(self, loss: Array, probability: Array) -> Array:
        return loss / (probability + self.gamma)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return super().bound(rounds) + self.gamma * self.problem.actions * rounds

    def tail_bound(self, rounds: np.ndarray, risk: float) -> np.ndarray:
        # With probability 1 − δ, a sum of estimates exceeds the sum of losses by at most ln(1/δ)/(2γ).
        best_action = math.log(2 * self.problem.actions / risk)
        all_actions = (self.eta / 2 + self.gamma) * math.log(2 / risk)
        return self.bound(rounds) + (best_action + all_actions) / (2 * self.gamma)
