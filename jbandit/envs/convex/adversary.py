"""Adversaries that react to the learner's earlier plays."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

import jbandit.losses as losses
from jbandit.core import checks
from jbandit.core.module import Tree, param
from jbandit.domains import Domain
from jbandit.domains.domain import any_domain, bounded_domain
from jbandit.envs.convex.base import ConvexEnvironment
from jbandit.protocol import Draws, Round
from jbandit.solvers.linalg import unit


def _family(value: Any) -> losses.Loss:
    named = {"linear": losses.Linear, "quadratic": losses.Quadratic, "distance": losses.Distance}
    return losses.Custom(value) if callable(value) else named[checks.choice(*named)(value)]()


class Adversary(ConvexEnvironment):
    """Your own adversary. `choose(memory, round)` sets each round's scene from the plays before it.

    The memory is the last play, and the domain's centre at first. To keep something else, give its first
    value and `remember(memory, play)`. Regret is on the sequence of losses that occurred.
    """

    choose: Callable[[Tree, Round], Tree] = param(checks.function, "the scene: a slope, a target, or your own")
    domain: Domain = param(any_domain, "the set of plays")
    loss: Any = param(
        checks.Part(losses.Loss, otherwise=_family),
        '"linear", "quadratic", "distance" or f(scene, x)',
        default="linear",
    )
    memory: Tree = param(doc="the memory before round 1", default=None, unset="the domain's centre")
    remember: Callable[[Tree, Array], Tree] | None = param(
        checks.function, "the next memory, as a function of (memory, play)", default=None, unset="the last play"
    )

    def family(self) -> losses.Loss:
        return self.loss

    def init(self, round: Round) -> Tree:
        return jax.tree.map(jnp.asarray, self.domain.center if self.memory is None else self.memory)

    def reveal(self, memory: Tree, round: Round) -> tuple[Tree, Tree]:
        return self.choose(memory, round), memory

    def react(self, memory: Tree, play: Array, round: Round) -> Tree:
        return play if self.remember is None else self.remember(memory, play)


class Contrarian(ConvexEnvironment):
    """A reacting adversary: a linear loss that rises towards wherever the learner last played.

    In round 1, and after a play at the centre, it rises along the first axis.
    """

    name = "contrarian"
    domain: Domain = param(bounded_domain, "the set of plays")
    slope: float = param(checks.positive, "the norm of the gradient", default=1.0)

    def family(self) -> losses.Linear:
        return losses.Linear()

    def known_constants(self, horizon: int) -> dict[str, float]:
        return {"G": self.slope, "C": self.slope * self.domain.reach(), "beta": 0.0}

    def draws(self) -> Draws:
        return Draws()

    def init(self, round: Round) -> Array:
        return jnp.zeros(self.domain.shape)

    def reveal(self, lean: Array, round: Round) -> tuple[Array, Array]:
        first_axis = self.domain.embed(jnp.eye(1, self.domain.degrees)[0])
        return self.slope * jnp.where(jnp.any(lean != 0), unit(lean), first_axis), lean

    def react(self, lean: Array, play: Array, round: Round) -> Array:
        return play - self.domain.center
