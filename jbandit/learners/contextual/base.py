"""The base of learners that choose among finitely many actions."""

from typing import Any, ClassVar

import jax.numpy as jnp

from jbandit.core.choice import one_hot, pick, sample, smallest
from jbandit.core.module import Array, derived
from jbandit.errors import InputError
from jbandit.protocol import Draws, Feedback, Learner, Round
from jbandit.protocol.contextual import ContextualProblem


class ActionLearner(Learner):
    """Plays one of K actions, using one uniform draw a round. A subclass fills in its defaults in `defaults`."""

    feedback = Feedback.ACTION_LOSS
    needs_bounded_losses: ClassVar[bool] = True

    problem: ContextualProblem = derived()

    def defaults(self, problem: ContextualProblem) -> dict[str, Any]:
        return {}

    def settings(self, problem: Any) -> dict[str, Any]:
        if not isinstance(problem, ContextualProblem):
            raise InputError("it needs finitely many actions. Use an environment such as arms or table.")
        if self.needs_bounded_losses:
            problem.require_bounded()
        return self.defaults(problem)

    def draws(self) -> Draws:
        return Draws(uniform=1)

    def tolerates(self, epsilon: float) -> bool:
        # The state sums losses, or estimates of them, so it is of size T at most. Rounding must not swallow a term.
        return self.problem.horizon * epsilon <= 1 / 64


class ImportanceWeighted(ActionLearner):
    """Draws its action by `weights`, from the summed estimates ℓ̂(a) = ℓ(a)·1[a is played]/p(a).

    The state holds each action's sum less the least, which keeps the sums of good actions small and accurate.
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


def behind_leader(totals: Array) -> Array:
    return totals - smallest(totals)
