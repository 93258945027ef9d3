"""The studies by which `jbandit doctor` tries a device."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit import domains, envs, learners
from jbandit.core.sweep import grid
from jbandit.protocol import Environment, Feedback, Learner, Round


class Case(NamedTuple):
    learner: Learner
    env: Environment
    regret: str = "static"


class Epochs(Learner):
    """Plays +1, and changes sides after rounds 30, 90, 270 and so on, and after round 500.

    A device gets its regret wrong if powers are inexact, or if it drops the guard of a division.
    """

    feedback = Feedback.GRADIENT
    growth: float = 3.0

    def init(self) -> tuple[Array, Array]:
        return jnp.ones(1), jnp.ones(())

    def act(self, state: tuple[Array, Array], round: Round) -> tuple[Array, None]:
        return state[0], None

    def update(self, state: tuple[Array, Array], memo: None, gradient: Array, round: Round) -> tuple[Array, Array]:
        (x, epoch), left = state, 500 - round.t
        ends = round.t == 10 * self.growth**epoch
        return jnp.where(ends | (jnp.where(left != 0, 6 // left, 7) == 7), -x, x), epoch + ends


HORIZON = 1000
BY_HAND, REGRET_BY_HAND = Case(Epochs(), envs.Linear([1.0], domains.Ball(1))), 2 * (30 + 180 + 310)

_ETA, _ARMS = grid(0.02, 0.1), envs.Arms([0.5, 0.2, 0.7])
_TRIANGLE = domains.Polytope([[-1, 0], [0, -1], [1, 2]], [0.5, 0.5, 1])
_FEATURES = np.random.default_rng(0).normal(size=(HORIZON, 2))
_LABELS = np.sum(_FEATURES > 0, axis=1)
# The tests' contract suite holds these too.
SAMPLE = [
    Case(learners.TwoPointFKM(_ETA, 0.1), envs.Distance([1, 1], _TRIANGLE)),
    Case(learners.TwoPointScrible(_ETA, 1.0), envs.Quadratic([1, 1], _TRIANGLE, noise=0.1)),
    Case(learners.Thompson(), _ARMS),
    Case(learners.LinTS(grid(0.1, 1)), envs.LinearPayoffs([0.3, -0.2], 3, noise=0.1)),
    Case(learners.LinUCB(grid(0.1, 1)), envs.Classification(features=_FEATURES, labels=_LABELS)),
    Case(learners.Restart(learners.Exp3(0.3), grid(5, 37)), envs.SwitchingArms([0.1, 0.9, 0.5]), "dynamic"),
]

_TARGET = np.array([-0.5, -0.2, 0.1, 0.4, 0.7])
_FACES = np.vstack([np.eye(5), -np.eye(5), np.random.default_rng(0).normal(size=(10, 5))])
_POLYTOPE = domains.Polytope(_FACES / np.linalg.norm(_FACES, axis=1, keepdims=True), np.ones(20))
_STEPS = grid(*np.linspace(0.005, 0.02, 16))
HEADLINES = {
    "two-point FKM, ball": Case(learners.TwoPointFKM(_STEPS, 0.1), envs.Quadratic(_TARGET, domains.Ball(5))),
    "Exp3": Case(learners.Exp3(_STEPS), envs.Arms([0.5] * 9 + [0.4])),
    "two-point SCRiBLe, polytope": Case(learners.TwoPointScrible(_STEPS, 0.1), envs.Quadratic(_TARGET, _POLYTOPE)),
}
