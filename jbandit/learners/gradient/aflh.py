"""Low regret on every interval of rounds."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.module import derived, param
from jbandit.learners.gradient.adagrad import adapted_step
from jbandit.learners.gradient.base import GradientLearner
from jbandit.learners.weighting import linear_losses
from jbandit.protocol import Problem, Round, Settings
from jbandit.solvers.linalg import dot


class History(NamedTuple):
    """Row k is for the expert that lives for 2^k rounds. It is alive in round t if bit k of t is set."""

    points: Array
    squares: Array  # AdaGrad's s
    weights: Array  # they sum to 1, and are 0 for the dead


class AFLH(GradientLearner[History]):
    """Advanced follow the leading history (Hazan and Seshadhri 2009), in its form for convex losses and one gradient.

    In round t a copy of AdaGrad starts at the centre, and lives for as many rounds as the largest power of 2 that
    divides t. So at most log₂T + 1 are alive. The dead are dropped, the newcomer gets weight 1/t, the weights are
    normalised, and it plays the mean of their points x_i with these weights w_i. Then w_i ← w_i·exp(−ρ·g·x_i), they are
    normalised again, and every copy descends on g.

    At the default ρ, regret on every interval is O(GD·√T·ln^1.5 T). `jb.interval_regret` measures the worst interval,
    and `interval_bound` bounds any. The paper's copies live longer, and it gets a regret of order ln²T on exp-concave
    losses, whose values it sees. PyNOL has ρ = 1/√T, and copies with scale = initial = 1.

    >>> result = jb.simulate(AFLH(), jb.envs.JumpingTarget(path_length=3, noise=0.5), horizon=1000, seeds=64)
    """

    name = "aflh"
    rate: float = param(checks.positive, "ρ, the rate of the weights", default=None, unset="√(8·ln(T + 1)/T)/(GD)")
    scale: float = param(checks.positive, "the copies' scale, as in adagrad", default=None, unset="D/√2")
    initial: float = param(checks.non_negative, "the copies' first sum of squares, as in adagrad", default=0.0)
    levels: int = derived(static=True)

    def init(self) -> History:
        points = jnp.tile(self.domain.center, (self.levels, 1))
        return History(points, jnp.full(self.levels, self.initial, float), jnp.eye(1, self.levels)[0])

    def act(self, state: History, round: Round) -> tuple[Array, None]:
        return jnp.sum(state.weights[:, None] * state.points, axis=0), None

    def update(self, state: History, memo: None, gradient: Array, round: Round) -> History:
        g, following = self.domain.tangent(gradient), jnp.int32(round.t + 1)
        squares = state.squares + dot(g, g)
        points = jax.vmap(lambda x, s: adapted_step(self.domain, self.scale, x, s, g))(state.points, squares)
        losses = linear_losses(g, state.points, self.domain)
        least = jnp.min(jnp.where(state.weights > 0, losses, jnp.inf))
        weights = state.weights * jnp.exp(-self.rate * jnp.where(state.weights > 0, losses - least, 0))

        lives = 1 << jnp.arange(self.levels, dtype=jnp.int32)
        alive, born = (following & lives) > 0, lives == (following & -following)
        weights = jnp.where(born, jnp.sum(weights) / following, jnp.where(alive, weights, 0))
        points = jnp.where(born[:, None], self.domain.center, points)
        return History(points, jnp.where(born, self.initial, squares), weights / jnp.sum(weights))

    def settings(self, problem: Problem) -> Settings:
        D, T, rate = problem.convex_domain().diameter, problem.horizon, self.rate
        if rate is None:
            rate = math.sqrt(8 * math.log(T + 1) / T) / (problem.observed_gradient() * D)
        levels = (problem.capacity + 1).bit_length()
        return {"rate": rate, "scale": D / math.sqrt(2) if self.scale is None else self.scale, "levels": levels}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return np.array([self.interval_bound(1, int(last)) for last in rounds])

    def interval_bound(self, first: int, last: int) -> float:
        """A bound on expected regret over these rounds: the sum over the copies whose lives cover them, end to end."""
        D, G, total = self.domain.diameter, self.problem.observed_gradient(), 0.0
        while first <= last:
            length = min(first & -first, last - first + 1)
            first += length
            total += math.log(first) / self.rate + self.rate * (G * D) ** 2 * length / 8
            total += (D**2 / (2 * self.scale) + self.scale) * math.sqrt(self.initial + G**2 * length)
        return total
