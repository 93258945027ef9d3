"""Online ridge regression, for the learners that predict losses with it."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core import checks
from jbandit.core.choice import pick
from jbandit.core.module import param
from jbandit.errors import InputError
from jbandit.learners.contextual.base import ActionLearner
from jbandit.protocol import Problem, Round, Settings
from jbandit.protocol.learner import TUNING_DOC, State, check_tuning
from jbandit.solvers.linalg import dot, with_row


class Ridge(NamedTuple):
    """One model for each action, or one for all. With H = ridge·I + Σxxᵀ, each has θ = H⁻¹Σxy and rootᵀ·root = H⁻¹.

    Updating the root (Potter's method) keeps H⁻¹ positive definite, which Sherman and Morrison's formula can lose.
    """

    theta: Array  # [model, q]
    root: Array  # [model, q, q], or [model, q] for a diagonal H
    # Where the baseline follows the least loss so far: that loss, and the θ of a constant 1, by which θ moves with it.
    least: Array | None = None
    of_ones: Array | None = None


class Predictions(NamedTuple):
    losses: Array  # [action]
    spread: Array  # [action, q]: root·x

    def widths(self) -> Array:
        """√(xᵀH⁻¹x) for each action."""
        return jnp.sqrt(jnp.sum(self.spread**2, axis=1))


class RidgeLearner(ActionLearner[State, Array]):
    """Fits loss − baseline to the features and an intercept.

    Features of the round give each action a model of its own, and features of each action share one model.
    The memo is the action.
    """

    needs_bounded_losses = False

    ridge: float = param(
        checks.positive,
        "the penalty on the weights",
        default=None,
        unset='√(1 + the mean of ‖features‖²), or 1 if tuning is "paper"',
        kw_only=True,
    )
    baseline: float = param(
        checks.real,
        "the loss predicted before any data",
        default=None,
        unset="1 − 1/K on labelled data, ½ for other losses from 0 to 1, or else the least loss so far",
        kw_only=True,
    )
    diagonal: bool | None = param(
        checks.flag,
        "ignore how features correlate, which suits hundreds of them",
        default=None,
        unset="false",
        kw_only=True,
    )
    tuning: str = param(check_tuning, TUNING_DOC, default="practical", kw_only=True, host=True)

    @property
    def shares_model(self) -> bool:
        return len(self.problem.contexts.feature_shape) == 2

    @property
    def size(self) -> int:
        """q, the number of weights in a model."""
        return self.problem.contexts.feature_shape[-1] + 1

    def unfitted(self) -> Ridge:
        models = 1 if self.shares_model else self.problem.actions
        root = (jnp.ones if self.diagonal else jnp.eye)(self.size) * self.ridge**-0.5
        state = Ridge(jnp.zeros((models, self.size)), jnp.broadcast_to(root, (models, *root.shape)))
        return state._replace(least=jnp.zeros(()), of_ones=state.theta) if self.baseline is None else state

    def predict(self, state: Ridge, round: Round) -> Predictions:
        x, baseline = self._features(round), self._baseline(state)
        if self.diagonal:
            rows = jnp.atleast_2d(x)
            return Predictions(baseline + jnp.sum(state.theta * rows, axis=1), state.root * rows)
        if self.shares_model:
            return Predictions(baseline + x @ state.theta[0], x @ state.root[0].T)
        spread = (state.root.reshape(-1, self.size) @ x).reshape(-1, self.size)
        return Predictions(baseline + state.theta @ x, spread)

    def fitted(self, state: Ridge, action: Array, loss: Array, round: Round) -> Ridge:
        """H ← H + xxᵀ, and θ ← θ + H⁻¹x·(loss − prediction), for the played action's model."""
        model, x = (0, pick(self._features(round), action)) if self.shares_model else (action, self._features(round))
        root = state.root[model]
        if self.diagonal:
            gain, variance = root**2 * x, 1 + jnp.sum((root * x) ** 2)
            root *= lax.rsqrt(1 + (root * x) ** 2)
        else:
            spread = root @ x
            gain, variance = spread @ root, 1 + jnp.sum(spread**2)  # H⁻¹x and 1 + xᵀH⁻¹x
            root -= jnp.outer(spread / (variance + jnp.sqrt(variance)), gain)

        def towards(target: Array | float, weights: Array) -> Array:
            return weights.at[model].add(gain * ((target - dot(weights[model], x)) / variance))

        if state.least is not None and state.of_ones is not None:
            least = jnp.where(round.t == 1, loss, jnp.minimum(state.least, loss))
            theta = state.theta + (state.least - least) * state.of_ones
            state = Ridge(theta, state.root, least, towards(1.0, state.of_ones))
        return state._replace(
            theta=towards(loss - self._baseline(state), state.theta), root=with_row(state.root, model, root)
        )

    def _features(self, round: Round) -> Array:
        """With an intercept: [q], or [action, q] if the actions share a model."""
        features = self.problem.contexts.features(round.context)
        return jnp.concatenate([features, jnp.ones((*features.shape[:-1], 1))], axis=-1)

    def _baseline(self, state: Ridge) -> Array | float:
        return self.baseline if state.least is None else state.least

    def settings(self, problem: Problem) -> Settings:
        own, contexts = self.problem, self.problem.contexts
        if not contexts.feature_shape:
            raise InputError("it needs features, as a vector or a row for each action. On arms use ucb1 or thompson.")
        squared_length = np.mean(np.sum(contexts.examples**2, axis=-1)) if contexts.shape else 1
        baseline = 1 - 1 / own.actions if own.labelled else 0.5 if own.bounded else None
        ridge = 1.0 if self.tuning == "paper" else math.sqrt(1 + squared_length)
        return {
            "ridge": ridge if self.ridge is None else self.ridge,
            "baseline": baseline if self.baseline is None else self.baseline,
        }

    def exploration(self, given: float | None, paper: float, on_labels: float, deviations: float) -> float:
        """How much to explore: as `given`, as in the `paper`, or the more of `on_labels` and `deviations` of noise.

        Labels are close to a function of the features, so they need far less exploration than noisy losses.
        """
        if given is not None or self.tuning == "paper":
            return paper if given is None else given
        return on_labels if self.problem.labelled else max(on_labels, deviations * self.problem.noise_scale())
