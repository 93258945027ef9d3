"""Posterior sampling for linear models."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.choice import least
from jbandit.core.module import Array, param
from jbandit.errors import NoBound
from jbandit.learners.contextual.ridge import RidgeLearner, exploration, widths
from jbandit.protocol import Draws, Round


class LinTS(RidgeLearner):
    """Linear Thompson sampling (Agrawal and Goyal 2013): act greedily on weights drawn from N(θ, v²V⁻¹).

    The default is practical: v = 0.1 on labelled data, and otherwise max(0.1, σ), with σ = ½ for losses from 0 to 1.
    The theorem's v = σ√(9D·ln(T/δ)) gives regret of order D^(3/2)·√T, up to logarithms.
    """

    name = "lints"
    scale: Any = param(checks.non_negative, "v, the spread of the drawn weights", default=None)

    def settings(self, problem: Any) -> dict[str, Any]:
        return super().settings(problem) | {"scale": exploration(self.scale, problem, on_labels=0.1, deviations=1)}

    def draws(self) -> Draws:
        return Draws(normal=self.size if self.shares_model else self.problem.actions, uniform=1)

    def choose(self, predictions: Array, spread: Array, round: Round) -> Array:
        # With a model for each action the drawn predictions are independent, so one normal serves each.
        noise = jnp.sum(spread * round.normal[None], axis=1) if self.shares_model else widths(spread) * round.normal
        return least(predictions + self.scale * noise, round.uniform[0])

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem has no explicit constant")
