"""Powers and binary logarithms that are exact on a card wherever they are on a CPU.

By CUDA's own functions 3.0**1 and log2(8.0) are 2.9999999999999996, so an epoch that ends there would never end.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core import jaxprs

R = TypeVar("R")

_STEP, _REACH = 16, 3  # in units of the last place: between short numbers, and from one to what is taken for it


def exact_power(x: Array, y: Array, power: Callable[[Array, Array], Array] = lax.pow) -> Array:
    """Where x is short and y is whole or a half, a result next to a short number is taken to be that number."""
    y = y.astype(x.dtype)
    found, whole = power(x, y), np.dtype(f"i{x.dtype.itemsize}")
    bits = lax.bitcast_convert_type(found, whole)
    short = (bits + _STEP // 2) & -_STEP
    may_be_exact = (lax.bitcast_convert_type(x, whole) & _STEP - 1 == 0) & (jnp.round(2 * y) == 2 * y)
    is_near = (bits - short <= _REACH) & (short - bits <= _REACH) & (abs(found) < np.finfo(x.dtype).max / 2)
    return jnp.where(may_be_exact & is_near, lax.bitcast_convert_type(short, x.dtype), found)


def exact_log2(x: Array) -> Array:
    fraction = lax.bitcast_convert_type(x, np.dtype(f"i{x.dtype.itemsize}")) & 2 ** np.finfo(x.dtype).nmant - 1
    return jnp.where(fraction == 0, jnp.round(found := jnp.log2(x)), found)


HAS_OWN_LOG2 = jax.__version_info__ >= (0, 12)  # before, it is a multiple of `log` on every device
_EXACT: dict[str, Callable[..., Array]] = {"pow": exact_power} | ({"log2": exact_log2} if HAS_OWN_LOG2 else {})
_BODIES = {"while": ("cond_jaxpr", "body_jaxpr"), "scan": ("jaxpr",), "cond": ("branches",)}


def with_exact_powers(function: Callable[..., R]) -> Callable[..., R]:
    def call(*args: Any) -> R:
        jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
        return jax.tree.unflatten(jax.tree.structure(shapes), _evaluate(jaxpr, *jax.tree.leaves(args)))

    return call


def _evaluate(jaxpr: jaxprs.Jaxpr, *inputs: Array) -> list[Array]:
    def again(body: Any) -> Any:
        return jax.make_jaxpr(functools.partial(_evaluate, body))(*jaxprs.input_types(body))

    def apply(equation: Any, operands: list[Array]) -> list[Array]:
        name, params = equation.primitive.name, equation.params
        if name in _EXACT and equation.outvars[0].aval.dtype in (np.float32, np.float64):
            return [_EXACT[name](*map(jnp.asarray, operands))]
        if any(each.primitive.name in _EXACT for each in jaxprs.within(equation)):
            if (inner := jaxprs.called(equation)) is not None:
                return _evaluate(inner, *operands)
            bodies = {key: params[key] for key in _BODIES.get(name, ())}
            equation = equation.replace(params=params | jax.tree.map(again, bodies))
        return jaxprs.bind(equation, *operands)

    return jaxprs.interpret(jaxpr, inputs, lambda value: value, apply)
