"""Powers, binary logarithms and quotients that are exact on a card wherever they are on a CPU.

There 3.0**1 and log2(8.0) are 2.9999999999999996, and 49/7 in float32 is 7.0000005. An epoch that ends at such a number
would never end. A *short* number is one whose last four bits are 0.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.core import jaxprs

R = TypeVar("R")

HAS_OWN_LOG2 = jax.__version_info__ >= (0, 12)  # before, it is a multiple of `log` on every device
_STEP, _REACH = 16, 3  # in units of the last place: between short numbers, and from one to what is taken for it
_BODIES = {"while": ("cond_jaxpr", "body_jaxpr"), "scan": ("jaxpr",), "cond": ("branches",)}


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, np.dtype(f"i{x.dtype.itemsize}"))


def _shortened(found: Array, may_be_exact: Array) -> Array:
    short = (_bits(found) + _STEP // 2) & -_STEP
    is_near = (abs(_bits(found) - short) <= _REACH) & (abs(found) < np.finfo(found.dtype).max / 2)
    return jnp.where(may_be_exact & is_near, lax.bitcast_convert_type(short, found.dtype), found)


def _power(x: Array, y: Array) -> Array:
    y = y.astype(x.dtype)
    return _shortened(lax.pow(x, y), (_bits(x) & _STEP - 1 == 0) & (jnp.round(2 * y) == 2 * y))


def _quotient(x: Array, y: Array) -> Array:
    return _shortened(x / y, (_bits(x) | _bits(y)) & _STEP - 1 == 0)


def _log2(x: Array) -> Array:
    return jnp.where(_bits(x) & 2 ** np.finfo(x.dtype).nmant - 1 == 0, jnp.round(found := jnp.log2(x)), found)


def made_exact(function: Callable[..., R], *, quotients: bool = True) -> Callable[..., R]:
    forms = {"pow": _power} | ({"log2": _log2} if HAS_OWN_LOG2 else {})
    typed: dict[tuple[str, str], Callable[..., Array]] = {("div", "float32"): _quotient} if quotients else {}
    typed |= {(name, dtype): form for name, form in forms.items() for dtype in ("float32", "float64")}  # type: ignore[misc]

    def form_of(equation: Any) -> Callable[..., Array] | None:
        name = equation.primitive.name
        return typed.get((name, equation.outvars[0].aval.dtype.name)) if name in (*forms, "div") else None

    def evaluate(jaxpr: jaxprs.Jaxpr, *inputs: Array) -> list[Array]:
        return jaxprs.interpret(jaxpr, inputs, lambda value: value, apply)

    def again(body: Any) -> Any:
        return jax.make_jaxpr(functools.partial(evaluate, body))(*jaxprs.input_types(body))

    def apply(equation: Any, operands: list[Array]) -> list[Array]:
        if form := form_of(equation):
            return [form(*map(jnp.asarray, operands))]
        if any(map(form_of, jaxprs.within(equation))) and not jaxprs.is_hint(equation):
            if (inner := jaxprs.called(equation)) is not None:
                return evaluate(inner, *operands)
            bodies = {key: equation.params[key] for key in _BODIES.get(equation.primitive.name, ())}
            equation = equation.replace(params=equation.params | jax.tree.map(again, bodies))
        return jaxprs.bind(equation, *operands)

    def call(*args: Any) -> R:
        jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
        with contextlib.suppress(*jaxprs.UNREADABLE):
            return jax.tree.unflatten(jax.tree.structure(shapes), evaluate(jaxpr, *jax.tree.leaves(args)))
        return function(*args)

    return call
