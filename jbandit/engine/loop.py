"""The compiled loop: blocks of draws, over grid points, over rounds, with runs on the last axis."""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jbandit.compiler.lanes import over_lanes
from jbandit.core import compiling
from jbandit.core.stack import Stack
from jbandit.core.streams import Address
from jbandit.engine.processes import Readings, Rounds, State, StreamDraws
from jbandit.protocol import Round

_CPU_BLOCK_BYTES = 2**17  # a block stays in cache; at twice this, a second core gained a third, not nine tenths
_ACCELERATOR_BLOCK_BYTES = 2**27
_LONGEST_BLOCK = 1024

Lanes = tuple[Stack, Any, Any]  # a piece's points, the seed, and the numbers of its runs
Drawn = list[tuple[Array, Array]]  # each stream's normals and uniforms


class Tally(NamedTuple):
    """The readings so far. Sums are compensated (Kahan): the true value is `sums` − `errors`."""

    sums: dict[str, Any]
    errors: dict[str, Any]
    latest: dict[str, Any]


class Carry(NamedTuple):
    """Everything that evolves."""

    state: State
    tally: Tally
    peaks: dict[str, Any]

    @classmethod
    def first(cls, state: State, shapes: Readings) -> "Carry":
        """Flags are counted in whole numbers. Larger counts could wrap, so they are summed as floats."""
        sums, latest, peaks = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)
        sums = jax.tree.map(lambda leaf: leaf.astype(jnp.int32 if leaf.dtype == bool else float), sums)
        return cls(state, Tally(sums, jax.tree.map(jnp.zeros_like, sums), latest), peaks)

    def after(self, state: State, readings: Readings) -> "Carry":
        def corrected(term: Array, error: Array) -> Array:
            return jnp.asarray(term, error.dtype) - (0 if error.dtype == jnp.int32 else error)

        def error_of(new: Array, old: Array, term: Array, error: Array) -> Array:
            return error if error.dtype == jnp.int32 else (new - old) - term

        sums, errors, _ = self.tally
        terms = jax.tree.map(corrected, readings.sums, errors)
        totals = jax.tree.map(jnp.add, sums, terms)
        tally = Tally(totals, jax.tree.map(error_of, totals, sums, terms, errors), readings.latest)
        return Carry(state, tally, jax.tree.map(jnp.maximum, self.peaks, readings.peaks))


class Progress(NamedTuple):
    carry: Carry  # leaves are [point, ..., run]
    log: Tally  # leaves are [checkpoint, point, ..., run]


class Log(NamedTuple):
    """A piece at its horizon, in NumPy on the CPU, and left on the device by an accelerator."""

    tallies: Tally  # leaves are [checkpoint, point, ..., run]
    peaks: dict[str, Any]  # leaves are [point, run]

    def readings(self, members: Any, slots: Any, runs: int) -> Readings:
        """Those of some points, slots and first runs, in float64: as [member, slot, ..., run] or [member, run]."""

        def own(leaf: Any) -> Any:
            return leaf[..., :runs][slots[None, :], members[:, None]]

        def widened(leaf: Any) -> Any:
            return own(leaf).astype(np.float64, copy=False) if leaf.dtype.kind == "f" else own(leaf)

        sums, errors, latest = self.tallies
        with np.errstate(invalid="ignore"):
            sums = jax.tree.map(lambda total, error: widened(total) - own(error), sums, errors)
        return Readings(
            sums, jax.tree.map(widened, latest), jax.tree.map(lambda leaf: leaf[members, :runs], self.peaks)
        )


class Place(NamedTuple):
    played: Array
    slot: Array  # of the next checkpoint
    progress: Progress

    @classmethod
    def after(cls, played: Array, checkpoints: Array, progress: Progress) -> "Place":
        return cls(played, jnp.sum(checkpoints <= played, dtype=jnp.int32), progress)

    def advanced(self, last: Array, checkpoints: Array, play: Callable[[Array, Array, Carry], Carry]) -> "Place":
        """After round `last`, logged at each checkpoint. `play(played, end, carry)` goes from one to the next."""

        def play_segment(place: Place) -> Place:
            played, slot, (carry, log) = place
            end = jnp.minimum(last, checkpoints[slot])
            carry = play(played, end, carry)
            log = jax.tree.map(
                lambda whole, now: lax.dynamic_update_index_in_dim(whole, now, slot, 0), log, carry.tally
            )
            return Place(end, slot + (end == checkpoints[slot]), Progress(carry, log))

        return lax.while_loop(lambda place: place.played < last, play_segment, self)


class Loop:
    """Plays `step` from `init`. Both take a process as the list of its leaves, and `points` is a stack of those."""

    def __init__(
        self, streams: StreamDraws, init: Callable[..., State], step: compiling.Traced[tuple[State, Readings]]
    ) -> None:
        self.streams, self._init, self._step = streams, init, step
        self.lock = threading.Lock()  # held for a first call, so that threads do not compile side by side
        self.start = compiling.jit(self._start, static_argnums=3)
        self.advance = compiling.jit(self._advance, donate_argnums=3, static_argnums=6)

    def round(self, leaves: list[Array], seed: Array, t: Array, run: Array, drawn: Drawn, carry: Carry) -> Carry:
        """Round t of one run."""
        return carry.after(*self._step(leaves, carry.state, rounds_of(self.streams, seed, run, t, drawn)))

    def _start(self, points: Stack, seed: Array, runs: Array, checkpoints: int) -> Progress:
        """The carry before round 1, and an empty log."""
        zero, (_, readings) = jnp.zeros((), jnp.int32), self._step.shapes
        drawn = jax.tree.map(lambda block: block[0], self.draw(seed, runs, zero, 1))

        def one_run(leaves: list[Array], run: Array, own: Drawn) -> Carry:
            return Carry.first(self._init(leaves, rounds_of(self.streams, seed, run, zero, own)), readings)

        carry = points.map(lambda leaves: jax.vmap(functools.partial(one_run, leaves), -1, -1)(runs, drawn))
        return Progress(
            carry, jax.tree.map(lambda leaf: jnp.zeros((checkpoints, *leaf.shape), leaf.dtype), carry.tally)
        )

    def _advance(
        self, points: Stack, seed: Array, runs: Array, progress: Progress, checkpoints: Array, span: Array, on_cpu: bool
    ) -> Progress:
        """Play rounds span[0] + 1 to span[1], writing the tally to the log at each checkpoint."""
        per_round = 4 * len(runs) * sum(draws.normal + draws.uniform for _, draws in self.streams)
        block_bytes = _CPU_BLOCK_BYTES if on_cpu else _ACCELERATOR_BLOCK_BYTES
        length = min(max(block_bytes // max(per_round, 1), 4), _LONGEST_BLOCK)

        def play_block(first: Place) -> Place:
            origin = first.played
            block = self.draw(seed, runs, origin + 1, length)

            def play_round(leaves: list[Array], index: Array, carry: Carry) -> Carry:
                drawn = jax.tree.map(
                    lambda leaf: lax.dynamic_index_in_dim(leaf, index, keepdims=False, allow_negative_indices=False),
                    block,
                )
                return over_lanes(lambda *own: self.round(leaves, seed, origin + index + 1, *own), runs, drawn, carry)

            def play(played: Array, end: Array, carry: Carry) -> Carry:
                def one_point(leaves: list[Array], carry: Carry) -> Carry:
                    return lax.fori_loop(played - origin, end - origin, functools.partial(play_round, leaves), carry)

                return points.map(one_point, carry)

            return first.advanced(jnp.minimum(origin + length, span[1]), checkpoints, play)

        first = Place.after(span[0], checkpoints, progress)
        return lax.while_loop(lambda place: place.played < span[1], play_block, first).progress

    def draw(self, seed: Array, runs: Array, first: Array, length: int) -> Drawn:
        """Each stream's normals and uniforms for `length` rounds, as [round, position, run]."""
        t = (first + jnp.arange(length, dtype=jnp.int32))[:, None, None]

        def block_of(sample: Callable[[Array], Array], count: int) -> Array:
            if count == 0:
                return jnp.zeros((length, 0, len(runs)), jnp.float32)
            return sample(jnp.arange(count)[None, :, None])

        blocks = []
        for stream, draws in self.streams:
            address = Address(seed, int(stream), runs[None, None, :], t)
            blocks.append((block_of(address.normal, draws.normal), block_of(address.uniform, draws.uniform)))
        return blocks


def rounds_of(streams: StreamDraws, seed: Array, run: Array, t: Array, drawn: Drawn) -> Rounds:
    """One run's round in each stream. Its number has as many bits as a float has."""
    t, rounds = jnp.asarray(t, int), {}
    for (stream, draws), (normal, uniform) in zip(streams, drawn, strict=True):
        address = Address(seed, jnp.uint32(stream), run, t) if draws.on_demand else None
        rounds[stream] = Round(t, normal.astype(float), uniform.astype(float), address)
    return rounds
