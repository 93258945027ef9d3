"""Solvers for the convex quadratic programs behind projections.

All keep fixed shapes. An exact one that runs out of steps returns NaN, which fails its run.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jbandit.core.module import Values
from jbandit.solvers.linalg import Cholesky, dot, machine_epsilon, norm

_MOST_SECULAR_STEPS = 100
_MOST_ATOMS = 96


class _Secular(NamedTuple):
    steps: int
    multiplier: Array
    y: Array
    curvature: Array


def within_unit_ball(solve: Callable[[Array], tuple[Array, Array]]) -> Array:
    """Minimise a strictly convex quadratic ½yᵀHy − b·y over ‖y‖ ≤ 1.

    `solve(λ)` returns y = (H + λI)⁻¹b and yᵀ(H + λI)⁻¹y. Newton's method on 1/‖y(λ)‖ = 1 rises
    monotonically from λ = 0 (Moré and Sorensen 1983).
    """

    def outside(state: _Secular) -> Array:
        steps, multiplier, y, curvature = state
        excess = norm(y) - 1
        moves = excess * dot(y, y) > 4 * machine_epsilon() * multiplier * curvature
        return (excess > 4 * machine_epsilon()) & moves & (steps < _MOST_SECULAR_STEPS)

    def tighten(state: _Secular) -> _Secular:
        steps, multiplier, y, curvature = state
        multiplier += (norm(y) - 1) * dot(y, y) / curvature
        return _Secular(steps + 1, multiplier, *solve(multiplier))

    zero = jnp.zeros(())
    y = lax.while_loop(outside, tighten, _Secular(0, zero, *solve(zero))).y
    return jnp.where(norm(y) < 1 + machine_epsilon() ** 0.5, y / jnp.maximum(norm(y), 1), jnp.nan)


def quadratic_on_unit_ball(matrix: Array, target: Array) -> Array:
    """argmin ½yᵀ(matrix)y − target·y over ‖y‖ ≤ 1."""

    def solve(multiplier: Array) -> tuple[Array, Array]:
        factor = Cholesky.of(matrix + multiplier * jnp.eye(target.shape[0]))
        y = factor.solve(target)
        return y, jnp.sum(factor.forward(y) ** 2)

    return within_unit_ball(solve)


class _ActiveSet(NamedTuple):
    x: Array
    normals: Array  # a row for each active face, zero where the slot is free
    multipliers: Array
    entering: Array  # the normal of the violated face being added
    violation: Array
    entering_multiplier: Array
    steps: int


def project_on_polytope(z: Array, normals: Values, offsets: Values) -> Array:
    """The point of {x: normals @ x ≤ offsets} nearest to z, for unit normals.

    Goldfarb and Idnani's dual method: add the most violated face, dropping those whose multiplier reaches 0.
    """
    faces, dim = normals.shape
    tolerance = 16 * machine_epsilon() * (norm(z) + jnp.min(jnp.abs(offsets)))
    slots = jnp.arange(dim)

    def most_violated(x: Array) -> tuple[Array, Array]:
        violations = normals @ x - offsets
        return jnp.asarray(normals)[jnp.argmax(violations)], jnp.max(violations)

    def step(s: _ActiveSet) -> _ActiveSet:
        free = jnp.all(s.normals == 0, axis=1)
        gram = Cholesky.of(s.normals @ s.normals.T + jnp.diag(free.astype(z.dtype)))
        weights = gram.solve(s.normals @ s.entering)
        weights += gram.solve(s.normals @ (s.entering - weights @ s.normals))  # refine for sharp corners
        direction = s.entering - weights @ s.normals
        independent = jnp.any(free) & (norm(direction) > 64 * machine_epsilon() * (1 + norm(weights)))
        to_face = jnp.where(independent, s.violation / dot(direction, direction), jnp.inf)
        to_drop = jnp.where(weights > 64 * machine_epsilon(), s.multipliers / weights, jnp.inf)
        length = jnp.minimum(to_face, jnp.min(to_drop))
        # A face that can be neither reached nor traded for another is violated by rounding alone.
        stuck, adds = jnp.isinf(length), to_face <= jnp.min(to_drop)
        x = s.x - jnp.where(independent, length, 0) * direction
        slot = slots == jnp.where(adds, jnp.argmax(free), jnp.argmin(to_drop))
        gained = s.entering_multiplier + length
        entering, violation = most_violated(x)
        violation = jnp.where(adds, violation, s.violation + dot(s.entering, x - s.x))
        return _ActiveSet(
            x=x,
            normals=jnp.where(slot[:, None], jnp.where(adds, s.entering, 0)[None], s.normals),
            multipliers=jnp.where(slot, jnp.where(adds, gained, 0), s.multipliers - length * weights),
            entering=jnp.where(adds, entering, s.entering),
            violation=jnp.where(stuck, 0, violation),
            entering_multiplier=jnp.where(adds, 0, gained),
            steps=s.steps + 1,
        )

    def unfinished(s: _ActiveSet) -> Array:
        return (s.violation > tolerance) & (s.steps < 10 * (faces + dim))

    start = _ActiveSet(z, jnp.zeros((dim, dim)), jnp.zeros(dim), *most_violated(z), jnp.zeros(()), 0)
    end = lax.while_loop(unfinished, step, start)
    return jnp.where(end.violation <= tolerance, end.x, jnp.nan)


class _Bounded(NamedTuple):
    x: Array
    side: Array  # −1 at a lower bound, +1 at an upper one, and 0 where free
    done: Array
    steps: int


def quadratic_within_bounds(
    matrix: Array, gradient: Array, start: Array, low: Values | float, high: Values | float, *, keep_sum: bool
) -> Array:
    """argmin g·(x − start) + ½(x − start)ᵀH(x − start) over low ≤ x ≤ high, optionally keeping Σx.

    A primal active-set method. It begins with the bounds that `start` lies on, so a warm start takes a step
    or two.
    """
    dim = start.shape[0]
    index = jnp.arange(dim)
    tolerance = 64 * machine_epsilon() * (jnp.abs(gradient) + jnp.abs(matrix) @ jnp.broadcast_to(high - low, (dim,)))
    high = jnp.inf if keep_sum else high  # the sum and the lower bounds imply it

    def step(state: _Bounded) -> _Bounded:
        x, side, _, steps = state
        free = (side == 0).astype(x.dtype)
        factor = Cholesky.of(matrix * jnp.outer(free, free) + jnp.diag(1 - free))
        slope = gradient + matrix @ (x - start)
        if keep_sum:
            spread = factor.solve(free)
            slope -= dot(spread, slope) / jnp.sum(spread)
        move = -factor.solve(slope * free)
        if keep_sum:
            move -= spread * (jnp.sum(move) / jnp.sum(spread))  # what rounding left of Σ move
            move = jnp.where(jnp.sum(free) > 1, move, 0)
        room = jnp.where(move == 0, jnp.inf, (jnp.where(move > 0, high, low) - x) / move)
        blocked = jnp.min(room) < 1
        pull = side * (slope + matrix @ move) - tolerance
        releases = ~blocked & (jnp.max(pull) > 0)
        side = jnp.where(blocked & (index == jnp.argmin(room)), jnp.sign(move), side)
        x = jnp.clip(x + jnp.minimum(jnp.min(room), 1) * move, low, high)
        x = jnp.where(side == 0, x, jnp.where(side > 0, high, low))
        side = jnp.where(releases & (index == jnp.argmax(pull)), 0, side)
        return _Bounded(x, side, ~blocked & ~releases, steps + 1)

    side = jnp.where(start <= low, -1, start >= high).astype(start.dtype)
    end = lax.while_loop(lambda s: ~s.done & (s.steps < 20 * dim), step, _Bounded(start, side, jnp.array(False), 0))
    return jnp.where(end.done, end.x, jnp.nan)


class _Hull(NamedTuple):
    atoms: Array  # rows, less the start
    weights: Array
    gap: Array
    steps: int


def quadratic_by_atoms(
    matrix: Array, gradient: Array, start: Array, minimize_linear: Callable[[Array], Array]
) -> Array:
    """The same minimiser over a set that has only a linear oracle, by fully corrective Frank–Wolfe steps."""
    count = min(len(start) + 2, _MOST_ATOMS)

    def step(hull: _Hull) -> _Hull:
        atoms, weights, _, steps = hull
        move = weights @ atoms
        slope = gradient + matrix @ move
        new = minimize_linear(slope) - start
        # The lightest atom makes room for the new one, by merging with the next.
        spare, other = jnp.argsort(weights)[:2]
        both = weights[spare] + weights[other]
        merged = atoms[other] + jnp.where(both > 0, weights[spare] / both, 0) * (atoms[spare] - atoms[other])
        atoms, weights = atoms.at[other].set(merged).at[spare].set(new), weights.at[other].set(both).at[spare].set(0)
        spokes = atoms - move[None]
        curvature = spokes @ matrix @ spokes.T
        ridge = 16 * machine_epsilon() * jnp.trace(curvature) * jnp.eye(count)
        found = quadratic_within_bounds(curvature + ridge, spokes @ slope, weights, 0.0, 1.0, keep_sum=True)
        gap = jnp.where(jnp.isnan(found[0]), 0, dot(slope, move - new))
        return _Hull(atoms, jnp.where(gap > 0, found / found.sum(), weights), gap, steps + 1)

    first = step(_Hull(jnp.zeros((count, len(start))), jnp.eye(count)[0], jnp.zeros(()), 0))
    end = lax.while_loop(lambda hull: (hull.gap > 1e-9 * first.gap) & (hull.steps < 8 * count), step, first)
    return start + end.weights @ end.atoms
