"""The base of learners that see a gradient, exact or estimated."""

from jbandit.core import checks
from jbandit.core.module import Array, Tree
from jbandit.protocol import Draws, Feedback, Learner, Round

sees_gradients = checks.Part(
    Learner,
    then=checks.satisfying(
        "a learner with gradient feedback, such as ogd",
        lambda learner: getattr(learner, "feedback", None) is Feedback.GRADIENT,
    ),
)


class GradientLearner(Learner):
    """A learner with gradient feedback and no randomness of its own."""

    feedback = Feedback.GRADIENT
    bounds_reacting = True

    def draws(self) -> Draws:
        return Draws()

    def act(self, state: Tree, round: Round) -> tuple[Array, Tree]:
        return self.point(state), None

    def point(self, state: Tree) -> Array:
        """The point to play. By default it is the whole state."""
        return state

    def resolves_steps(self, epsilon: float) -> bool:
        """Whether its updates are known to survive rounding at this machine epsilon.

        It still runs in float64 by itself, since its regret can be as small as the rounding of its losses.
        """
        return False
