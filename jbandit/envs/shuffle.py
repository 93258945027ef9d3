"""Each run's order of a data set's rows, computed one place at a time so that no permutation is stored."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core import checks
from jbandit.core.module import is_built_in
from jbandit.protocol import Round

ORDER_DOC = '"shuffle" anew for each run, keep the "file" order, or "resample" i.i.d. for any horizon'
check_order = checks.choice("shuffle", "file", "resample")
_PASSES = 64
_LEAST_ROOM, _MOST_PADDED = 2**12, 2**20  # rows, and numbers
_GOLDEN = np.uint32(0x9E3779B9)


def first_key(order: str, round: Round) -> Array | None:
    """What a run must keep to know its order."""
    return jax.random.key_data(round.key) if order == "shuffle" else None


def padded(env: Any) -> Any:
    """A data set whose `features` and `labels` are filled up with repeats, and whose `rows` count the true ones."""
    count = len(env.labels)
    room = max(2 ** (count - 1).bit_length(), _LEAST_ROOM)
    if not is_built_in(type(env)) or room * env.features.shape[1] > _MOST_PADDED:
        return env
    places = np.arange(room) % count
    return env.evolve(features=env.features[places], labels=env.labels[places], rows=np.uint32(count))


def row_of(order: str, count: int | Array, key: Array, round: Round) -> Array:
    if order == "shuffle":
        return shuffled(round.t - 1, count, key)
    return any_row(count, round.key) if order == "resample" else round.t - 1


def shuffled(place: Array, count: int | Array, key: Array) -> Array:
    """The row at `place` in the permutation of `count` rows that two uint32 words pick.

    This is the swap-or-not shuffle (Hoang, Morris and Rogaway 2012). Each pass pairs every x with offset − x modulo
    `count`, and swaps each pair on a coin toss. So it is a permutation for every count, and tends to a uniform one.
    """
    size = _word(count)

    def swap(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        done, x = carry
        salt = _mix(_mix(key[0] + done * _GOLDEN) ^ key[1])
        offset = lax.rem(salt, size)
        partner = jnp.where(offset >= x, offset - x, offset + size - x)
        heads = _mix(_mix(salt ^ key[0]) + jnp.maximum(x, partner) * _GOLDEN) >> 31 == 1
        return done + 1, jnp.where(heads, partner, x)

    start = jnp.uint32(0), jnp.asarray(place, jnp.uint32)
    return lax.while_loop(lambda carry: carry[0] < _PASSES, swap, start)[1].astype(jnp.int32)


def any_row(count: int | Array, key: Array) -> Array:
    """A uniform row, from the 32 random bits of a key: a float32 uniform has too few for a large data set."""
    return lax.rem(jax.random.key_data(key)[0], _word(count)).astype(jnp.int32)


def _word(count: int | Array) -> Any:
    return np.uint32(count) if isinstance(count, int) else count


def _mix(word: Array) -> Array:
    """MurmurHash3's finaliser: each input bit flips each output bit half the time."""
    word = (word ^ word >> 16) * np.uint32(0x85EBCA6B)
    word = (word ^ word >> 13) * np.uint32(0xC2B2AE35)
    return word ^ word >> 16
