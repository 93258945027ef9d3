"""Elementwise primitives on single numbers, in the few operations that Mosaic GPU has, and with XLA's results."""

import functools
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.compiler.elementary import erf_inv, log1p

NATIVE = frozenset(
    [
        "abs",
        "add",
        "and",
        "atan2",
        "bitcast_convert_type",
        "clz",
        "convert_element_type",
        "cos",
        "div",
        "eq",
        "erf",
        "exp",
        "exp2",
        "ge",
        "gt",
        "le",
        "log",
        "lt",
        "max",
        "min",
        "mul",
        "ne",
        "neg",
        "not",
        "or",
        "rem",
        "round",
        "rsqrt",
        "shift_left",
        "shift_right_arithmetic",
        "shift_right_logical",
        "sin",
        "sqrt",
        "square",
        "sub",
        "tanh",
        "xor",
    ]
)


def _integer_pow(x: Array, *, y: int) -> Array:
    if y < 0:
        return 1 / _integer_pow(x, y=-y)
    if y <= 1:
        return x if y else x.dtype.type(1)
    half = _integer_pow(x * x, y=y // 2)
    return half * x if y % 2 else half


def _floor(x: Array) -> Array:
    nearest = lax.round(x, lax.RoundingMethod.TO_NEAREST_EVEN)
    return jnp.where(nearest > x, nearest - 1, nearest)


def _pow(x: Array, y: Array) -> Array:
    y = y.astype(x.dtype)
    size = jnp.where((y == 0) | (abs(x) == 1), 1, jnp.exp(y * jnp.log(abs(x))))
    signed = jnp.where(_floor(y) != y, np.nan, jnp.where(2 * _floor(y / 2) == y, size, -size))
    return jnp.where(x < 0, signed, size)


def _shift(shift: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    """A shift by the whole width or more, which the hardware leaves undefined, is one by a bit less and then by 1."""

    def shifted(x: Array, bits: Array) -> Array:
        most = jnp.full_like(bits, 8 * x.dtype.itemsize - 1)
        return jnp.where((bits < 0) | (bits > most), shift(shift(x, most), jnp.ones_like(bits)), shift(x, bits))

    return shifted


def precedes(a: Array, b: Array) -> Array:
    return (a < b) | ((b != b) & (a == a))


_RESTATED: dict[str, Callable[..., Array]] = {
    "add_any": lax.add,
    "ceil": lambda x: -_floor(-x),
    "clamp": lambda low, x, high: lax.min(lax.max(x, low), high),
    "erf_inv": erf_inv,
    "expm1": lambda x: jnp.tanh(x / 2) * (jnp.exp(x) + 1),
    "floor": _floor,
    "is_finite": lambda x: abs(x) < np.inf,
    "le_to": lambda a, b: (a <= b) | (b != b),  # the order of sorting, in which NaN is last
    "lt_to": precedes,
    "log1p": log1p,
    "log2": lambda x: jnp.log(x) * (1 / np.log(2)).item(),
    "logistic": lambda x: 1 / (1 + jnp.exp(-x)),
    "one_minus_square": lambda x: (1 + x) * (1 - x),
    "pow": _pow,
    "sign": lambda x: jnp.where(x > 0, 1, jnp.where(x < 0, -1, x)),
    "tan": lambda x: jnp.sin(x) / jnp.cos(x),
}
_ON_FLAGS: dict[str, Callable[..., Array]] = {
    "eq": lambda a, b: ~(a ^ b),
    "ne": lax.bitwise_xor,
    "max": lax.bitwise_or,
    "min": lax.bitwise_and,
    "gt": lambda a, b: a & ~b,
    "lt": lambda a, b: b & ~a,
    "ge": lambda a, b: a | ~b,
    "le": lambda a, b: b | ~a,
}
ELEMENTWISE = NATIVE | _RESTATED.keys() | {"integer_pow"}


def restated(name: str, params: dict[str, Any], operands: tuple[Any, ...]) -> Callable[..., Array] | None:
    """A function to use in place of the primitive, unless Mosaic's own will do.

    None selects a constant whole number by a vector of flags, for which Mosaic would lose track of the sign.
    """
    is_flag = operands[0].dtype == bool
    if name == "integer_pow":
        return functools.partial(_integer_pow, y=params["y"])
    if name == "convert_element_type" and params["new_dtype"].kind == "b":
        return lambda x: x != 0
    if name == "sign" and operands[0].dtype.kind != "f":
        return None
    if name.startswith("shift") and not (isinstance(operands[1], np.integer) and 0 <= operands[1] < 32):
        return _shift(getattr(lax, name))
    return _ON_FLAGS.get(name) if is_flag else _RESTATED.get(name)
