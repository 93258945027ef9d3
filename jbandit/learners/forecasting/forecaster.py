"""The base of learners that forecast a target from noisy observations of it."""

import math
from typing import Self

import numpy as np
from jax import Array

from jbandit.core import checks
from jbandit.core.module import derived, param
from jbandit.errors import InputError
from jbandit.protocol import Draws, Feedback, Learner, Problem, Settings
from jbandit.protocol.learner import State
from jbandit.protocol.problem import REGRETS


class Forecaster(Learner[State, Array]):
    """It begins at the environment's start, or else the domain's centre. Forecasts are projected onto the domain.

    Where it is not shown the target, it reads it off the gradient g of a loss (α/2)·‖x − target‖², as x − g/α.
    The memo is the play x.
    """

    bounded_regrets = REGRETS
    sees: str | None = param(
        checks.choice("target", "gradient"),
        "what it observes",
        default=None,
        unset="the target if it is shown, or else the gradient",
        kw_only=True,
    )
    start: np.ndarray = derived()
    curvature: float = derived()

    @property
    def feedback(self) -> Feedback:  # type: ignore[override]
        return Feedback.GRADIENT if self.sees == "gradient" else Feedback.TARGET

    def facing(self, served: tuple[Feedback, ...]) -> Self:
        needs_gradient = self.sees is None and Feedback.TARGET not in served and Feedback.GRADIENT in served
        return self.evolve(sees="gradient") if needs_gradient else self

    def observation(self, play: Array, feedback: Array) -> Array:
        """The noisy target."""
        return play - feedback / self.curvature if self.sees == "gradient" else feedback

    def draws(self) -> Draws:
        return Draws()

    def settings(self, problem: Problem) -> Settings:
        start = self.domain.center if problem.hints.start is None else problem.hints.start
        return {"start": start, "curvature": self._curvature() if self.sees == "gradient" else None}

    def noise_level(self) -> float:
        """The σ that the environment declares, or else the one estimated from its data."""
        hints = self.problem.hints
        if hints.noise_estimate is not None:
            return hints.noise_estimate
        return self.problem.noise * (hints.noise_gain / self._curvature() if self.sees == "gradient" else 1)

    def _curvature(self) -> float:
        alpha, beta = (self.problem.constants.get(name, 0.0) for name in ("alpha", "beta"))
        if not (alpha and math.isclose(alpha, beta, rel_tol=checks.TYPED_SLACK)):
            raise InputError(
                "it needs an observation of the target, or the gradient of a quadratic loss. If the loss is "
                "(α/2)·‖x − target‖², declare alpha and beta as α in the environment's `constants`."
            )
        return alpha

    def best_span(self, key: str, factor: float) -> int:
        """factor·σ√T/P rounds, from 1 to T, for total variation P."""
        T = self.problem.horizon
        if self.problem.hints.noise_estimate is not None:
            raise InputError(f"the variation of the signal under real data is unknown. Set {key}.")
        variation = self.problem.budget("P")
        return max(round(min(factor * self.noise_level() * math.sqrt(T) / variation, T)), 1) if variation else T
