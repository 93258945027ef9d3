"""Elementwise primitives on single numbers, in what Mosaic GPU has, and with XLA's results for every value.

tests/accelerators compares the compiled form of each with XLA's, in every type that it is taken in.
"""

import functools
from collections.abc import Callable
from typing import Any, Protocol

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.compiler.elementary import erf_inv
from jbandit.compiler.exactness import HAS_OWN_LOG2


class Threads(Protocol):
    def spread(self, number: Any) -> Array:
        """The number with an entry for each thread."""

    def library(self, name: str, *numbers: Any) -> Array:
        """The primitive of this name, by the device's library of mathematics."""


TYPES = frozenset(map(np.dtype, ["bool", "int32", "uint32", "int64", "uint64", "float32", "float64"]))

_NATIVE = """abs add and atan2 bitcast_convert_type clz convert_element_type cos div eq erf exp ge gt le log lt max min
mul ne neg not or round rsqrt sin sqrt square sub tanh xor"""
_IN_LIBRARY = "acos acosh asin asinh atan atanh cbrt ceil erfc expm1 floor log1p tan"


def _integer_pow(x: Array, *, y: int) -> Array:
    if y < 0:
        return 1 / _integer_pow(x, y=-y)
    if y <= 1:
        return x if y else x.dtype.type(1)
    half = _integer_pow(x * x, y=y // 2)
    return half * x if y % 2 else half


# LLVM leaves these operations undefined at some values, and then drops the caller's own guard against those.
# A selection's first case is never a constant whole number, for which Mosaic would lose track of the sign.


def _shifted(shift: Callable[[Array, Array], Array], x: Array, bits: Array) -> Array:
    """A shift by the whole width or more is one by a bit less and then by 1."""
    most = jnp.full_like(bits, 8 * x.dtype.itemsize - 1)
    return jnp.where((bits < 0) | (bits > most), shift(shift(x, most), jnp.ones_like(bits)), shift(x, bits))


def _divisor(x: Array, y: Array) -> Array:
    overflows = (x == np.iinfo(x.dtype).min) & (y == -1) if x.dtype.kind == "i" else y == 0
    return lax.select((y != 0) & ~overflows, y, jnp.ones_like(y))


def _quotient(x: Array, y: Array) -> Array:
    return lax.div(x, _divisor(x, y)) | -(y == 0).astype(x.dtype)


def _remainder(x: Array, y: Array) -> Array:
    return lax.select(y == 0, x, lax.rem(x, _divisor(x, y)))


def _truncated(x: Array, dtype: np.dtype) -> Array:
    """Values beyond a type's ends give those ends, and NaN gives 0."""
    ends = np.iinfo(dtype)
    is_high = x >= float(ends.max + 1)
    whole = lax.select(is_high | (x != x), jnp.zeros_like(x), lax.max(x, x.dtype.type(ends.min))).astype(dtype)
    return whole | (-is_high.astype(dtype) & ends.max if ends.min else -is_high.astype(dtype))


def precedes(a: Array, b: Array) -> Array:
    return (a < b) | ((b != b) & (a == a))


_RESTATED: dict[str, Callable[..., Array]] = {
    "add_any": lax.add,
    "clamp": lambda low, x, high: lax.min(lax.max(x, low), high),
    "erf_inv": erf_inv,
    "is_finite": lambda x: abs(x) < np.inf,
    "le_to": lambda a, b: (a <= b) | (b != b),  # the order of sorting, in which NaN is last
    "lt_to": precedes,
    "logistic": lambda x: 1 / (1 + jnp.exp(-x)),
    "one_minus_square": lambda x: (1 + x) * (1 - x),
    "sign": lambda x: jnp.where(x > 0, 1, jnp.where(x < 0, -1, x)),
    "exp2": jnp.exp2 if HAS_OWN_LOG2 else lambda x: jnp.exp(x * np.log(2).item()),
    "log2": jnp.log2 if HAS_OWN_LOG2 else lambda x: jnp.log(x) * (1 / np.log(2)).item(),
}
_ON_WHOLE_NUMBERS: dict[str, Callable[..., Array]] = {
    "abs": lambda x: (x ^ (sign := x >> 8 * x.dtype.itemsize - 1)) - sign,
    "div": _quotient,
    "rem": _remainder,
    "sign": lax.sign,
    **{
        name: functools.partial(_shifted, getattr(lax, name))
        for name in ("shift_left", "shift_right_arithmetic", "shift_right_logical")
    },
}
_ON_FLAGS: dict[str, Callable[..., Array]] = {
    "eq": lambda a, b: ~(a ^ b),
    "ne": lax.bitwise_xor,
    "max": lax.bitwise_or,
    "min": lax.bitwise_and,
    "gt": lambda a, b: a & ~b,
    **dict.fromkeys(("lt", "lt_to"), lambda a, b: b & ~a),
    "ge": lambda a, b: a | ~b,
    **dict.fromkeys(("le", "le_to"), lambda a, b: b | ~a),
    "clamp": lambda low, x, high: (x | low) & high,
}
ELEMENTWISE = frozenset([*_NATIVE.split(), *_IN_LIBRARY.split(), *_RESTATED, *_ON_WHOLE_NUMBERS, "integer_pow", "pow"])


def restated(
    name: str, params: dict[str, Any], operands: tuple[Any, ...], threads: Threads
) -> Callable[..., Array] | None:
    """A function to use in place of the primitive, unless Mosaic's own will do."""
    kind, last = operands[0].dtype.kind, operands[-1]
    if name == "integer_pow":
        return functools.partial(_integer_pow, y=params["y"])
    if name == "convert_element_type" and params["new_dtype"].kind == "b":
        return lambda x: x != 0
    if name == "convert_element_type" and kind == "f" and params["new_dtype"].kind != "f":
        return functools.partial(_truncated, dtype=params["new_dtype"])
    if name == "bitcast_convert_type" and kind in "iu" and params["new_dtype"].kind in "iu":
        return lambda x: x.astype(params["new_dtype"])  # Mosaic's own keeps the old type's sign
    if kind == "b":
        return _ON_FLAGS.get(name)
    if kind != "f" and name in _ON_WHOLE_NUMBERS:
        is_safe = isinstance(last, np.integer) and last > 0 and (last < 32 or not name.startswith("shift"))
        return None if is_safe else _ON_WHOLE_NUMBERS[name]
    if name == "pow":
        return lambda x, y: threads.library(name, x, y.astype(x.dtype))
    return functools.partial(threads.library, name) if name in _IN_LIBRARY.split() else _RESTATED.get(name)
