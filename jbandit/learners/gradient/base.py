"""The base of learners that see a gradient."""

from typing import Any

from jbandit.protocol import Draws, Feedback, Learner
from jbandit.protocol.learner import State


class GradientLearner(Learner[State, Any]):
    """It has no randomness of its own, so its theorem also holds against an adversary that reacts."""

    feedback = Feedback.GRADIENT
    bounds_reacting = recovers = True

    def draws(self) -> Draws:
        return Draws()
