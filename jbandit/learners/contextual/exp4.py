"""Exponential weights over policies, with bandit feedback."""

import math

import numpy as np

from jbandit.core.choice import behind_leader, total
from jbandit.core.module import Array
from jbandit.learners.contextual.experts import ExpertWeights
from jbandit.policies import Listed
from jbandit.protocol import Round


class Exp4(ExpertWeights):
    """Exp4 (Auer et al. 2002), with randomized policies: P(π) ∝ exp(−η·Σℓ̂·π(x)), and p = Σ P(π)·π(x).

    Let M = max_x Σ_a max_π π(x)(a), which lies from 1 to min(K, N) (McMahan and Streeter 2009). Regret is at most
    ln N/η + ηMT/2 on any sequence. The default η = √(2 ln N/(MT)) gives √(2MT ln N). It calls no oracle.
    """

    name = "exp4"

    def best_eta(self, policies: Listed, horizon: int) -> float:
        return math.sqrt(2 * policies.log_size() / (policies.M * horizon))

    def update(self, behind: Array, memo: tuple[Array, Array], loss: Array, round: Round) -> Array:
        action, weights = memo
        chances = self.policies.chances(round.context, action)
        probability = total(weights * chances) / total(weights)
        return behind_leader(behind + chances * (loss / probability))

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return self.policies.log_size() / self.eta + self.eta * self.policies.M * rounds / 2

    def details(self) -> dict[str, Array]:
        return {"M": self.policies.M}
