"""Posterior sampling for arms."""

import jax.numpy as jnp
import numpy as np
from jax import lax

from jbandit.core.choice import least
from jbandit.core.module import Array
from jbandit.errors import NoBound
from jbandit.learners.contextual.beta import beta
from jbandit.learners.contextual.counting import Counts, IndexLearner
from jbandit.protocol import Draws, Round


class Thompson(IndexLearner):
    """Thompson sampling (1933): draw each arm's mean loss from Beta(1 + losses, 1 + successes), and play the least.

    A loss between 0 and 1 counts as 1 with that probability (Agrawal and Goyal 2012). For Gaussian noise it plays
    each arm once, then draws from N(mean, σ²/n). On Bernoulli arms it attains the Lai–Robbins limit.
    """

    name = "thompson"

    def draws(self) -> Draws:
        K = self.problem.actions
        if not self.problem.bounded:
            return Draws(normal=K, uniform=1)
        # The uniforms break ties, serve the Beta draws, and round a loss to 0 or 1.
        return Draws(normal=2 * K, uniform=1 + 2 * K + (not self.problem.binary), on_demand=True)

    def index(self, means: Array, plays: Array, round: Round) -> Array:
        return means + self.problem.noise * round.normal * lax.rsqrt(plays)

    def act(self, counts: Counts, round: Round) -> tuple[Array, Array]:
        if not self.problem.bounded:
            return super().act(counts, round)
        uniform = round.uniform[1 : 1 + 2 * self.problem.actions]
        means = beta(1 + counts.losses, 1 + counts.plays - counts.losses, round.normal, uniform, round)
        action = least(means, round.uniform[0])
        return action, action

    def update(self, counts: Counts, action: Array, loss: Array, round: Round) -> Counts:
        if self.problem.bounded and not self.problem.binary:
            loss = jnp.where(round.uniform[-1] < loss, 1.0, 0.0)
        return super().update(counts, action, loss, round)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem is asymptotic, with no explicit constant")
