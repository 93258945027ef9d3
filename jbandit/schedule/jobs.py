"""A job is processes that share a program, over a range of runs. It is cut into pieces, which are played one by one."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jbandit.core import compiling, machine
from jbandit.core.stack import Stack
from jbandit.engine.arena import Row
from jbandit.engine.loop import Log, Progress
from jbandit.engine.players import Player, choose_player
from jbandit.engine.processes import LAST_ROUND, Process
from jbandit.engine.program import Program, placed
from jbandit.schedule.cuts import Cut, log_slots
from jbandit.schedule.snapshots import Snapshots

_SECONDS_PER_CALL = 0.25  # between calls, progress is reported and an interrupt is noticed
_FIRST_CALL_ROUNDS = 16


class Played(NamedTuple):
    log: Log  # of `cut.points` points, and of `cut.runs` runs from the piece's first
    seconds: float  # without compilation
    by: str  # "kernel", or "loop" and on a GPU the reason


class Job:
    """`processes` are named by their keys, and logged at `rounds`. Runs below `kept_runs` keep their curves."""

    def __init__(
        self,
        processes: dict[str, Process],
        program: Program,
        rounds: np.ndarray,
        runs: range,
        cut: Cut,
        kept_runs: int = 0,
        rows: Mapping[str, Row] | None = None,  # those whose games the processes are
    ) -> None:
        self.rows = rows or {}
        self.keys, self._processes = tuple(processes), list(processes.values())
        self.program, self.rounds, self.runs, self.cut, self.kept_runs = program, rounds, runs, cut, kept_runs
        self._rounds_per_call = _FIRST_CALL_ROUNDS
        self._on_device: dict[Any, Stack] = {}
        self._players: dict[Any, Player] = {}
        self._placing = threading.Lock()

    def pieces(self) -> Iterator["Piece"]:
        width = self.cut.runs if self._processes[0].is_random() else len(self.runs)
        for first_run in range(0, len(self.runs), width):
            for first in range(0, len(self.keys), self.cut.points):
                members = range(len(self.keys))[first : first + self.cut.points]
                yield Piece(self, members, self.runs[first_run : first_run + width])

    def play(
        self, members: range, runs: range, seed: int, report: Callable[[int], None], snapshots: Snapshots | None
    ) -> Played:
        """`report` hears how many rounds each call played, and may raise to stop the piece."""
        loop, slots, device = self.program.loop, log_slots(self.rounds), machine.devices()[0]
        checkpoints = np.r_[self.rounds, np.full(slots - len(self.rounds), LAST_ROUND)].astype(np.int32)
        with compiling.precision(self.program.dtype):
            lanes = (
                self.points(members),
                np.uint32(seed),
                np.arange(runs.start, runs.start + self.cut.runs, dtype=np.uint32),
            )
            if device not in self._players:
                with loop.lock:
                    if device not in self._players:
                        self._players[device] = choose_player(loop, lanes, checkpoints, int(self.rounds[-1]))
            player = self._players[device]

            def advance(progress: Progress, played: int, end: int) -> Progress:
                span = np.array([played, end], np.int32)
                return jax.block_until_ready(player.advance(*lanes, progress, checkpoints, span))

            (carry, tallies), seconds = self._to_the_horizon(loop.start(*lanes, slots), advance, report, snapshots)
        log = Log(tallies, carry.peaks)
        return Played(jax.device_get(log) if machine.on_cpu() else log, seconds, player.name)

    def points(self, members: range) -> Stack:
        """The members' leaves on the device, padded with repeats. Those that all share are placed once."""
        device = machine.devices()[0]
        with self._placing:
            if device not in self._on_device:
                whole = Stack.of([process.flat[0] for process in self._processes])
                shared = list(map(placed, whole.first))
                self._on_device[device] = whole.evolve(first=shared, count=self.cut.points, together=self.cut.together)
        whole = self._on_device[device]
        padded = np.minimum(members.start + np.arange(self.cut.points), len(self.keys) - 1)
        return whole.evolve(varied={place: placed(each[padded]) for place, each in whole.varied.items()})

    def _to_the_horizon(
        self,
        progress: Progress,
        advance: Callable[[Progress, int, int], Progress],
        report: Callable[[int], None],
        snapshots: Snapshots | None,
    ) -> tuple[Progress, float]:
        played, seconds, horizon = 0, 0.0, int(self.rounds[-1])
        if snapshots:
            played, seconds, progress = snapshots.restore(progress)
        report(played)
        while played < horizon:
            rounds, began = min(self._rounds_per_call, horizon - played), time.perf_counter()
            progress = advance(progress, played, played + rounds)
            took = time.perf_counter() - began
            played, seconds = played + rounds, seconds + took
            if rounds == self._rounds_per_call:
                self._rounds_per_call = max(1, int(rounds * min(_SECONDS_PER_CALL / took, 64)))
            try:
                report(rounds)
            except BaseException:
                if snapshots:
                    snapshots.save(played, seconds, progress)
                raise
            if snapshots and snapshots.is_due():
                snapshots.save(played, seconds, progress)
        return progress, seconds


class Piece(NamedTuple):
    """Some of a job's processes by some of its runs, over the whole horizon."""

    job: Job
    members: range
    runs: range

    @property
    def keys(self) -> Sequence[str]:
        return self.job.keys[self.members.start : self.members.stop]

    @property
    def name(self) -> str:
        return piece_name(self.keys, self.job.kept_runs, self.runs)

    @property
    def size(self) -> int:
        """The learner-rounds that it stands for."""
        return len(self.members) * len(self.runs) * int(self.job.rounds[-1])


def piece_name(keys: Sequence[str], kept_runs: int, runs: range) -> str:
    """A file name that follows from a piece's contents."""
    return f"{hashlib.sha256(repr((tuple(keys), kept_runs)).encode()).hexdigest()[:24]}-{runs.start}-{runs.stop}"
