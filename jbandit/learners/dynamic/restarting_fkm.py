"""Restarting gradient descent, for noisy values of convex losses."""

from typing import Any

from jbandit.core import checks
from jbandit.core.module import param
from jbandit.learners.bandit_convex.bases import RADIUS_DOC
from jbandit.learners.bandit_convex.fkm import FKM
from jbandit.learners.dynamic.restart import Restarted
from jbandit.learners.parts.schedules import step_size
from jbandit.protocol import Feedback


class RestartingFKM(Restarted):
    """FKM for Lipschitz losses, restarted every ⌈(T/V)^(4/5)⌉ rounds: dynamic regret of order V^(1/5)·T^(4/5)."""

    name = "restarting_fkm"
    feedback = Feedback.VALUE
    eta: Any = param(step_size, "the step: a number, or a schedule that restarts too", default=None)
    delta: Any = param(checks.positive, RADIUS_DOC, default=None)

    def inner(self) -> FKM:
        return FKM(self.eta, self.delta, "lipschitz")

    def published_period(self, ratio: float) -> float:
        return ratio**0.8
