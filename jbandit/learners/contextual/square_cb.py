"""The reduction from contextual bandits to online regression."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.choice import least, one_hot, sample
from jbandit.core.module import param
from jbandit.errors import NoBound
from jbandit.learners.contextual.ridge import Ridge, RidgeLearner
from jbandit.protocol import Draws, Problem, Round, Settings


class SquareCB(RidgeLearner[Ridge]):
    """SquareCB (Foster and Rakhlin 2020) on ridge regression: the worse an action looks, the less often it is played.

    The model predicts the loss ŷ_a for the action a. It plays p(a) = 1/(K + γ·t^power·(ŷ_a − min ŷ)), and gives the
    remaining probability to the action with the least ŷ. Suppose that the model class holds the mean losses, and that
    the regression's own regret is B. The theorem then takes power = 0 and γ = √(KT/B), and gives regret of order
    √(KTB). That is tuning = "paper", with B = q·ln(1 + T) for a model of q weights. The defaults are practical.

    >>> result = jb.simulate(SquareCB(), jb.envs.LinearPayoffs([0.3, -0.2], actions=4), horizon=1000, seeds=64)
    """

    name = "square_cb"
    main_parameters = ("gamma", "ridge")
    gamma: float = param(
        checks.positive, "γ, where more is greedier", default=None, unset="30 on labelled data, or else 10"
    )
    power: float = param(
        checks.probability, "how the greed grows with the round", default=None, unset='½, or 0 if tuning is "paper"'
    )

    def init(self) -> Ridge:
        return self.unfitted()

    def act(self, state: Ridge, round: Round) -> tuple[Array, Array]:
        predicted, gamma = self.predict(state, round), self.gamma * (1.0 * round.t) ** self.power
        action = sample(inverse_gap_weights(predicted.losses, gamma, round.uniform[0]), round.uniform[1])
        return action, action

    def update(self, state: Ridge, action: Array, loss: Array, round: Round) -> Ridge:
        return self.fitted(state, action, loss, round)

    def draws(self) -> Draws:
        return Draws(uniform=2)

    def settings(self, problem: Problem) -> Settings:
        settings, T = super().settings(problem), problem.horizon
        gamma, power = 30.0 if self.problem.labelled else 10.0, 0.5
        if self.tuning == "paper":
            gamma, power = math.sqrt(self.problem.actions * T / (self.size * math.log1p(T))), 0.0
        gamma, power = gamma if self.gamma is None else self.gamma, power if self.power is None else self.power
        return settings | {"gamma": gamma, "power": power}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem needs a bound on the regression's regret")


def inverse_gap_weights(predictions: Array, gamma: Array, uniform: Array) -> Array:
    """A distribution for any predictions, since each weight is at most 1/K before the greedy action gets the rest."""
    K = len(predictions)
    weights = 1 / (K + gamma * (predictions - jnp.min(predictions)))
    return weights + one_hot(least(predictions, uniform), K, 1 - jnp.sum(weights))
