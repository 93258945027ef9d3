"""A kernel is used only once it has agreed with the ordinary loop on this device."""

import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jbandit.compiler.splitting import CannotSplit
from jbandit.core import jaxprs, machine
from jbandit.engine.kernel.launch import Kernel, compiled_in
from jbandit.engine.loop import Carry, Lanes, Loop, Progress, Span

Advance = Callable[..., Progress]

_FIRST_ROUNDS, _LATER_ROUNDS = 16, 8
_SHARE_ASTRAY = 0.01  # of a trial's rounds, in which rounding may decide a tie or a last Newton step the other way
_TOLERANCES = {"float32": 4e-4, "float64": 1e-5}  # draws are made in float32, and so are rounded, in both
_MOST_KEPT = 16

_verdicts: weakref.WeakKeyDictionary[Loop, dict[Hashable, Advance | str]] = weakref.WeakKeyDictionary()


def proven_kernel(
    loop: Loop, lanes: Lanes, checkpoints: np.ndarray, horizon: int, ordinary: Advance, *, interpret: bool
) -> Advance | str:
    """The kernel's `advance` for lanes like these, or the reason why there is none."""
    constants, (points, _, runs) = compiled_in(lanes[0]), lanes
    sizes = points.count, len(runs), len(checkpoints), tuple(points.varied)
    key = machine.description(), interpret, sizes, tuple((place, each.tobytes()) for place, each in constants.items())
    verdicts = _verdicts.setdefault(loop, {})
    if key not in verdicts:
        if len(verdicts) == _MOST_KEPT:
            del verdicts[next(iter(verdicts))]
        advance = Kernel(weakref.proxy(loop), constants, interpret=interpret).advance
        try:
            verdicts[key] = _objection(loop, lanes, checkpoints, horizon, ordinary, advance) or advance
        except CannotSplit as reason:
            verdicts[key] = str(reason)
        except Exception as error:  # Mosaic changes often, and needs a recent card
            verdicts[key] = (
                f"this JAX or this device cannot run the kernel ({type(error).__name__}: {str(error)[:160]})"
            )
    return verdicts[key]


def _objection(
    loop: Loop, lanes: Lanes, checkpoints: np.ndarray, horizon: int, ordinary: Advance, kernel: Advance
) -> str:
    """Runs drift apart by rounding alone, so both start each round from the same state.

    The later rounds are spread up to the horizon, to reach code that only plays there.
    """

    def after(advance: Advance, progress: Progress, played: int, end: int) -> Progress:
        return advance(*lanes, progress, checkpoints, Span.of(played, end, checkpoints))

    first, start = min(_FIRST_ROUNDS, horizon), functools.partial(loop.start, *lanes, len(checkpoints))
    at_once, in_turn = after(kernel, start(), 0, first).carry, start()
    for t in range(1, first + 1):
        in_turn = after(kernel, in_turn, t - 1, t)
    astray = [float(_share_astray(at_once, in_turn.carry))]

    progress, rounds = (
        start(),
        np.union1d(np.arange(first) + 1, np.linspace(first, horizon, _LATER_ROUNDS + 1, dtype=int)),
    )
    for t in rounds:
        in_turn = after(kernel, in_turn._replace(carry=_copy(progress.carry)), t - 1, t)
        progress = after(ordinary, progress, t - 1, t)
        astray.append(float(_share_astray(progress.carry, in_turn.carry)))
    share = max(astray[0], float(np.mean(astray[1:])))
    return f"the kernel differed from it in {share:.0%} of a trial's rounds" if share > _SHARE_ASTRAY else ""


@jax.jit
def _copy(carry: Carry) -> Carry:
    return jax.tree.map(lambda leaf: leaf.copy(), carry)


@jax.jit
def _share_astray(expected: Carry, found: Carry) -> Array:
    """Of the lanes: those with a number that differs by more than a tolerance of the largest of its kind."""

    def differs(one: Any, other: Any) -> Array:
        if jaxprs.is_key(one) or one.dtype.kind != "f":
            return one != other
        sizes = jnp.where(jnp.isfinite(one), abs(one), 0).max(axis=range(1, one.ndim), keepdims=True, initial=0)
        slack = _TOLERANCES[one.dtype.name] * sizes + 16 * jnp.finfo(one.dtype).eps
        return ~jnp.isclose(one, other, 0, slack, equal_nan=True)

    # What the sums' compensation holds is nothing but rounding.
    compared = [(each.state, each.tally.sums, each.tally.latest, each.peaks) for each in (expected, found)]
    flags = [leaf.any(axis=range(1, leaf.ndim - 1)) for leaf in jax.tree.leaves(jax.tree.map(differs, *compared))]
    return functools.reduce(jnp.logical_or, flags).mean()
