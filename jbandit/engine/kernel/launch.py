"""The kernel itself: each thread loads a run's numbers, plays a span of rounds on them, and stores them."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental import pallas

from jbandit.compiler.arithmetic import Threads
from jbandit.compiler.splitting import CannotSplit, InMemory, Splitter, require_types, shaped
from jbandit.core import jaxprs
from jbandit.core.stack import Stack
from jbandit.core.streams import Address
from jbandit.engine.kernel.threads import THREADS, Body, Interpreted, OnCard
from jbandit.engine.loop import Carry, Loop, Place, Progress, Span

_MOST_NUMBERS = 192  # that a thread holds from round to round. It has 255 registers.
_LARGEST_COMPILED, _LONGEST_COMPILED = 4096, 64  # a longer array is likely to hold a row for each round


def compiled_in(points: Stack) -> dict[int, np.ndarray]:
    """The small arrays that all lanes share, by their places. As part of the code they take no registers.

    Single numbers are left out, so that another step size or horizon needs no new kernel.
    """
    return {
        place: np.asarray(leaf)
        for place, leaf in enumerate(points.first)
        if place not in points.varied
        and leaf.ndim
        and leaf.size <= _LARGEST_COMPILED
        and len(leaf) <= _LONGEST_COMPILED
    }


class Kernel:
    """`advance` does what the loop's does, for points that have these `constants`."""

    def __init__(self, loop: Loop, constants: dict[int, np.ndarray], *, interpret: bool) -> None:
        self._loop, self._constants, self._interpret = loop, constants, interpret
        # The CPU takes far longer to optimise thousands of single operations than to run them.
        options = {"xla_backend_optimization_level": 0} if interpret else None
        self.advance = jax.jit(self._advance, donate_argnums=3, compiler_options=options)

    def _advance(
        self, points: Stack, seed: Array, runs: Array, progress: Progress, checkpoints: Array, span: Span
    ) -> Progress:
        play = functools.partial(self._play, points, seed, runs)
        return Place(span.played, span.slot, progress).advanced(span.end, checkpoints, play).progress

    def _play(self, points: Stack, seed: Array, runs: Array, played: Array, end: Array, carry: Carry) -> Carry:
        grid, (evolving, structure) = (points.count, len(runs)), jax.tree.flatten(carry)
        # A lane's own values are its run's number, its point's, and its carry. Each is [point, ..., run].
        own = [jnp.broadcast_to(runs, grid)]
        own += [jnp.broadcast_to(leaf[..., None], (*leaf.shape, len(runs))) for leaf in points.varied.values()]
        fixed, types = len(own), [jax.ShapeDtypeStruct(leaf.shape[1:-1], leaf.dtype) for leaf in own + evolving]
        if (count := sum(each.size for each in types)) > _MOST_NUMBERS:
            raise CannotSplit(f"a run holds {count:,} numbers, and the kernel has room for {_MOST_NUMBERS}")
        places = [place for place in range(len(points.first)) if place not in (*points.varied, *self._constants)]
        shared = [jnp.stack([played, end]), seed, *(points.first[place] for place in places)]
        require_types(types)
        one_round = jax.make_jaxpr(self._loop.exact(self._round))(
            points.first, seed, end, types[0], jax.tree.unflatten(structure, types[fixed:])
        )

        def body(threads: Threads, block: Array, *refs: Any) -> None:
            splitter, lanes = Splitter(threads), pallas.ds(block * THREADS, THREADS)
            (span, *common), refs = refs[: len(shared)], refs[len(shared) :]
            seed, *others = map(_loaded, common, shared[1:])
            loaded = [_loaded_lanes(ref, lanes, like) for ref, like in zip(refs, types, strict=False)]
            run, *varied = shaped([number for each in loaded[:fixed] for number in each], types[:fixed])
            leaves = self._constants | dict(zip([*places, *points.varied], others + varied, strict=True))

            def play_round(before: Array, numbers: list[Any]) -> list[Any]:
                inputs = [*map(leaves.get, sorted(leaves)), seed, *shaped([before + 1], [end]), run]
                return splitter.vectors(splitter.evaluate(one_round, inputs + shaped(numbers, types[fixed:])))

            ended = lax.fori_loop(span[0], span[1], play_round, [number for each in loaded[fixed:] for number in each])
            for ref, array in zip(refs[len(types) :], shaped(ended, types[fixed:]), strict=True):
                for row, number in enumerate(jax.tree.leaves(list(array.flat))):
                    ref[row, lanes] = _stored(number)

        columns = list(map(_packed, own + evolving))
        ended = self._launch(body, [_stored(each).reshape(-1) for each in shared] + columns, columns[fixed:])
        return jax.tree.unflatten(structure, list(map(_unpacked, ended, evolving)))

    def _round(self, leaves: list[Array], seed: Array, t: Array, run: Array, carry: Carry) -> Carry:
        drawn = []
        for stream, draws in self._loop.streams:
            address = Address(seed, int(stream), run, t)
            drawn.append((address.normal(jnp.arange(draws.normal)), address.uniform(jnp.arange(draws.uniform))))
        return self._loop.round(leaves, seed, t, run, drawn, carry)

    def _launch(self, body: Body, inputs: list[Array], like: list[Array]) -> Sequence[Array]:
        threads = Interpreted() if self._interpret else OnCard()
        return threads.launch(body, like[0].shape[1] // THREADS, inputs, like)


def _stored(array: Array) -> Array:
    """Flags lie in memory as whole numbers."""
    return array.astype(np.int32) if array.dtype == bool else array


def _loaded(ref: Any, like: Array) -> Any:
    stored = InMemory(ref, like.shape or (1,), like.dtype)
    return stored if like.ndim else stored.read().reshape(())


def _loaded_lanes(ref: Any, lanes: Any, like: jax.ShapeDtypeStruct) -> list[Any]:
    if jaxprs.is_key(like):
        return [(ref[2 * row, lanes], ref[2 * row + 1, lanes]) for row in range(like.size)]
    return [ref[row, lanes] != 0 if like.dtype == bool else ref[row, lanes] for row in range(like.size)]


def _packed(leaf: Array) -> Array:
    """[point, ..., run] as [entry, lane], in whole blocks. Spare lanes repeat the last, so that their loops end too."""
    leaf = jnp.moveaxis(jax.random.key_data(leaf), -1, -2) if jaxprs.is_key(leaf) else _stored(leaf)
    lanes = leaf.shape[0] * leaf.shape[-1]
    rows = jnp.moveaxis(leaf, 0, -2).reshape(-1, lanes) if leaf.size else jnp.zeros((1, lanes), leaf.dtype)
    return jnp.pad(rows, [(0, 0), (0, -lanes % THREADS)], "edge")


def _unpacked(rows: Array, like: Array) -> Array:
    if not like.size:
        return like
    points, *shape, runs = like.shape
    is_key = jaxprs.is_key(like)
    leaf = jnp.moveaxis(rows[:, : points * runs].reshape(*shape, *[2] * is_key, points, runs), -2, 0)
    return (
        jax.random.wrap_key_data(jnp.moveaxis(leaf, -2, -1), impl="threefry2x32") if is_key else leaf.astype(like.dtype)
    )
