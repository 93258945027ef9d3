"""The base of learners that predict losses by online ridge regression."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.choice import one_hot, pick
from jbandit.core.module import Array, param
from jbandit.errors import InputError
from jbandit.learners.contextual.base import ActionLearner
from jbandit.protocol import Round
from jbandit.protocol.contextual import ContextualProblem

_MOST_MASKED = 1024  # numbers in all the roots, beyond which indexing one beats masking the others


class Ridge(NamedTuple):
    """One model for each action, or one for all. With V = λI + Σxxᵀ, each has θ = V⁻¹Σxy and rootᵀ·root = V⁻¹.

    Updating the root (Potter's method) keeps V⁻¹ positive definite, which Sherman and Morrison's formula can lose.
    """

    theta: Array  # [model, D]
    root: Array  # [model, D, D]


class RidgeLearner(ActionLearner):
    """Fits loss − baseline to the features and an intercept. A subclass `choose`s from the predictions.

    Features of the round give each action a model of its own, and features of each action share one model.
    By default λ is the typical length of x, and the baseline is 1 − 1/K on labelled data, else ½, or 0 if the
    losses are unbounded.
    """

    needs_bounded_losses = False

    ridge: Any = param(checks.positive, "λ, the penalty on the weights", default=None, kw_only=True)
    baseline: Any = param(checks.real, "the loss predicted before any data", default=None, kw_only=True)

    def choose(self, predictions: Array, spread: Array, round: Round) -> Array:
        """The action, from the K predicted losses. Row a of `spread` is root·x, of length √(xᵀV⁻¹x)."""
        raise NotImplementedError

    def settings(self, problem: Any) -> dict[str, Any]:
        if not problem.contexts.feature_shape:
            raise InputError("it needs features, and this environment shows none. Use ucb1 or thompson on arms.")
        contexts = problem.contexts
        squared_length = np.mean(np.sum(contexts.examples**2, axis=-1)) if contexts.shape else 1
        baseline = 1 - 1 / problem.actions if problem.labelled else 0.5 if problem.bounded else 0.0
        return {
            "ridge": self.ridge or math.sqrt(1 + squared_length),
            "baseline": baseline if self.baseline is None else self.baseline,
        }

    @property
    def shares_model(self) -> bool:
        return len(self.problem.contexts.feature_shape) == 2

    @property
    def size(self) -> int:
        """D, the number of weights in a model."""
        return self.problem.contexts.feature_shape[-1] + 1

    def init(self) -> Ridge:
        models = 1 if self.shares_model else self.problem.actions
        root = jnp.eye(self.size) * self.ridge**-0.5
        return Ridge(jnp.zeros((models, self.size)), jnp.broadcast_to(root, (models, *root.shape)))

    def act(self, state: Ridge, round: Round) -> tuple[Array, tuple[Array, Array, Array]]:
        features = self.problem.contexts.features(round.context)
        x = jnp.concatenate([features, jnp.ones((*features.shape[:-1], 1))], axis=-1)
        if self.shares_model:
            fits, spread = x @ state.theta[0], x @ state.root[0].T
        else:
            fits, spread = state.theta @ x, (state.root.reshape(-1, self.size) @ x).reshape(-1, self.size)
        action = self.choose(self.baseline + fits, spread, round)
        return action, (action, pick(x, action) if self.shares_model else x, self.baseline + pick(fits, action))

    def update(self, state: Ridge, memo: tuple[Array, Array, Array], loss: Array, round: Round) -> Ridge:
        action, x, prediction = memo
        model = 0 if self.shares_model else action
        own = one_hot(model, len(state.root))
        indexed = not self.shares_model and state.root.size > _MOST_MASKED
        root = state.root[model] if indexed else pick(state.root, model)
        spread = root @ x
        gain, variance = jnp.sum(spread[:, None] * root, axis=0), 1 + jnp.sum(spread**2)  # V⁻¹x and 1 + xᵀV⁻¹x
        root -= jnp.outer(spread / (variance + jnp.sqrt(variance)), gain)
        return Ridge(
            state.theta + jnp.outer(own, gain * ((loss - prediction) / variance)),
            state.root.at[model].set(root) if indexed else jnp.where(own[:, None, None] > 0, root[None], state.root),
        )

    def tolerates(self, epsilon: float) -> bool:
        return False


def exploration(given: float | None, problem: ContextualProblem, on_labels: float, deviations: float) -> float:
    """How much to explore: as `given`, else `on_labels`, or so many `deviations` of the noise if that is more.

    Labels are close to a function of the features, so they need far less exploration than noisy losses.
    """
    if given is not None:
        return given
    return on_labels if problem.labelled else max(on_labels, deviations * problem.noise_scale())


def widths(spread: Array) -> Array:
    """√(xᵀV⁻¹x) for each action."""
    return jnp.sqrt(jnp.sum(spread**2, axis=1))
