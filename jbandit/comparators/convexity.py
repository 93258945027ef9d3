"""A probe for losses that are not convex, on which no solver's certificate means anything."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jbandit.core.module import Tree
from jbandit.domains import Domain
from jbandit.losses import Loss
from jbandit.solvers.linalg import machine_epsilon
from jbandit.solvers.minimize import LARGEST_GAP

_LINES, _POINTS_ON_A_LINE = 8, 5


def values_on_lines(family: Loss, domain: Domain, best: Array) -> Callable[[Tree], Array]:
    """A function of the scene: its losses at even steps along a few lines from `best` to the boundary."""
    lines, coordinates = jnp.arange(1.0, _LINES + 1), jnp.arange(2.0, domain.degrees + 2)
    directions = jnp.sin(7 * jnp.outer(lines, coordinates**0.5))
    ends = jax.lax.map(lambda u: domain.minimize_linear(domain.embed(u)), directions)
    points = best[None, None] + jnp.linspace(0, 0.999, _POINTS_ON_A_LINE)[:, None, None] * (ends - best[None])[None]
    return lambda scene: jax.vmap(jax.vmap(lambda x: family.value(scene, x)))(points)


def concavity(values: Array) -> Array:
    """How far such values, or their sums, rise above a chord beyond rounding. It is 0 for a convex loss."""
    rounding = max(1e-5 * LARGEST_GAP, 64 * machine_epsilon()) * jnp.nanmax(jnp.abs(values))
    allowed = LARGEST_GAP * (jnp.nanmax(values) - jnp.nanmin(values)) + rounding
    return jnp.fmax(jnp.nanmax(-jnp.diff(values, 2, axis=0)) - allowed, 0)
