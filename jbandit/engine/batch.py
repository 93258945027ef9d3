"""Run processes that share a signature, one tile at a time."""

import functools
import math
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jbandit.core import compiling
from jbandit.core.module import Tree
from jbandit.core.stack import signature
from jbandit.engine import machine
from jbandit.engine.loop import Program
from jbandit.engine.points import alone, in_chunks
from jbandit.engine.processes import Process, Readings, StreamDraws
from jbandit.engine.snapshots import Snapshots
from jbandit.engine.tally import Progress, Tally
from jbandit.engine.tiling import Tile, choose_tile

_SECONDS_PER_CALL = 0.25  # between calls, progress is reported and an interrupt is noticed
_FIRST_CALL_ROUNDS = 16
_LOG_ROUNDING = 64  # logs are padded to a multiple of this, so that horizons share a compilation


class Programs:
    """A study's compiled programs. Those without users' code also outlive the study."""

    def __init__(self) -> None:
        self._own: dict[Hashable, Program] = {}

    def get(self, process: Process) -> Program:
        if not compiling.holds_user_code(process):
            return _lasting_program(signature(process), process.draws())
        return self._own.setdefault(signature(process), Program(process.draws()))


@functools.lru_cache(maxsize=64)
def _lasting_program(signature: Hashable, streams: StreamDraws) -> Program:
    return Program(streams)


class Work(NamedTuple):
    """Processes with one signature, to be logged at the same rounds in the same precision."""

    processes: Sequence[Process]
    rounds: np.ndarray
    dtype: str

    def slots(self) -> int:
        return math.ceil(len(self.rounds) / _LOG_ROUNDING) * _LOG_ROUNDING

    def tile(self, runs: int, workers: int, programs: Programs) -> Tile:
        """A tile that suits this machine. Tracing one run measures it, and checks its shapes before work starts."""
        first = self.processes[0]
        with compiling.precision(self.dtype):
            start = programs.get(first).start
            carry, log = start.eval_shape(alone(first), np.uint32(0), np.zeros(1, np.uint32), self.slots())
        return choose_tile(len(self.processes), runs if first.is_random() else 1, _bytes(carry), _bytes(log), workers)


class Batch:
    """`Work` placed on the devices, ready to run any of its tiles from any thread."""

    def __init__(self, work: Work, tile: Tile, seed: int, programs: Programs) -> None:
        self._work, self._tile, self._seed = work, tile, np.uint32(seed)
        self._program = programs.get(work.processes[0])
        self._devices = machine.devices_for(tile.runs)
        self._rounds_per_call = _FIRST_CALL_ROUNDS
        self._compiled = threading.Event()
        with compiling.precision(work.dtype):
            self._chunks = in_chunks(work.processes, tile.points, together=tile.together)
        padding = np.full(work.slots() - len(work.rounds), np.iinfo(np.int32).max)
        self._checkpoints = np.r_[work.rounds, padding].astype(np.int32)

    def run(
        self, members: range, runs: range, report: Callable[[int], None], snapshots: Snapshots | None = None
    ) -> list[Readings]:
        """Each member's readings in float64: sums and latest as [run, checkpoint, ...], and peaks as [run].

        Without randomness the run axis has length 1. `report` hears how many rounds each call played, and
        may raise to stop the tile.
        """
        with compiling.precision(self._work.dtype):
            width = math.ceil(self._tile.runs / len(self._devices)) * len(self._devices)
            lanes = (runs.start + np.arange(width)).astype(np.uint32)
            where = self._chunks[members.start // self._tile.points], self._seed, lanes

            def start() -> Progress:
                return self._program.start(*where, self._work.slots(), self._devices)

            def advance(progress: Progress, played: int, end: int) -> Progress:
                span = np.array([played, end], np.int32)
                advanced = self._program.advance(*where, progress, self._checkpoints, span, self._devices)
                return jax.block_until_ready(advanced)

            if not self._compiled.is_set():
                with self._program.lock:
                    advance(start(), 0, 0)
                self._compiled.set()
            carry, log = self._play(start(), advance, report, snapshots)
        return self._readings(len(members), len(runs), *jax.device_get((log, carry.peaks)))

    def _play(
        self, progress: Tree, advance: Callable[..., Tree], report: Callable[[int], None], snapshots: Snapshots | None
    ) -> Tree:
        played, horizon = 0, int(self._work.rounds[-1])
        if snapshots:
            played, progress = snapshots.restore(progress)
        report(played)
        while played < horizon:
            rounds, began = min(self._rounds_per_call, horizon - played), time.perf_counter()
            progress = advance(progress, played, played + rounds)
            played += rounds
            if rounds == self._rounds_per_call:
                pace = _SECONDS_PER_CALL / (time.perf_counter() - began)
                self._rounds_per_call = max(1, int(rounds * min(pace, 64)))
            try:
                report(rounds)
            except BaseException:
                if snapshots:
                    snapshots.save(played, progress)
                raise
            if snapshots and snapshots.is_due():
                snapshots.save(played, progress)
        return progress

    def _readings(self, members: int, runs: int, log: Tally, peaks: Tree) -> list[Readings]:
        lanes, logged = slice(min(runs, self._tile.runs)), slice(len(self._work.rounds))

        def of_member(index: int) -> Readings:
            def by_run(leaf: np.ndarray) -> np.ndarray:
                own = np.moveaxis(leaf[logged, index, ..., lanes], -1, 0)
                return own.astype(np.float64) if own.dtype.kind == "f" else own

            with np.errstate(invalid="ignore"):
                sums = jax.tree.map(lambda total, error: by_run(total) - by_run(error), log.sums, log.errors)
            own_peaks = jax.tree.map(lambda leaf: leaf[index, lanes], peaks)
            return Readings(sums, jax.tree.map(by_run, log.latest), own_peaks)

        return [of_member(index) for index in range(members)]


def _bytes(tree: Tree) -> int:
    return max(1, sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree)))
