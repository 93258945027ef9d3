"""The base of learners that choose among finitely many actions."""

from typing import ClassVar

import jax.numpy as jnp

from jbandit.core.choice import behind_leader, one_hot, pick, sample
from jbandit.core.module import Array, derived
from jbandit.errors import InputError
from jbandit.protocol import Draws, Feedback, Learner, Problem, Round
from jbandit.protocol.contextual import ContextualProblem


class ActionLearner(Learner):
    """Plays one of K actions, using one uniform draw a round."""

    feedback = Feedback.ACTION_LOSS
    needs_bounded_losses: ClassVar[bool] = True

    problem: ContextualProblem = derived()

    def require(self, problem: Problem) -> None:
        if not isinstance(problem, ContextualProblem):
            raise InputError("it needs finitely many actions. Use an environment such as arms or table.")
        if self.needs_bounded_losses and not problem.bounded:
            raise InputError(
                "it needs losses from 0 to 1, and these have unbounded noise. Remove the environment's `noise`, "
                "or use ucb1, kl_ucb, thompson or a linear learner."
            )

    def draws(self) -> Draws:
        return Draws(uniform=1)

    def tolerates(self, epsilon: float) -> bool:
        # The state sums losses, or estimates of them, so it is of size T at most. Rounding must not swallow a term.
        return self.problem.horizon * epsilon <= 1 / 64


class ImportanceWeighted(ActionLearner):
    """Draws its action by `weights`, from the summed estimates ℓ̂(a) = ℓ(a)·1[a is played]/p(a).

    The state holds each action's sum less the least.
    """

    def weights(self, behind: Array, t: Array) -> Array:
        """Numbers in proportion to the probabilities of the actions."""
        raise NotImplementedError

    def estimate(self, loss: Array, probability: Array) -> Array:
        return loss / probability

    def init(self) -> Array:
        return jnp.zeros(self.problem.actions)

    def act(self, behind: Array, round: Round) -> tuple[Array, tuple[Array, Array]]:
        weights = self.weights(behind, round.t)
        action = sample(weights, round.uniform[0])
        return action, (action, pick(weights, action) / jnp.sum(weights))

    def update(self, behind: Array, memo: tuple[Array, Array], loss: Array, round: Round) -> Array:
        action, probability = memo
        return behind_leader(behind + one_hot(action, len(behind), self.estimate(loss, probability)))
