"""Posterior sampling for linear models."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.choice import least
from jbandit.core.module import param
from jbandit.errors import NoBound
from jbandit.learners.contextual.ridge import Ridge, RidgeLearner
from jbandit.protocol import Draws, Problem, Round, Settings
from jbandit.protocol.learner import TAIL_RISK


class LinTS(RidgeLearner[Ridge]):
    """Linear Thompson sampling (Agrawal and Goyal 2013, Algorithm 1): act greedily on weights drawn from a Gaussian.

    The Gaussian has the mean θ and the covariance v²H⁻¹, where θ and H are those of linucb. The default v is practical,
    and takes σ = ½ for losses from 0 to 1. For a model of q weights, the theorem's v = σ√(9q·ln(T/risk)) gives regret
    of order q^(3/2)·√T, up to logarithms, with probability 1 − risk. That is tuning = "paper", at a risk of 0.05.

    >>> result = jb.simulate(LinTS(), jb.envs.LinearPayoffs([0.3, -0.2], actions=4), horizon=1000, seeds=64)
    """

    name = "lints"
    main_parameters = ("scale", "ridge")
    scale: float = param(
        checks.non_negative,
        "v, the spread of the drawn weights",
        default=None,
        unset="0.1 on labelled data, or else max(0.1, σ)",
    )

    def init(self) -> Ridge:
        return self.unfitted()

    def act(self, state: Ridge, round: Round) -> tuple[Array, Array]:
        predicted = self.predict(state, round)
        if self.shares_model:
            noise = jnp.sum(predicted.spread * round.normal[None], axis=1)
        else:  # the actions' drawn predictions are independent, so one normal serves each
            noise = predicted.widths() * round.normal
        action = least(predicted.losses + self.scale * noise, round.uniform[0])
        return action, action

    def update(self, state: Ridge, action: Array, loss: Array, round: Round) -> Ridge:
        return self.fitted(state, action, loss, round)

    def draws(self) -> Draws:
        return Draws(normal=self.size if self.shares_model else self.problem.actions, uniform=1)

    def settings(self, problem: Problem) -> Settings:
        settings = super().settings(problem)
        paper = self.problem.noise_scale() * math.sqrt(9 * self.size * math.log(problem.horizon / TAIL_RISK))
        return settings | {"scale": self.exploration(self.scale, paper, on_labels=0.1, deviations=1)}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem has no explicit constant")
