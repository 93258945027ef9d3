"""The normalising step of mirror descent with a Tsallis or logarithmic regulariser."""

import jax.numpy as jnp
from jax import lax

from jbandit.core.module import Array
from jbandit.geometry.linalg import machine_epsilon

_MOST_STEPS = 50


def inverse_powers(gaps: Array, power: int) -> Array:
    """The distribution (gaps + y)^−power, for gaps whose least is 0.

    Newton's method solves (Σp)^(−1/power) = 1 for y. That function is concave and nearly linear, so from y = 1 the
    steps rise to the root, in a handful of them.
    """

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        steps, y, _ = carry
        inverse = 1 / (gaps + y)
        total = jnp.sum(inverse**power)
        rise = total * (total ** (1 / power) - 1) / jnp.sum(inverse ** (power + 1))
        return steps + 1, y + rise, rise

    def unfinished(carry: tuple[Array, Array, Array]) -> Array:
        steps, y, rise = carry
        return (rise > machine_epsilon() ** 0.5 * y) & (steps < _MOST_STEPS)  # the next step would be about its square

    one = jnp.ones((), gaps.dtype)
    return (1 / (gaps + lax.while_loop(unfinished, step, (0, one, one))[1])) ** power
