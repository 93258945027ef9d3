"""The base of learners that keep each arm's plays and total loss."""

from typing import NamedTuple

import jax.numpy as jnp

from jbandit.core.choice import least, one_hot
from jbandit.core.module import Array
from jbandit.learners.contextual.base import ActionLearner
from jbandit.protocol import Round


class Counts(NamedTuple):
    plays: Array
    losses: Array


class IndexLearner(ActionLearner):
    """Plays each arm once, in a random order, and then the arm with the least `index`. It ignores any context."""

    needs_bounded_losses = False

    def index(self, means: Array, plays: Array, round: Round) -> Array:
        """A hopeful guess at each arm's mean loss."""
        raise NotImplementedError

    def init(self) -> Counts:
        return Counts(jnp.zeros(self.problem.actions), jnp.zeros(self.problem.actions))

    def act(self, counts: Counts, round: Round) -> tuple[Array, Array]:
        plays = jnp.maximum(counts.plays, 1)
        index = jnp.where(counts.plays > 0, self.index(counts.losses / plays, plays, round), -jnp.inf)
        action = least(index, round.uniform[0])
        return action, action

    def update(self, counts: Counts, action: Array, loss: Array, round: Round) -> Counts:
        played = one_hot(action, self.problem.actions)
        return Counts(counts.plays + played, counts.losses + played * loss)

    def tolerates(self, epsilon: float) -> bool:
        # Counts of losses of 0 or 1 are exact up to 2/ε. The margin keeps a step of 1/n in a mean above rounding.
        return self.problem.horizon * epsilon <= 1 / 8 if self.problem.binary else super().tolerates(epsilon)


def log_round(round: Round) -> Array:
    return jnp.log(jnp.asarray(round.t, float))
