"""Small-matrix algebra. Under `vmap`, unrolled arithmetic beats a LAPACK call for every run."""

import functools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import solve_triangular

from jbandit.core.choice import once, pick_exactly

LARGEST_UNROLLED = 8
_PANELS = 3


def dot(a: Array, b: Array) -> Array:
    """a·b as a sum, which XLA fuses with its neighbours."""
    return jnp.sum(a * b)


def with_row(table: Array, place: Array | int, row: Array) -> Array:
    """`table.at[place].set(row)`, for a row that was worked out from the table itself."""
    return table.at[place].set(once(row))


def scaled_less_outer(matrix: Array, factors: Array, column: Array, row: Array) -> Array:
    """factors[0]·matrix − factors[1]·column·rowᵀ."""
    factors = once(factors)
    return factors[0] * matrix - once(factors[1] * column)[:, None] * row[None]


def norm(x: Array) -> Array:
    return jnp.sqrt(dot(x, x))


def safe_norm(x: Array) -> Array:
    """‖x‖, with a derivative of 0 and not NaN at 0."""
    return jnp.sqrt(jnp.maximum(dot(x, x), jnp.finfo(jnp.result_type(float)).tiny))


def unit(x: Array) -> Array:
    """x/‖x‖, and 0 at 0."""
    return x * lax.rsqrt(jnp.maximum(dot(x, x), jnp.finfo(jnp.result_type(float)).tiny))


def machine_epsilon() -> float:
    """The machine epsilon of the precision in use."""
    return float(jnp.finfo(jnp.result_type(float)).eps)


def orthogonal_to(direction: Array, u: Array) -> Array:
    """Map u in n − 1 dimensions isometrically into the plane normal to a positive unit vector."""
    padded = jnp.pad(u, (0, 1))
    mirror = direction + (jnp.arange(direction.shape[0]) == u.shape[0])
    return padded - mirror * (dot(direction, padded) / (1 + direction[-1]))


def cholesky_by_columns(matrices: Array) -> Array:
    """`lax.linalg.cholesky` as a loop, which vectorises across runs. A factor that fails is all NaN."""
    size, matrix = matrices.shape[-1], jnp.moveaxis(matrices, (-2, -1), (0, 1))  # under `vmap` a write would be a copy
    index = np.arange(size).reshape(-1, *[1] * (matrix.ndim - 2))

    def with_column(first: int, stop: int, j: Array, lower: Array) -> Array:
        known = lax.dynamic_index_in_dim(lower[:, :stop], j, allow_negative_indices=False)
        own = lax.dynamic_index_in_dim(matrix[first:], j, 1, False, allow_negative_indices=False)
        rest = once(own - jnp.sum(lower[first:, :stop] * known, axis=1))
        column = jnp.where(index[first:] >= j, rest * once(lax.rsqrt(_entry(rest, j - first)))[None], 0)
        place: list[int | Array] = [first, j, *[0] * (matrix.ndim - 2)]
        return lax.dynamic_update_slice(lower, column[:, None], place, allow_negative_indices=False)

    lower, width = jnp.zeros_like(matrix), max(-(-size // _PANELS), LARGEST_UNROLLED)
    for first in range(0, size, width):  # each panel reads only the part of L that it needs
        stop = min(first + width, size)
        lower = lax.fori_loop(first, stop, functools.partial(with_column, first, stop), lower)
    # NaN in any column reaches the last.
    failed = jnp.isnan(lower[-1:, -1:]) & (index[:, None] >= index[None])
    return jnp.moveaxis(jnp.where(failed, jnp.nan, lower), (0, 1), (-2, -1))


def lu_by_columns(matrix: Array) -> tuple[Array, Array, Array]:
    """`lax.linalg.lu` as a loop, which vectorises across runs: both factors, the pivots and the permutation."""
    index = jnp.arange(len(matrix), dtype=jnp.int32)

    def eliminated(j: Array, parts: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        factors, pivots, order = parts
        pivot = once(jnp.argmax(jnp.where(index >= j, jnp.abs(_entry(factors.T, j)), -1)).astype(jnp.int32))

        def swapped(rows: Array) -> Array:
            place = index.reshape(-1, *[1] * (rows.ndim - 1))
            return jnp.where(place == j, pick_exactly(rows, pivot), jnp.where(place == pivot, _entry(rows, j), rows))

        factors = once(swapped(factors))
        row, column, below = _entry(factors, j), _entry(factors.T, j), (index > j)[:, None]
        shares = once(column / jnp.where(_entry(row, j) == 0, 1, _entry(row, j)))[:, None]
        reduced = jnp.where(index == j, shares, jnp.where(index > j, factors - shares * row, factors))
        return jnp.where(below, reduced, factors), jnp.where(index == j, pivot, pivots), swapped(order)

    return lax.fori_loop(0, len(matrix), eliminated, (matrix, index, index))


def substituted(matrix: Array, b: Array, *, lower: bool, transposed: bool, unit_diagonal: bool) -> Array:
    """`solve_triangular` as a loop, which vectorises across runs."""
    size, forwards = len(b), lower != transposed

    def with_entry(step: Array, x: Array) -> Array:
        i = step if forwards else size - 1 - step
        row = lax.dynamic_index_in_dim(matrix, i, int(transposed), False, allow_negative_indices=False)
        solved = jnp.arange(size) < i if forwards else jnp.arange(size) > i
        rest = _entry(b, i) - jnp.sum(jnp.where(solved, row * x, 0))
        entry = rest if unit_diagonal else rest / _entry(row, i)
        return lax.dynamic_update_index_in_dim(x, entry, i, 0, allow_negative_indices=False)

    return lax.fori_loop(0, size, with_entry, jnp.zeros_like(b))


def _entry(vector: Array, index: Array) -> Array:
    return lax.dynamic_index_in_dim(vector, index, keepdims=False, allow_negative_indices=False)


class Cholesky(NamedTuple):
    """The lower-triangular L with LLᵀ = H. It holds NaN if H is not positive definite."""

    lower: Array

    @classmethod
    def of(cls, matrix: Array) -> "Cholesky":
        size = matrix.shape[0]
        if size > LARGEST_UNROLLED:
            return cls(lax.linalg.cholesky(matrix, symmetrize_input=False))
        columns: list[Array] = []
        for j in range(size):
            rest = matrix[j] - sum(column * column[j] for column in columns)
            columns.append(jnp.where(jnp.arange(size) >= j, rest * lax.rsqrt(rest[j]), 0))
        return cls(jnp.stack(columns, axis=1))

    def times(self, u: Array) -> Array:
        """Lu."""
        return jnp.sum(self.lower * u[None], axis=1)

    def forward(self, b: Array) -> Array:
        """L⁻¹b."""
        if b.shape[0] > LARGEST_UNROLLED:
            return solve_triangular(self.lower, b, lower=True)
        x: list[Array] = []
        for i in range(b.shape[0]):
            x.append((b[i] - sum(self.lower[i, k] * x[k] for k in range(i))) / self.lower[i, i])
        return jnp.stack(x)

    def backward(self, b: Array) -> Array:
        """L⁻ᵀb."""
        if b.shape[0] > LARGEST_UNROLLED:
            return solve_triangular(self.lower, b, lower=True, trans="T")
        x: dict[int, Array] = {}
        for i in reversed(range(b.shape[0])):
            x[i] = (b[i] - sum(self.lower[k, i] * x[k] for k in x)) / self.lower[i, i]
        return jnp.stack([x[i] for i in sorted(x)])

    def solve(self, b: Array) -> Array:
        """H⁻¹b."""
        return self.backward(self.forward(b))
