"""Modules that differ only in numbers, held as one pytree."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jbandit.core.module import Module, Tree, is_traced, param


def signature(module: Any, flat: tuple[list[Any], Any] | None = None) -> Hashable:
    """Learners or processes with equal signatures differ only in numbers, so they stack, and share a compilation."""
    leaves, structure = flat or jax.tree.flatten(module)
    return structure, tuple([_FLOAT if type(leaf) is float else _kind(leaf) for leaf in leaves]), module.draws()


def _kind(leaf: Any) -> tuple[tuple[int, ...], str]:
    array = leaf if hasattr(leaf, "dtype") else np.asarray(leaf)
    return array.shape, array.dtype.kind


_FLOAT = _kind(0.0)


class Stack(Module):
    """Leaves that the members share, such as a table of policies, are kept once, in `first`."""

    first: Any
    varied: dict[int, Array]  # by the leaf's place, with a leading axis of members
    count: int = param(static=True)
    together: bool = True  # whether `map` vectorises across the members, or takes them in turn

    @classmethod
    def of(cls, members: Sequence[object]) -> Self:
        columns = enumerate(zip(*map(jax.tree.leaves, members), strict=True))
        varied = {
            place: (jnp if any(map(is_traced, column)) else np).stack(column)
            for place, column in columns
            if not all(leaf is column[0] or _are_equal(leaf, column[0]) for leaf in column)
        }
        return cls(members[0], varied, len(members))

    def at(self, index: Array) -> Any:
        return self._member({place: jnp.asarray(leaves)[index] for place, leaves in self.varied.items()})

    def map(self, function: Callable[..., Tree], *args: Tree) -> Tree:
        """`function(member, its row of each argument)` for every member, stacked on a leading axis."""

        def apply(rows: tuple[Tree, ...]) -> Tree:
            return function(self._member(rows[0]), *rows[1:])

        if self.count == 1 and not self.together:
            return jax.tree.map(
                lambda leaf: leaf[None], apply(jax.tree.map(lambda leaf: leaf[0], (self.varied, *args)))
            )
        if self.together:
            return jax.vmap(apply, axis_size=self.count)((self.varied, *args))
        return jax.lax.scan(lambda _, rows: (None, apply(rows)), None, (self.varied, *args), self.count)[1]

    def _member(self, own: dict[int, Array]) -> Any:
        leaves, structure = jax.tree.flatten(self.first)
        return jax.tree.unflatten(structure, [own.get(place, leaf) for place, leaf in enumerate(leaves)])


def _are_equal(one: ArrayLike, other: ArrayLike) -> bool:
    return not (is_traced(one) or is_traced(other)) and np.array_equal(one, other)
