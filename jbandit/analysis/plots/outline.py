"""The edge of a two-dimensional domain, for drawing."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.core import compiling
from jbandit.domains import Domain, Space

_POINTS, _FAR = 180, 4


def is_planar(space: Space) -> bool:
    return isinstance(space, Domain) and space.bounded and space.degrees == 2


def outline(domain: Domain) -> np.ndarray:
    """Points in order round the edge. They are projections of a far circle, so they include every corner."""
    with compiling.precision("float64"):
        return np.asarray(_projected_circle(domain))


@jax.jit
def _projected_circle(domain: Domain) -> Array:
    def edge(angle: Array) -> Array:
        direction = domain.embed(jnp.array([jnp.cos(angle), jnp.sin(angle)]))
        return domain.project(domain.center + _FAR * domain.outer_radius * direction)

    return jax.vmap(edge)(jnp.linspace(0, 2 * jnp.pi, _POINTS + 1))
