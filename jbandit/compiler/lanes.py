"""`vmap` that keeps runs on the last axis of every intermediate value.

`jax.vmap(in_axes=-1)` moves the batch to the front whenever two shapes differ. XLA then vectorises over an axis
of five numbers, not hundreds of runs. This evaluates the function's jaxpr with rules that never move it.
A primitive with neither a rule nor a rewrite goes through `jax.vmap`, so any function gives `vmap`'s values.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import JaxprEqn

from jbandit.compiler.lane_gamma import gamma
from jbandit.compiler.lane_rewrites import REWRITES, product_in_stages
from jbandit.compiler.lane_rules import RULES, Laned, full
from jbandit.core import jaxprs, machine
from jbandit.core.choice import once
from jbandit.core.jaxprs import Jaxpr, bind

R = TypeVar("R")

_UNFORESEEN = (*jaxprs.UNREADABLE, IndexError, NotImplementedError, ValueError)


def over_lanes(function: Callable[..., R], *args: Any) -> R:
    """`jax.vmap(function, in_axes=-1, out_axes=-1)(*args)`."""
    leaves = jax.tree.leaves(args)
    lanes = leaves[0].shape[-1]
    one_lane = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[:-1], leaf.dtype), args)
    jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*one_lane)
    try:
        if lanes == 1:
            outputs = [Laned(each, False) for each in _alone(jaxpr, [leaf[..., 0] for leaf in leaves])]
        else:
            outputs = _evaluate(jaxpr, [Laned(leaf, True) for leaf in leaves], lanes)
    except _UNFORESEEN:
        return jax.vmap(function, -1, -1)(*args)
    return jax.tree.unflatten(jax.tree.structure(shapes), [full(output, lanes) for output in outputs])


def _alone(jaxpr: Jaxpr, inputs: Sequence[Array]) -> list[Array]:
    """A single run, whose own long axes are vectorised."""

    def apply(equation: JaxprEqn, operands: list[Array]) -> list[Array]:
        if (inner := jaxprs.called(equation)) is not None:
            return _alone(inner, operands)
        staged = equation.primitive.name == "dot_general" and product_in_stages(equation)
        return [staged(*operands)] if staged else bind(equation, *operands)

    return jaxprs.interpret(jaxpr, inputs, lambda value: value, apply)


def _evaluate(jaxpr: Jaxpr, inputs: Sequence[Laned], lanes: int) -> list[Laned]:
    def apply(equation: JaxprEqn, operands: list[Laned]) -> list[Laned]:
        return _apply(equation, operands, lanes)

    return jaxprs.interpret(jaxpr, inputs, lambda value: Laned(value, False), apply)


def _apply(equation: JaxprEqn, inputs: list[Laned], lanes: int) -> list[Laned]:
    name = equation.primitive.name
    if jaxprs.is_hint(equation) and not machine.on_cpu():
        return inputs
    if not any(each.varies for each in inputs):
        return [Laned(output, False) for output in bind(equation, *(each.value for each in inputs))]
    if (inner := jaxprs.called(equation)) is not None:
        return _evaluate(inner, inputs, lanes)
    if name == "while":
        return _while(equation.params, inputs, lanes)
    if name == "cond" and not inputs[0].varies:
        return _cond(equation.params["branches"], inputs, lanes)
    if name == "scan":
        return _scan(equation, inputs, lanes)
    rule = functools.partial(gamma, over_lanes) if name == "random_gamma" else RULES.get(name)
    output = rule(equation, inputs, lanes) if rule else None
    if output is not None:
        return [Laned(each, True) for each in (output if isinstance(output, list) else [output])]
    if name in REWRITES and (restated := REWRITES[name](equation, [each.varies for each in inputs])):
        return _evaluate(jax.make_jaxpr(restated)(*jaxprs.argument_types(equation)), inputs, lanes)
    axes = [-1 if each.varies else None for each in inputs]
    mapped = jax.vmap(lambda *values: bind(equation, *values), axes, -1)
    outputs = mapped(*(each.value for each in inputs))
    if name in ("gather", "dynamic_slice") and jnp.issubdtype(outputs[0].dtype, jnp.number):
        outputs = [once(outputs[0])]  # whatever is fused with a gather is computed one run at a time
    return [Laned(output, True) for output in outputs]


def _cond(branches: Sequence[Jaxpr], inputs: list[Laned], lanes: int) -> list[Laned]:
    def taking(branch: Jaxpr) -> Callable[[], list[Array]]:
        return lambda: [full(output, lanes) for output in _evaluate(branch, inputs[1:], lanes)]

    return [Laned(output, True) for output in lax.switch(inputs[0].value, list(map(taking, branches)))]


def _while(params: dict[str, Any], inputs: list[Laned], lanes: int) -> list[Laned]:
    """Loop while any run wants to. A run that has finished keeps its values.

    A loop that was itself under `vmap` has a verdict for each index of the carry's leading axes.
    """
    condition, body = params["cond_jaxpr"], params["body_jaxpr"]
    condition_constants, body_constants, start = jaxprs.while_parts(params, inputs)

    varies = _varying_carry(body, body_constants, start, [])
    (uneven,) = _dependence(condition, [each.varies for each in condition_constants] + varies)
    varies = [flag or uneven for flag in varies]

    def laned(values: list[Array]) -> list[Laned]:
        return list(map(Laned, values, varies))

    def with_verdict(values: list[Array]) -> tuple[list[Array], Array]:
        return values, _evaluate(condition, condition_constants + laned(values), lanes)[0].value

    def where(going: Array, new: Array, old: Array) -> Array:
        axes = [*range(going.ndim - 1), old.ndim - 1] if uneven else range(going.ndim)
        return lax.select(lax.broadcast_in_dim(going, old.shape, axes), new, old)

    def step(state: tuple[list[Array], Array]) -> tuple[list[Array], Array]:
        values, going = state
        new = _settled(_evaluate(body, body_constants + laned(values), lanes), varies, lanes)
        if going.ndim:
            new = [where(going, own, old) for own, old in zip(new, values, strict=True)]
        return with_verdict(new)

    return laned(lax.while_loop(lambda state: jnp.any(state[1]), step, with_verdict(_settled(start, varies, lanes)))[0])


def _scan(equation: JaxprEqn, inputs: list[Laned], lanes: int) -> list[Laned]:
    (first, stop), body = jaxprs.scan_parts(equation), equation.params["jaxpr"]
    constants, start, stacked = inputs[:first], inputs[first:stop], inputs[stop:]
    varies = _varying_carry(body, constants, start, stacked)

    def step(carry: list[Array], rows: list[Array]) -> tuple[list[Array], list[Array]]:
        own = [each._replace(value=row) for each, row in zip(stacked, rows, strict=True)]
        outputs = _evaluate(body, [*constants, *map(Laned, carry, varies), *own], lanes)
        return _settled(outputs[: len(start)], varies, lanes), [full(each, lanes) for each in outputs[len(start) :]]

    options = {key: equation.params[key] for key in ("length", "reverse", "unroll")}
    end, outputs = lax.scan(step, _settled(start, varies, lanes), [each.value for each in stacked], **options)
    return [*map(Laned, end, varies), *(Laned(each, True) for each in outputs)]


def _varying_carry(body: Jaxpr, before: list[Laned], start: list[Laned], after: list[Laned]) -> list[bool]:
    """Which of a loop's values differ between runs in any turn."""
    varies = [each.varies for each in start]
    while True:
        reached = _dependence(body, [each.varies for each in before] + varies + [each.varies for each in after])
        wider = [old or new for old, new in zip(varies, reached, strict=False)]
        if wider == varies:
            return varies
        varies = wider


def _settled(carry: list[Laned], varies: list[bool], lanes: int) -> list[Array]:
    return [full(each, lanes) if flag else each.value for each, flag in zip(carry, varies, strict=True)]


def _dependence(jaxpr: Jaxpr, inputs: list[bool]) -> list[bool]:
    """Which outputs may depend on the flagged inputs."""
    return list(map(bool, jaxprs.sources(jaxpr, [frozenset([True] * flag) for flag in inputs])))
