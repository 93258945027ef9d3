"""The yardstick that every convex learner should beat."""

import jax.numpy as jnp

from jbandit.core.module import Array, Tree
from jbandit.errors import InputError
from jbandit.protocol import Draws, Feedback, Learner, Problem, Round


class StandStill(Learner):
    """Play the domain's centre in every round."""

    name = "stand_still"
    feedback = Feedback.VALUE

    def require(self, problem: Problem) -> None:
        if not hasattr(problem.domain, "center"):
            raise InputError("it needs a convex domain. Use uniform where there are actions.")

    def draws(self) -> Draws:
        return Draws()

    def init(self) -> None:
        return None

    def act(self, state: None, round: Round) -> tuple[Array, None]:
        return jnp.asarray(self.domain.center), None

    def update(self, state: None, memo: None, feedback: Tree, round: Round) -> None:
        return None
