"""Online regression and classification whose true parameter moves."""

from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from jbandit.core import checks
from jbandit.core.module import Tree, derived, param
from jbandit.domains import Domain
from jbandit.envs.convex.base import ConvexEnvironment
from jbandit.envs.convex.regression import LOSS_DOC
from jbandit.errors import InputError
from jbandit.losses import AroundTarget
from jbandit.losses.prediction import FOR_CLASSES, Example, Prediction, check_kind, prediction_loss
from jbandit.protocol import Draws, Environment, Problem, Round
from jbandit.solvers.linalg import dot, unit


class DriftingRegression(ConvexEnvironment):
    """The loss of a linear prediction, for features that are uniform on a sphere and labels made by a moving truth u.

    u is the target of the environment `truth`, projected onto its domain. A label that is a number is features·u plus
    noise that is uniform on ±label_noise. A class is the sign of features·u plus label_noise times logistic noise, so
    label_noise = 1 gives the logistic model. With regret = "reference", each run is compared with its own u.
    """

    name = "drifting_regression"
    truth: Any = param(checks.Part(Environment), "a target that moves, such as drifting_target, or one that rests")
    loss: str = param(check_kind, LOSS_DOC, default="squared")
    label_noise: float = param(checks.non_negative, "the scale of the noise in the labels", default=0.1)
    feature_norm: float = param(checks.positive, "the length of the features", default=1.0)
    domain: Domain = derived()

    def prepare(self) -> dict[str, object]:
        truth = self.truth
        has_target = isinstance(truth, ConvexEnvironment) and not truth.reacting
        if not (has_target and isinstance(truth.family(), AroundTarget) and truth.domain.bounded):
            raise InputError("truth must have a target in a bounded domain, as drifting_target and quadratic do.")
        return {"domain": truth.domain}

    def for_horizon(self, horizon: int) -> Self:
        return self.evolve(truth=self.truth.for_horizon(horizon))

    def length(self) -> int | None:
        return self.truth.length()

    def family(self) -> Prediction:
        return prediction_loss(self.loss)

    def known_constants(self, horizon: int) -> dict[str, float]:
        prediction = self.feature_norm * self.domain.reach()
        return self.family().constants(self.feature_norm, prediction, prediction + self.label_noise)

    def problem(self, horizon: int, regret: str = "static") -> Problem:
        problem = super().problem(horizon, regret)
        if regret != "reference" or self.reference is not None:
            return problem
        travel = self.truth.problem(horizon, "dynamic").constants
        return problem.evolve(constants={key: travel[key] for key in travel.keys() & {"P"}} | problem.constants)

    def draws(self) -> Draws:
        own = self.truth.draws()
        return own._replace(normal=own.normal + self.domain.shape[0], uniform=own.uniform + 1)

    def init(self, round: Round) -> Tree:
        return self.truth.init(self._for_truth(round))

    def reveal(self, state: Tree, round: Round) -> tuple[Example, Tree]:
        target, state = self.truth.reveal(state, self._for_truth(round))
        truth, luck = self.domain.project(target), round.uniform[-1]
        features = self.feature_norm * unit(round.normal[-self.domain.shape[0] :])
        if self.loss in FOR_CLASSES:
            label = jnp.where(dot(features, truth) + self.label_noise * jnp.log(luck / (1 - luck)) > 0, 1.0, -1.0)
        else:
            label = dot(features, truth) + self.label_noise * (2 * luck - 1)
        return Example(features, label, truth), state

    def context(self, scene: Example) -> Array:
        return scene.features

    def best_play(self, scene: Any) -> Array:
        return scene.truth

    def _for_truth(self, round: Round) -> Round:
        return round._replace(normal=round.normal[: -self.domain.shape[0]], uniform=round.uniform[:-1])
