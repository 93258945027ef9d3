"""The base of learners that keep an exponential weight for every policy."""

from typing import Any

import jax.numpy as jnp

from jbandit.core import checks
from jbandit.core.choice import sample
from jbandit.core.module import Array, derived, param
from jbandit.learners.contextual.base import ActionLearner
from jbandit.policies import Listed
from jbandit.protocol import Draws, Round


class ExpertWeights(ActionLearner):
    """Draws a policy in proportion to exp(−η·its total loss), then an action from that policy.

    The state holds each policy's total less the least, so that no weight overflows and none is lost for good.
    """

    eta: Any = param(checks.positive, "the learning rate", default=None)
    policies: Listed = derived()

    def best_eta(self, policies: Listed, horizon: int) -> float:
        raise NotImplementedError

    def settings(self, problem: Any) -> dict[str, Any]:
        policies = problem.policy_class().listed()
        # With one policy the rate has no effect, and the formula gives 0.
        return {"policies": policies, "eta": self.eta or self.best_eta(policies, problem.horizon) or 1e-9}

    def draws(self) -> Draws:
        return Draws(uniform=1 if self.policies.deterministic else 2)

    def init(self) -> Array:
        return jnp.zeros(self.policies.size)

    def act(self, behind: Array, round: Round) -> tuple[Array, tuple[Array, Array]]:
        weights = jnp.exp(-self.eta * behind)
        advice = self.policies.advice(sample(weights, round.uniform[0]), round.context)
        action = sample(advice, round.uniform[-1])
        return action, (action, weights)
