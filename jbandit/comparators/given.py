"""Comparators that a user gives by a formula, written for one run."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core import checks
from jbandit.core.module import Tree, param
from jbandit.errors import InputError
from jbandit.protocol import Comparator, Hindsight, History, Round


class EachRound(Comparator):
    """It pays `least(scene)` in each round. In a game, that is a number for each player."""

    description: str = param(checks.text, "its name in results")
    least: Callable[[Tree], Array] = param(checks.function, "a jnp function of the scene")

    def observe(self, state: None, scene: Tree, round: Round) -> tuple[None, dict[str, Array]]:
        return None, {"loss": jnp.asarray(self.least(scene), float)}

    def solve(self, history: History) -> Hindsight:
        return _paying(history.sums["loss"])


class OfSums(Comparator):
    """It pays `least` of the sum of `terms(scene)` so far. In a game, that is a number for each player."""

    description: str = param(checks.text, "its name in results")
    terms: Callable[[Tree], Tree] = param(checks.function, "a jnp function of the scene, which gives a tree of arrays")
    least: Callable[[Tree], Array] = param(checks.function, "a jnp function of their sums")

    def observe(self, state: None, scene: Tree, round: Round) -> tuple[None, dict[str, Array]]:
        return None, {"terms": jax.tree.map(lambda term: jnp.asarray(term, float), self.terms(scene))}

    def solve(self, history: History) -> Hindsight:
        least = jax.vmap(lambda sums: jnp.asarray(self.least(sums), float))
        return _paying(jax.lax.map(least, history.sums["terms"]))


def _paying(least: Array) -> Hindsight:
    if least.ndim > 3:
        raise InputError(f"A comparator's `least` must give one number, not an array of shape {least.shape[2:]}.")
    return Hindsight(least, {}) if least.ndim == 2 else Hindsight(least.sum(axis=2), {}, players=least)
