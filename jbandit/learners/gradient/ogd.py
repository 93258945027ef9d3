"""Online gradient descent."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np

from jbandit.core import checks
from jbandit.core.module import Array, param
from jbandit.domains import Unbounded
from jbandit.errors import InputError, NoBound
from jbandit.learners.gradient.base import GradientLearner
from jbandit.learners.parts.schedules import Decay, as_decay, step_at, step_size
from jbandit.protocol import Problem, Round
from jbandit.protocol.problem import REGRETS

LOSS_CLASSES = ("strongly_convex", "lipschitz")


class OGD(GradientLearner):
    """Online gradient descent (Zinkevich 2003): x ← Π(x − η_t·g), from the domain's centre.

    Lipschitz losses: η = D/(G√T) gives regret at most DG√T.
    Strongly convex losses: η_t = 1/(αt) gives G²(1 + ln T)/(2α).
    A comparator that moves a distance P: η = √((D² + 2DP)/T)/G gives G√(T(D² + 2DP)).
    """

    name = "ogd"
    bounded_regrets = REGRETS
    eta: Any = param(step_size, "the step: a number or a schedule", default=None)
    assume: str | None = param(checks.choice(*LOSS_CLASSES), "the losses to tune for", default=None)

    def require(self, problem: Problem) -> None:
        if not isinstance(problem.domain, Unbounded):
            problem.convex_domain()

    def settings(self, problem: Problem) -> dict[str, Any]:
        if self.eta is not None:
            return {}
        # Steps that shrink like 1/t cannot follow a comparator that moves.
        assume = self.assume or problem.loss_class(None, ("lipschitz",) if problem.path_length() else LOSS_CLASSES)
        if assume == "strongly_convex":
            return {"assume": "strongly_convex", "eta": Decay(1 / problem.constant("alpha"), 1.0)}
        return {"assume": "lipschitz", "eta": descent_step(problem, problem.path_length())}

    def init(self) -> Array:
        return jnp.asarray(self.domain.center)

    def update(self, x: Array, memo: None, gradient: Array, round: Round) -> Array:
        return self.domain.project(x - step_at(self.eta, round.t) * gradient)

    def bound(self, rounds: np.ndarray) -> np.ndarray:
        return tracking_bound(self.problem, self.eta, self.problem.path_length(), rounds)

    def resolves_steps(self, epsilon: float) -> bool:
        # Polytopes and ellipsoids project by solves whose float32 accuracy depends on their shape.
        steps = as_decay(self.eta)
        if steps is None or not self.domain.projects_exactly:
            return False
        return steps.at(self.problem.horizon) * self.problem.constant("G") >= 1e3 * epsilon * self.domain.reach()


def descent_step(problem: Problem, path_length: float) -> float:
    """The constant step that minimises `tracking_bound`."""
    if isinstance(problem.domain, Unbounded):
        raise InputError("its default step needs a bounded domain. Set eta, or give the environment a `domain`.")
    D = problem.domain.diameter
    return math.sqrt((D**2 + 2 * D * path_length) / problem.horizon) / problem.observed_gradient()


def tracking_bound(problem: Problem, eta: Any, path_length: float, rounds: np.ndarray) -> np.ndarray:
    """The regret of descent on observed gradients, against a comparator that moves this far."""
    if isinstance(problem.domain, Unbounded):
        raise NoBound("its theorem needs a bounded domain")
    return descent_bound(problem, eta, problem.domain.diameter, problem.observed_gradient() ** 2, rounds, path_length)


def descent_bound(
    problem: Problem, eta: Any, first_distance: float, moment: float, rounds: np.ndarray, path_length: float = 0.0
) -> np.ndarray:
    """The regret of descent that starts within `first_distance` of every point, where E‖g‖² ≤ `moment`."""
    steps = as_decay(eta)
    if steps is None:
        raise NoBound("its theorem covers constant steps and `Decay`, not other schedules")
    variance = moment * steps.total(rounds) / 2
    if path_length == 0 and steps.power == 1 and steps.scale * problem.constants.get("alpha", 0) >= 1 - 1e-9:
        return variance
    distance = problem.domain.diameter if steps.power else first_distance
    return (distance**2 + 2 * problem.domain.diameter * path_length) / (2 * steps.at(rounds)) + variance
