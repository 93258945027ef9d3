"""`jax.random.gamma` over many runs, with JAX's own values. Beta, Dirichlet, χ² and t draws are made from it.

Its rejection loops accept about 95% of first tries or more. Side by side, all draws would repeat until the last was
accepted. So each is tried once, and only those that were rejected are gathered and drawn in full.
"""

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import JaxprEqn

from jbandit.compiler.lane_rules import Laned, full
from jbandit.core import jaxprs, machine
from jbandit.core.choice import once

_WORD = 32
_RETRIED_SHARE, _VECTOR = 1 / 64, 16  # a batch of retries is this share of the draws, in whole vectors


def gamma(over_lanes: Callable[..., Any], equation: JaxprEqn, inputs: list[Laned], lanes: int) -> Array | None:
    """A lane rule, in which each draw of each run becomes a lane of its own."""
    one_draw = vars(inspect.getmodule(jax.random.gamma)).get("_gamma_one")
    keys, shapes = (full(each, lanes) for each in inputs)
    if not (one_draw and shapes.size and jaxprs.is_threefry(keys) and machine.on_cpu()):
        return None

    def own_keys(key: Array) -> Array:
        count = math.prod(shapes.shape[key.ndim : -1])
        return jax.random.key_data(jax.vmap(lambda own: jax.random.split(own, count))(key.ravel()).ravel()).T

    def draw(words: Array, shape: Array) -> Array:
        return one_draw(jax.random.wrap_key_data(words, impl="threefry2x32"), shape, equation.params["log_space"])

    words, flat = once(over_lanes(own_keys, keys).reshape(2, -1)), once(shapes.ravel())
    values, accepted = over_lanes(functools.partial(_first_try, draw), words, flat)
    retries = _VECTOR * math.ceil(_RETRIED_SHARE * len(flat) / _VECTOR)
    rejected, place_of = _places(once((~accepted).astype(jnp.uint32)))

    def retry(batch: Array, values: Array) -> Array:
        places = once(place_of(batch * retries + jnp.arange(retries, dtype=jnp.int32)))
        own = (once(each.take(places, axis=-1, mode="clip")) for each in (words, flat))
        return values.at[places].set(once(over_lanes(draw, *own)), mode="drop")

    return lax.fori_loop(jnp.int32(0), -(-rejected // retries), retry, values).reshape(shapes.shape)


def _first_try(function: Callable[..., Array], *args: Array) -> tuple[Array, Array]:
    """The function's value if each of its loops takes one turn, and whether they do."""
    verdicts = []

    def evaluate(jaxpr: jaxprs.Jaxpr, inputs: Sequence[Array]) -> list[Array]:
        return jaxprs.interpret(jaxpr, inputs, lambda value: value, apply)

    def apply(equation: JaxprEqn, operands: list[Array]) -> list[Array]:
        if (inner := jaxprs.called(equation)) is not None:
            return evaluate(inner, operands)
        if equation.primitive.name != "while":
            return jaxprs.bind(equation, *operands)
        params = equation.params
        condition_constants, body_constants, start = jaxprs.while_parts(params, operands)
        carry = evaluate(params["body_jaxpr"], body_constants + start)
        (starts,) = evaluate(params["cond_jaxpr"], condition_constants + start)
        (goes_on,) = evaluate(params["cond_jaxpr"], condition_constants + carry)
        verdicts.append(starts & ~goes_on)
        return carry

    (value,) = evaluate(jax.make_jaxpr(function)(*args), args)
    return value, functools.reduce(jnp.logical_and, verdicts, jnp.bool_(True))


def _places(flags: Array) -> tuple[Array, Callable[[Array], Array]]:
    """How many flags are set, and a function from ranks among those to their places, or else to past the end.

    `jnp.nonzero` would cost more than the draws, so the flags are counted a word at a time.
    """
    bits = np.arange(_WORD, dtype=np.uint32)[:, None]
    columns = jnp.pad(flags, (0, -len(flags) % _WORD)).reshape(_WORD, -1)
    words = once(jnp.sum(columns << bits, axis=0, dtype=jnp.uint32))
    ends = once(jnp.cumsum(lax.population_count(words).astype(jnp.int32), dtype=jnp.int32))

    def place_of(ranks: Array) -> Array:
        column = once(jnp.searchsorted(ends, ranks, "right", method="scan_unrolled"))
        word, end = (once(each.take(column, mode="clip")) for each in (words, ends))
        bit = jnp.sum(lax.population_count(word >> bits).astype(jnp.int32) >= end - ranks, axis=0, dtype=jnp.int32) - 1
        return jnp.where(ranks < ends[-1], bit * len(words) + column, len(flags))

    return ends[-1], place_of
