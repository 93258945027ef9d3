"""Exponential weights with full information."""

import math

import numpy as np

from jbandit.core.choice import behind_leader
from jbandit.core.module import Array, Tree
from jbandit.learners.contextual.experts import ExpertWeights
from jbandit.policies import Listed
from jbandit.protocol import Feedback, Round


class Hedge(ExpertWeights):
    """Hedge (Freund and Schapire 1997): follow a policy drawn from P ∝ exp(−η·total loss). On arms, N = K.

    Regret is at most ln N/η + ηT/8 on any sequence. The default η = √(8 ln N/T) gives √(T ln N/2).
    With probability 1 − δ, realised regret is at most √(T·ln(1/δ)/2) more.
    """

    name = "hedge"
    feedback = Feedback.ALL_LOSSES
    bounds_reacting = True

    def best_eta(self, policies: Listed, horizon: int) -> float:
        return math.sqrt(8 * policies.log_size() / horizon)

    def update(self, behind: Array, memo: Tree, losses: Array, round: Round) -> Array:
        return behind_leader(behind + self.policies.losses(round.context, losses))

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return self.policies.log_size() / self.eta + self.eta * rounds / 8

    def tail_bound(self, rounds: np.ndarray, risk: float) -> np.ndarray:
        return self.bound(rounds) + np.sqrt(rounds * math.log(1 / risk) / 2)
