"""Exact Beta draws from a round's declared normals and uniforms."""

import math

import jax.numpy as jnp
from jax import lax

from jbandit.core.choice import pick
from jbandit.core.module import Array
from jbandit.protocol import Round


def beta(first: Array, second: Array, normal: Array, uniform: Array, round: Round) -> Array:
    """Beta(first, second) draws, for K pairs of shapes of 1 or more, from 2K normals and 2K uniforms."""
    ours, theirs = gamma(jnp.concatenate([first, second]), normal, uniform, round).reshape(2, -1)
    return ours / (ours + theirs)


def gamma(shapes: Array, normal: Array, uniform: Array, round: Round) -> Array:
    """Gamma draws by the rejection method of Marsaglia and Tsang (2000), for shapes of 1 or more.

    At least 95% of first tries are accepted. The others are tried again one at a time, with draws on demand.
    """
    position = jnp.arange(len(shapes), dtype=jnp.int32)

    def retry(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        tries, draws = carry
        rejected = jnp.argmin(draws).astype(jnp.int32)
        normal = math.sqrt(2) * lax.erf_inv(2 * round.uniform_at(2 * tries) - 1)
        again = _try(pick(shapes, rejected), normal, round.uniform_at(2 * tries + 1))
        return tries + 1, jnp.where(position == rejected, again, draws)

    return lax.while_loop(lambda carry: jnp.min(carry[1]) < 0, retry, (0, _try(shapes, normal, uniform)))[1]


def _try(shape: Array, normal: Array, uniform: Array) -> Array:
    """A Gamma draw, or −1 if it is rejected. NaN passes through, so that the retries end."""
    d = shape - 1 / 3
    step = normal * lax.rsqrt(9 * d)
    # d·(1 − v + ln v) + normal²/2 for v = (1 + step)³, arranged so that a large d loses no digits.
    log_ratio = 3 * d * (jnp.log1p(step) - step * (1 - step * (1 / 2 - step / 3)))
    return jnp.where((step <= -1) | (jnp.log(uniform) >= log_ratio), -1, d * (1 + step) ** 3)
