"""The reduction from contextual bandits to a few offline regressions."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.choice import sample
from jbandit.core.module import param
from jbandit.errors import NoBound
from jbandit.learners.contextual.ridge import Ridge, RidgeLearner
from jbandit.learners.contextual.square_cb import inverse_gap_weights
from jbandit.protocol import Draws, Problem, Round, Settings


class Epoch(NamedTuple):
    fit: Array  # θ as it stood when the epoch began
    rounds: Array  # n, the rounds that went into it
    running: Ridge


class FALCON(RidgeLearner[Epoch]):
    """FALCON (Simchi-Levi and Xu 2022) on ridge regression: SquareCB's rule, refitted only after rounds 2, 4, 8, ….

    Let the model have q weights, be fitted to n rounds, and predict the loss ŷ_a for the action a. It plays
    p(a) = 1/(K + γ·√(Kn/q)·(ŷ_a − min ŷ)), and gives the remaining probability to the action with the least ŷ. Each fit
    counts as an oracle call. If the rounds are i.i.d. and the class holds the mean losses, regret is of order √(KTq),
    up to logarithms. The default γ is practical, since the theorem's, under 1/30, leaves play nearly uniform at any
    horizon that can be run. With tuning = "paper" it is 1/30.

    >>> result = jb.simulate(FALCON(), jb.envs.LinearPayoffs([0.3, -0.2], actions=4), horizon=1000, seeds=64)
    """

    name = "falcon"
    main_parameters = ("gamma", "ridge")
    gamma: float = param(
        checks.positive, "γ, where more is greedier", default=None, unset="100 on labelled data, or else 30"
    )

    def init(self) -> Epoch:
        running = self.unfitted()
        return Epoch(running.theta, jnp.zeros(()), running)

    def act(self, state: Epoch, round: Round) -> tuple[Array, Array]:
        fitted = self.predict(state.running._replace(theta=state.fit), round).losses  # only their gaps count
        gamma = self.gamma * jnp.sqrt(self.problem.actions * state.rounds / state.fit.size)
        action = sample(inverse_gap_weights(fitted, gamma, round.uniform[0]), round.uniform[1])
        return action, action

    def update(self, state: Epoch, action: Array, loss: Array, round: Round) -> Epoch:
        running, refits = self.fitted(state.running, action, loss, round), _ends_epoch(round.t)
        return Epoch(jnp.where(refits, running.theta, state.fit), jnp.where(refits, round.t, state.rounds), running)

    def events(self, state: Epoch, round: Round) -> dict[str, Array]:
        return {"oracle_calls": _ends_epoch(round.t - 1)}

    def draws(self) -> Draws:
        return Draws(uniform=2)

    def settings(self, problem: Problem) -> Settings:
        default = 1 / 30 if self.tuning == "paper" else 100.0 if self.problem.labelled else 30.0
        return super().settings(problem) | {"gamma": default if self.gamma is None else self.gamma}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem is for a finite class of models, and a far smaller gamma")


def _ends_epoch(t: Array) -> Array:
    return (t > 1) & (t & (t - 1) == 0)
