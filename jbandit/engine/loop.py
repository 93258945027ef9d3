"""The compiled loop: blocks of draws, over grid points, over rounds, with runs on the last axis."""

import functools
import threading
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jbandit.core import compiling
from jbandit.core.module import Array, Tree
from jbandit.core.stack import Stack
from jbandit.core.streams import Address
from jbandit.engine.lanes import over_lanes
from jbandit.engine.processes import Process, Rounds, StreamDraws
from jbandit.engine.sharding import Devices, on_each_device, spread
from jbandit.engine.tally import Carry, Progress, first_carry, gathered
from jbandit.errors import InputError
from jbandit.protocol import Round

_BLOCK_BYTES = 2**17  # a block stays in cache; at twice this, a second core gained a third, not nine tenths
_LONGEST_BLOCK = 1024


class Program:
    """The compiled functions of all processes with one signature."""

    def __init__(self, streams: StreamDraws) -> None:
        self._streams = streams
        self.lock = threading.Lock()  # held for a first call, so that threads do not compile side by side
        self._step = jax.jit(lambda process, state, rounds: process.step(state, rounds))
        self.start = compiling.jit(self._start, static_argnums=(3, 4))
        self.advance = compiling.jit(self._advance, donate_argnums=3, static_argnums=6)

    def as_text(self, points: Stack) -> str:
        """What a whole run lowers to, the same on every machine with this version of JAX."""

        def whole_run(points: Stack, seed: Array, runs: Array, rounds: Array) -> Progress:
            return self._advance(points, seed, runs, self._start(points, seed, runs, 2), rounds, rounds)

        inputs = np.uint32(0), np.zeros(1, np.uint32), np.zeros(2, np.int32)
        return jax.jit(whole_run).trace(points, *inputs).lower(lowering_platforms=("cpu",)).as_text()

    def _start(self, points: Stack, seed: Array, runs: Array, checkpoints: int, devices: Devices = ()) -> Progress:
        """The carry before round 1, and an empty log."""
        zero = jnp.zeros((), jnp.int32)
        draws = jax.tree.map(lambda block: block[0], self._draw(seed, runs, zero, 1))

        def one_run(process: Process, run: Array, own: Tree) -> Carry:
            rounds = self._rounds(seed, run, zero, own)
            state = jax.tree.map(_strongly_typed, process.init(rounds))
            after, readings = self._step.eval_shape(process, state, rounds)
            return first_carry(_conformed(state, after), readings)

        carry = points.map(lambda process: jax.vmap(functools.partial(one_run, process), -1, -1)(runs, draws))
        log = jax.tree.map(lambda leaf: jnp.zeros((checkpoints, *leaf.shape), leaf.dtype), carry.tally)
        return spread((carry, log), devices)

    def _advance(
        self,
        points: Stack,
        seed: Array,
        runs: Array,
        progress: Progress,
        checkpoints: Array,
        span: Array,
        devices: Devices = (),
    ) -> Progress:
        """Play rounds span[0] + 1 to span[1], writing the tally to the log at each checkpoint."""
        return on_each_device(self._play, devices, (runs, progress), (points, seed, checkpoints, span))

    def _play(
        self, runs: Array, begun: Progress, points: Stack, seed: Array, checkpoints: Array, span: Array
    ) -> Progress:
        per_round = 4 * len(runs) * sum(draws.normal + draws.uniform for _, draws in self._streams)
        length = min(max(_BLOCK_BYTES // max(per_round, 1), 4), _LONGEST_BLOCK)

        def play_block(progress: Any) -> Any:
            origin = progress[0]
            block = self._draw(seed, runs, origin + 1, length)
            block_end = jnp.minimum(origin + length, span[1])

            def play_round(process: Process, index: Array, carry: Carry) -> Carry:
                def one_run(run: Array, draws: Tree, carry: Carry) -> Carry:
                    rounds = self._rounds(seed, run, origin + index + 1, draws)
                    return gathered(carry, *self._step(process, carry.state, rounds))

                draws = jax.tree.map(
                    lambda leaf: lax.dynamic_index_in_dim(leaf, index, keepdims=False, allow_negative_indices=False),
                    block,
                )
                return over_lanes(one_run, runs, draws, carry)

            def play_segment(progress: Any) -> Any:
                played, slot, carry, log = progress
                end = jnp.minimum(block_end, checkpoints[slot])

                def one_point(process: Process, carry: Carry) -> Carry:
                    return lax.fori_loop(played - origin, end - origin, functools.partial(play_round, process), carry)

                carry = points.map(one_point, carry)
                log = jax.tree.map(
                    lambda whole, now: lax.dynamic_update_index_in_dim(whole, now, slot, 0), log, carry.tally
                )
                return end, slot + (end == checkpoints[slot]), carry, log

            return lax.while_loop(lambda progress: progress[0] < block_end, play_segment, progress)

        slot = jnp.sum(checkpoints <= span[0], dtype=jnp.int32)
        return lax.while_loop(lambda progress: progress[0] < span[1], play_block, (span[0], slot, *begun))[2:]

    def _draw(self, seed: Array, runs: Array, first: Array, length: int) -> list[tuple[Array, Array]]:
        """Each stream's normals and uniforms for `length` rounds, as [round, position, run]."""
        t = (first + jnp.arange(length, dtype=jnp.int32))[:, None, None]

        def block_of(sample: Any, count: int) -> Array:
            if count == 0:
                return jnp.zeros((length, 0, len(runs)), jnp.float32)
            return sample(jnp.arange(count)[None, :, None])

        blocks = []
        for stream, draws in self._streams:
            address = Address(seed, int(stream), runs[None, None, :], t)
            blocks.append((block_of(address.normal, draws.normal), block_of(address.uniform, draws.uniform)))
        return blocks

    def _rounds(self, seed: Array, run: Array, t: Array, drawn: list[tuple[Array, Array]]) -> Rounds:
        rounds = {}
        for (stream, draws), (normal, uniform) in zip(self._streams, drawn, strict=True):
            address = Address(seed, jnp.uint32(stream), run, t) if draws.on_demand else None
            rounds[stream] = Round(t, normal.astype(float), uniform.astype(float), address)
        return rounds


def _conformed(state: Tree, after: Tree) -> Tree:
    """The first state in the types that a round returns, so that a state may start as a plain 0."""
    before, later = (jax.tree.map(lambda leaf: list(leaf.shape), tree) for tree in (state, after))
    if before != later:
        raise InputError(
            f"A state must keep its structure and shapes, but `init` gives {before[0]} and a round gives {later[0]}."
        )
    return jax.tree.map(lambda old, new: old if old.dtype == new.dtype else old.astype(new.dtype), state, after)


def _strongly_typed(leaf: Any) -> Array:
    array = jnp.asarray(leaf)
    return array.astype(array.dtype) if array.weak_type else array
