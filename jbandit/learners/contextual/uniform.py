"""The learner that does not learn."""

import jax.numpy as jnp
from jax import Array

from jbandit.learners.contextual.base import ActionLearner
from jbandit.protocol import Round


class Uniform(ActionLearner[None, None]):
    """Plays a uniform action in every round.

    >>> result = jb.simulate(Uniform(), jb.envs.Arms([0.3, 0.5]), horizon=1000, seeds=64)
    """

    name = "uniform"
    recovers = bounds_heavy_tails = True
    needs_bounded_losses = False

    def init(self) -> None:
        return None

    def act(self, state: None, round: Round) -> tuple[Array, None]:
        return (round.uniform[0] * self.problem.actions).astype(jnp.int32), None

    def update(self, state: None, memo: None, loss: Array, round: Round) -> None:
        return None
