"""How the loop gathers each round's readings."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jbandit.core.module import Array, Tree
from jbandit.engine.processes import Readings


class Tally(NamedTuple):
    """The readings so far. Sums are compensated (Kahan): the true value is `sums` − `errors`."""

    sums: Tree
    errors: Tree
    latest: Tree


class Carry(NamedTuple):
    """Everything that evolves. Leaves are [point, ..., run]."""

    state: Tree
    tally: Tally
    peaks: dict[str, Array]


Progress = tuple[Carry, Tally]  # the second is the log, with a leading axis of checkpoints


def first_carry(state: Tree, shapes: Readings) -> Carry:
    """The carry before round 1, for readings of these shapes. Flags are counted in whole numbers."""
    sums, latest, peaks = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
    sums = jax.tree.map(lambda leaf: leaf if _is_float(leaf) else leaf.astype(jnp.int32), sums)
    return Carry(state, Tally(sums, jax.tree.map(jnp.zeros_like, sums), latest), peaks)


def gathered(carry: Carry, state: Tree, readings: Readings) -> Carry:
    def corrected(term: Array, error: Array) -> Array:
        return term - error if _is_float(error) else jnp.asarray(term, error.dtype)

    def error_of(new: Array, old: Array, term: Array, error: Array) -> Array:
        return (new - old) - term if _is_float(error) else error

    sums, errors, _ = carry.tally
    terms = jax.tree.map(corrected, readings.sums, errors)
    totals = jax.tree.map(jnp.add, sums, terms)
    tally = Tally(totals, jax.tree.map(error_of, totals, sums, terms, errors), readings.latest)
    return Carry(state, tally, jax.tree.map(jnp.maximum, carry.peaks, readings.peaks))


def _is_float(leaf: Array) -> bool:
    return jnp.issubdtype(leaf.dtype, jnp.floating)
