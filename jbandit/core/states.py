"""The types of a state that a loop carries. A state may start as a plain 0, and no value is ever rounded to fit."""

import contextlib
import dataclasses
import numbers
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jbandit.core.module import Tree, is_traced
from jbandit.errors import InputError

T = TypeVar("T")


class Unshaped(NamedTuple):
    """Stands in a first state for a part whose shapes only a round can tell. That part then starts as zeros."""


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Fixed:
    value: object


def held(state: T) -> T:
    """A state that a loop can carry: its functions and words, such as a network holds, become part of its structure."""

    def hold(path: Tree, leaf: object) -> object:
        if callable(leaf) or isinstance(leaf, str):
            return _Fixed(leaf)
        if not (hasattr(leaf, "dtype") or isinstance(leaf, numbers.Number)):
            name = jax.tree_util.keystr(path)
            raise InputError(f"state{name} is a {type(leaf).__name__}. A state holds arrays, numbers and functions.")
        return leaf

    return jax.tree.map_with_path(hold, state)


def released(state: T) -> T:
    """A state as its own code wrote it."""
    return jax.tree.map(lambda leaf: leaf.value if _is_fixed(leaf) else leaf, state, is_leaf=_is_fixed)


def _is_fixed(part: object) -> bool:
    return isinstance(part, _Fixed)


def steady(advance: Callable[[T], T], first: T) -> T:
    """The first state, in types that hold it and all that `advance` makes of it in any number of turns."""
    state = first
    while True:
        state, before = widened(state, jax.eval_shape(advance, jax.tree.map(jnp.asarray, state))), state
        if is_steady(jax.tree.map(jnp.asarray, before), state):
            return state


def scan(step: Callable[[T, Tree], tuple[T, Tree]], first: T, inputs: Tree) -> tuple[T, Tree]:
    """`lax.scan` from a first state that need not have the types of the later ones."""

    def typed_step(state: T, row: Tree) -> tuple[T, Tree]:
        later, output = step(state, row)
        return typed_like(state, later), output

    example = jax.tree.map(lambda leaf: leaf[0], inputs)
    return jax.lax.scan(typed_step, steady(lambda state: step(state, example)[0], first), inputs)


def widened(state: T, later: Tree) -> T:
    """`state`, in types that also hold the leaves of `later`, which may be only their shapes."""
    state = _shaped(state, later)
    _require_same_shapes(state, later)
    return jax.tree.map(_widened, state, later)


def typed_like(state: Tree, new: T) -> T:
    """`new` in the types of a state that is `steady`."""
    return jax.tree.map(lambda old, leaf: _cast(leaf, old.dtype), state, new)


def is_steady(state: Tree, later: Tree) -> bool:
    """Whether they are alike in structure, shapes and types."""
    before, after = (
        jax.tree.flatten(jax.tree.map(lambda leaf: f"{leaf.shape}{leaf.dtype}", each)) for each in (state, later)
    )
    return before == after


def _require_same_shapes(first: Tree, later: Tree) -> None:
    before, after = jax.tree.map(lambda leaf: list(np.shape(leaf)), (first, later))
    if before != after:
        if type(before) is type(after) and isinstance(before, tuple) and len(before) == len(after):
            before, after = next(pair for pair in zip(before, after, strict=True) if pair[0] != pair[1])
        raise InputError(
            f"A state must keep its structure and shapes, but `init` gives {before} and a round gives {after}."
        )


def is_unshaped(part: Tree) -> bool:
    return isinstance(part, Unshaped)


def _shaped(state: T, later: Tree) -> T:
    def filled(part: Tree, like: Tree) -> Tree:
        return jax.tree.map(jnp.zeros_like, like) if is_unshaped(part) else part

    is_open = any(map(is_unshaped, jax.tree.leaves(state, is_unshaped)))
    with contextlib.suppress(ValueError):  # they differ in another way, which the caller reports
        return jax.tree.map(filled, state, later, is_leaf=is_unshaped) if is_open else state
    return state


def _widened(leaf: Tree, later: Tree) -> jax.Array:
    own, new = jnp.asarray(leaf), jax.typeof(later)
    if own.dtype == new.dtype:
        return own
    if new.dtype == bool and jnp.issubdtype(own.dtype, jnp.integer):  # `~` means something else for each
        if is_traced(leaf) or not np.isin(leaf, (0, 1)).all():
            raise InputError("A state starts as whole numbers, and a round makes flags of them. Start it as False.")
        return own.astype(bool)
    return own.astype(jnp.result_type(own, later))


def _cast(leaf: Tree, dtype: np.dtype) -> jax.Array:
    return leaf if getattr(leaf, "dtype", None) == dtype else jnp.asarray(leaf, dtype)
