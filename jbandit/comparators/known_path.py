"""Measure a comparator sequence before the study runs, so that learners can be tuned to it."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.comparators.moving import Minimizers
from jbandit.comparators.reference import Reference
from jbandit.core.compiling import jit_for, precision
from jbandit.core.module import Tree
from jbandit.core.states import steady, typed_like
from jbandit.errors import InputError
from jbandit.protocol import Environment, Round
from jbandit.protocol.problem import KnownPath
from jbandit.solvers.linalg import norm


class PlannedPath(KnownPath):
    """A reference sequence, or the minimisers of an environment that has no randomness."""

    sequence: Reference | Minimizers
    env: Environment | None  # a reference needs no scenes
    horizon: int

    def budgets(self) -> dict[str, float]:
        """P, and V where it is known. A reference that leaves the domain is refused."""
        totals, stray = self._run(PlannedPath._totals)
        if stray and self.env is None:
            raise InputError(f"reference is outside the domain, or not finite, in round {stray}. Keep it inside.")
        return {name: float(total) for name, total in totals.items() if np.isfinite(total)}

    def length(self, models: Sequence[Any], switches: int = 0) -> float:
        return float(self._run(PlannedPath._least_length, tuple(models), np.zeros((switches + 1, len(models)))))

    def _run(self, method: Callable[..., Tree], *args: Tree) -> Tree:
        with precision("float64"):
            return jax.device_get(jit_for(method, (self, args))(self, *args))

    def _totals(self) -> tuple[dict[str, Array], Array]:
        """The budgets, and the first round in which the point is outside the domain, or 0."""
        sequence, tolerance = self.sequence, 1e-8 * self.sequence.domain.outer_radius

        def terms(before: Tree, after: Tree) -> dict[str, Array]:
            change = sequence.family.change(before[1], after[1], sequence.domain) if self.env else None
            return {"P": norm(after[0] - before[0])} | ({} if change is None else {"V": change})

        def outside(x: Array) -> Array:
            return ~(jnp.isfinite(x).all() & (sequence.domain.excess(x) <= tolerance))

        def start(first: Tree) -> Tree:
            return jax.tree.map(jnp.zeros_like, terms(first, first)), outside(first[0]).astype(jnp.int32)

        def add(found: Tree, t: Array, before: Tree, after: Tree) -> Tree:
            totals, stray = found
            stray = jnp.where((stray == 0) & outside(after[0]), t, stray)
            return jax.tree.map(jnp.add, totals, terms(before, after)), stray

        return self._fold(start, add)

    def _least_length(self, models: tuple[Any, ...], lengths: Array) -> Array:
        """Entry [k, i] of `lengths` is the least so far with at most k switches, ending on model i."""

        def add(lengths: Array, t: Array, before: Tree, after: Tree) -> Array:
            switched = jnp.concatenate([jnp.full(1, jnp.inf), lengths.min(axis=1)[:-1]])
            misses = jnp.stack([norm(after[0] - model.apply(t - 1, before[0])) for model in models])
            return jnp.minimum(lengths, switched[:, None]) + misses[None]

        return self._fold(lambda first: lengths, add).min()

    def _fold(self, start: Callable[[Tree], Tree], add: Callable[[Tree, Array, Tree, Tree], Tree]) -> Tree:
        """Gather over consecutive rounds' (point, scene), in memory that does not grow with the horizon."""

        def visit(state: Tree, t: Array) -> tuple[Tree, Tree]:
            if self.env is None:
                return (self.sequence.point(t), None), None  # type: ignore[union-attr]
            scene, state = self.env.reveal(state, Round(t))
            return (self.sequence.choose(scene, t).x, scene), state

        def step(t: Array, carry: Tree) -> Tree:
            found, before, state = carry
            after, state = visit(state, t)
            return add(found, t, before, after), after, state

        first, state = visit(self.env and self.env.init(Round(jnp.int32(0))), jnp.int32(1))
        carry = steady(lambda own: step(jnp.int32(2), own), (start(first), first, state))
        ends = jnp.int32(2), jnp.int32(self.horizon + 1)
        return lax.fori_loop(*ends, lambda t, own: typed_like(own, step(t, own)), carry)[0]
