"""The generalised likelihood ratio test for a change in the mean of losses from 0 to 1.

For m samples with mean μ, the statistic is the largest s·kl(μ_{1..s}, μ) + (m − s)·kl(μ_{s+1..m}, μ) over the splits s.
It is convex in the point (s, sum of the first s), so the largest is at a corner of the convex hull of these points
(Romano, Eckley, Fearnhead and Rigaill 2023). Each side of the hull has about ln m corners, and only those are kept.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.choice import once, pick


class Hull(NamedTuple):
    """The corners of the lower and upper side, as [side, corner], in order. Empty places come last, and hold 0."""

    splits: Array
    sums: Array

    @classmethod
    def empty(cls, corners: int) -> "Hull":
        return cls(jnp.zeros((2, corners)), jnp.zeros((2, corners)))

    def extended(self, count: Array, total: Array) -> "Hull":
        """With the point of one more sample, and without the corners that it hides."""
        before = jax.tree.map(lambda each: jnp.pad(each[:, :-1], ((0, 0), (1, 0))), self)
        rise, run = total - before.sums, count - before.splits
        above = (self.sums - before.sums) * run - rise * (self.splits - before.splits)
        place, corners = _places(self), self.splits.shape[1]
        stays = (self.splits > 0) & (self.splits < count) & (above * jnp.array([[-1], [1]]) > 0)
        end = once(jnp.min(jnp.where(stays, corners - 1, place), axis=1, keepdims=True))

        def with_point(old: Array, new: Array) -> Array:
            return jnp.where(place < end, old, jnp.where(place == end, new, 0))

        hull = Hull(with_point(self.splits, count), with_point(self.sums, total))
        # A loop, so that the work is skipped unless some run needs it.
        return lax.while_loop(lambda hull: jnp.any(hull.splits[:, -1] > 0), _thinned, hull)

    def statistic(self, count: Array, total: Array) -> Array:
        mean = total / count

        def divergence(n: Array, ones: Array) -> Array:
            return _relative_entropy(ones, n * mean) + _relative_entropy(n - ones, n * (1 - mean))

        return jnp.max(divergence(self.splits, self.sums) + divergence(count - self.splits, total - self.sums))


def tested(
    hulls: Hull, counts: Array, totals: Array, arm: Array, threshold: Callable[[Array], Array]
) -> tuple[Hull, Array]:
    """An arm's hull with its latest sample, and whether its statistic reaches the threshold for its count."""
    count, total = once(pick(counts, arm)), once(pick(totals, arm))
    hull = jax.tree.map(lambda each: once(each[arm]), hulls).extended(count, total)
    return hull, once(hull.statistic(count, total) - threshold(count)) >= 0


def corners_for(horizon: int) -> int:
    """Room that i.i.d. samples outgrow only rarely."""
    return 4 * math.ceil(math.log(horizon + 1) / 2)


def _thinned(hull: Hull) -> Hull:
    """A full side loses the corner that spans the least area with its neighbours, which can only delay an alarm."""
    run, rise = (jnp.diff(each, axis=1, prepend=0) for each in hull)
    flattest = jnp.argmin(jnp.abs(run[:, :-1] * rise[:, 1:] - rise[:, :-1] * run[:, 1:]), axis=1, keepdims=True)
    moves = (hull.splits[:, -1:] > 0) & (_places(hull) >= flattest)
    return jax.tree.map(lambda each: jnp.where(moves, jnp.pad(each[:, 1:], ((0, 0), (0, 1))), each), hull)


def _places(hull: Hull) -> Array:
    return jnp.arange(hull.splits.shape[1], dtype=jnp.int32)[None]


def _relative_entropy(seen: Array, expected: Array) -> Array:
    counts = (seen > 0) & (expected > 0)
    return jnp.where(counts, seen * jnp.log(jnp.where(counts, seen / expected, 1)), 0)
