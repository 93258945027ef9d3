"""A user's own loss function."""

from collections.abc import Callable

from jax import Array

import jbandit.losses as losses
from jbandit.core import checks
from jbandit.core.module import param
from jbandit.domains import Domain
from jbandit.domains.domain import any_domain
from jbandit.envs.convex.base import ConvexEnvironment
from jbandit.protocol import Draws, Round


class Function(ConvexEnvironment):
    """The loss f(t, x) in round t = 1, 2, …: any jnp function that is convex in x.

    Declare `constants` to get default tunings and bounds.
    """

    f: Callable[[Array, Array], Array] = param(checks.function, "the loss f(t, x)")
    domain: Domain = param(any_domain, "the set of plays")

    def family(self) -> losses.Custom:
        return losses.Custom(self.f)

    def draws(self) -> Draws:
        return Draws()

    def reveal(self, state: None, round: Round) -> tuple[Array, None]:
        return round.t, None
