"""Estimated gradient steps, for noisy values of strongly convex and smooth losses."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.errors import NoBound
from jbandit.learners.dynamic.restart import Restarted
from jbandit.protocol import Draws, Feedback, Learner, Problem, Round


class EGS(Learner):
    """The estimated gradient step (Besbes, Gur and Zeevi 2015). In round s, a = 2d/(αs) and h = min(a^(1/4), r/2).

    Project x onto the domain shrunk by 1 − h/r, play x + hv for a random signed axis v, and move x by
    −a·value·v/h. Its rate is √T on a fixed loss whose minimiser is inside the domain.
    """

    name = "egs"
    feedback = Feedback.VALUE
    alpha: Any = param(checks.positive, "the strong convexity to tune for", default=None)

    def require(self, problem: Problem) -> None:
        problem.convex_domain()

    def settings(self, problem: Problem) -> dict[str, Any]:
        return {"alpha": self.alpha or problem.constant("alpha")}

    def draws(self) -> Draws:
        return Draws(uniform=1)

    def init(self) -> Array:
        return jnp.asarray(self.domain.center)

    def act(self, x: Array, round: Round) -> tuple[Array, tuple[Array, Array]]:
        domain, d = self.domain, self.domain.degrees
        step = 2 * d / (self.alpha * round.t)
        radius = jnp.minimum(step**0.25, domain.inner_radius / 2)
        x = domain.inset(radius).project(x)
        pick, axes = jnp.floor(2 * d * round.uniform[0]), jnp.arange(d)
        v = domain.embed((pick == axes).astype(float) - (pick == axes + d))
        return x + radius * v, (x, step / radius * v)

    def update(self, state: Array, memo: tuple[Array, Array], value: Array, round: Round) -> Array:
        x, direction = memo
        return x - value * direction

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        raise NoBound("its theorem gives a rate but no constant")


class RestartingEGS(Restarted):
    """EGS restarted every ⌈(T/V)^(2/3)⌉ rounds (Besbes, Gur and Zeevi 2015).

    Dynamic regret is of order V^(1/3)·T^(2/3) on strongly convex and smooth losses.
    """

    name = "restarting_egs"
    feedback = Feedback.VALUE
    alpha: Any = param(checks.positive, "the strong convexity to tune for", default=None)

    def inner(self) -> EGS:
        return EGS(self.alpha)

    def published_period(self, ratio: float) -> float:
        return ratio ** (2 / 3)
