"""The reduction from contextual bandits to online regression."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.choice import least, one_hot, sample
from jbandit.core.module import Array, param
from jbandit.errors import NoBound
from jbandit.learners.contextual.ridge import RidgeLearner
from jbandit.protocol import Draws, Round


class SquareCB(RidgeLearner):
    """SquareCB (Foster and Rakhlin 2020) on ridge regression: p(a) = 1/(K + γ_t·(ŷ_a − min ŷ)), and the rest to argmin.

    Here γ_t = gamma·t^power, by default 30√t on labelled data and otherwise 10√t. For a model class that holds the
    mean losses and a regression regret of Q, the theorem's constant γ = √(KT/Q) gives order √(KTQ).
    """

    name = "square_cb"
    gamma: Any = param(checks.positive, "γ in round 1; more is greedier", default=None)
    power: float = param(checks.probability, "how γ grows with the round; 0 keeps it constant", default=0.5)

    def settings(self, problem: Any) -> dict[str, Any]:
        return super().settings(problem) | {"gamma": self.gamma or (30.0 if problem.labelled else 10.0)}

    def draws(self) -> Draws:
        return Draws(uniform=2)

    def choose(self, predictions: Array, spread: Array, round: Round) -> Array:
        gamma = self.gamma * jnp.asarray(round.t, float) ** self.power
        return sample(inverse_gap_weights(predictions, gamma, round.uniform[0]), round.uniform[1])

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem needs a bound on the regression's regret")


def inverse_gap_weights(predictions: Array, gamma: Array, uniform: Array) -> Array:
    """A distribution for any predictions, since each weight is at most 1/K before the greedy action gets the rest."""
    K = len(predictions)
    weights = 1 / (K + gamma * (predictions - jnp.min(predictions)))
    return weights + one_hot(least(predictions, uniform), K, 1 - jnp.sum(weights))
