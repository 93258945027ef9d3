"""The base of learners that reach their policies only through an argmin oracle."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jbandit.core import checks
from jbandit.core.choice import one_hot, pick, sample
from jbandit.core.compiling import holds_user_code
from jbandit.core.module import Array, Tree, derived, param
from jbandit.errors import InputError, NoBound
from jbandit.learners.contextual.base import ActionLearner
from jbandit.policies import Oracle, Policies
from jbandit.protocol import Draws, Feedback, Round


class LeaderState(NamedTuple):
    summary: Tree  # the oracle's summary of the rounds so far
    leader: Tree  # the policy that the last call returned


class LeaderFollower(ActionLearner):
    """Follows the policy that the oracle last returned, or else plays uniformly.

    A subclass says in which rounds it `calls` and how much it `explores`. Both depend on the round's number alone,
    which is the same in all runs, so the oracle's work is skipped between calls. A call draws one of the tied
    leaders. With bandit feedback the oracle sees the estimates ℓ̂(a) = ℓ(a)·1[a is played]/p(a).
    """

    oracle: Any = param(checks.Part(Oracle), "replaces the class's own oracle", default=None, kw_only=True)
    room: int = derived(static=True)  # the examples that the oracle must have room for

    def calls(self, t: Array) -> Array:
        """Whether the oracle is called before round t, on the rounds before it."""
        raise NotImplementedError

    def explores(self, t: Array) -> Array:
        """The probability of playing uniformly in round t. It must be 1 until the first call."""
        return jnp.where(t == 1, 1.0, 0.0)

    def pseudo_regret(self, rounds: np.ndarray, log_size: float) -> np.ndarray:
        """The theorem's bound against the policy with the least expected loss, where `log_size` is ln N."""
        raise NotImplementedError

    @property
    def policies(self) -> Policies:
        return self.problem.policy_class()

    def settings(self, problem: Any) -> dict[str, Any]:
        oracle = self.oracle or self.policies.oracle()
        oracle.require(self.policies)
        room = problem.capacity if oracle.keeps_examples else 0
        return {"oracle": oracle, "room": room}

    def draws(self) -> Draws:
        return Draws(uniform=1, on_demand=True)

    def init(self) -> LeaderState:
        summary = self.oracle.init(self.policies, self.room)
        leader = jax.eval_shape(lambda: self.oracle.best(self.policies, summary, Round.draw(self.draws(), 1)))
        return LeaderState(summary, jax.tree.map(jnp.zeros_like, leader))

    def act(self, state: LeaderState, round: Round) -> tuple[Array, Tree]:
        def call() -> Tree:
            return self.oracle.best(self.policies, state.summary, round)

        leader = lax.cond(self.calls(round.t), call, lambda: state.leader)
        share, uniform = self.explores(round.t), 1 / self.problem.actions
        # Before the first call the leader is a placeholder, whose advice need not be finite.
        advice = jnp.where(share < 1, self.policies.advice(leader, round.context), uniform)
        probabilities = share * uniform + (1 - share) * advice
        action = sample(probabilities, round.uniform[0])
        return action, (leader, action, pick(probabilities, action))

    def update(self, state: LeaderState, memo: Tree, feedback: Array, round: Round) -> LeaderState:
        leader, action, probability = memo
        if self.feedback is Feedback.ACTION_LOSS:
            feedback = one_hot(action, self.problem.actions, feedback / probability)
        return LeaderState(self.oracle.observe(self.policies, state.summary, round.context, feedback, round.t), leader)

    def events(self, state: LeaderState, round: Round) -> dict[str, Array]:
        return {"oracle_calls": self.calls(round.t)}

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        log_size = self.theorem_log_size()
        # The best policy in hindsight beats the best in expectation by at most this, on average.
        luck = np.sqrt(rounds * log_size / 2) if self.problem.in_hindsight else 0
        return self.pseudo_regret(rounds, log_size) + luck

    def tuning_log_size(self, key: str) -> float:
        """ln N for the default of `key`. A class of one policy is tuned as one of two, since any tuning suits it."""
        try:
            return max(self.policies.log_size(), math.log(2))
        except NoBound as reason:
            raise InputError(f"{key} has no default, because {reason}. Set it yourself.") from None

    def theorem_log_size(self) -> float:
        """ln N, if the conditions that all these theorems share are met."""
        self.problem.require_iid()
        if not self.oracle.is_exact():
            raise NoBound("its theorem needs an exact oracle")
        return self.policies.log_size()

    def realised_noise(self, rounds: np.ndarray, risk: float) -> np.ndarray:
        """Realised regret exceeds the sum of its conditional means by more than this with probability ≤ `risk`.

        A round's term is the difference of two losses, so it has a range of 2 in Azuma's inequality.
        """
        if self.problem.in_hindsight:
            raise NoBound("its high-probability theorem is about the policy with the least expected loss")
        return np.sqrt(2 * rounds * math.log(1 / risk))

    def tolerates(self, epsilon: float) -> bool:
        return super().tolerates(epsilon) and not holds_user_code(self.oracle)
