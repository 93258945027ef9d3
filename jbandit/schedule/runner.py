"""Lay out a study's rows in jobs, and play their pieces in this process, on all its cores or accelerators."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from pathlib import Path

from jbandit.core import machine
from jbandit.core.machine import Machine
from jbandit.engine.accounting import account
from jbandit.engine.arena import Row
from jbandit.engine.outcome import Outcome
from jbandit.engine.program import Programs
from jbandit.schedule.cuts import Cut, choose_cut
from jbandit.schedule.hindsights import Hindsights, solve
from jbandit.schedule.jobs import Job, Piece
from jbandit.schedule.snapshots import Snapshots

Deliver = Callable[[Piece, list[Outcome]], None]


class Runner:
    """Plays rows, which are known by keys, over some `runs`. Unfinished work goes to the folder `states`, if any."""

    def __init__(self, rows: dict[str, Row], seed: int, runs: range, states: Path | None, programs: Programs) -> None:
        self.rows, self.seed, self.states, self.programs = rows, seed, states, programs
        self._stopping, self._devices = threading.Event(), machine.devices()
        self._hindsights = Hindsights(seed, runs, programs, states, self._heed_stop)

    def lay_out(self, runs: Mapping[str, range], kept_runs: int, players: Machine) -> list[Job]:
        """Jobs that play each named row over its range of runs, in pieces enough to keep the `players` busy."""
        groups: dict[Hashable, list[str]] = defaultdict(list)
        for key, own in runs.items():
            row = self.rows[key]
            logged = row.arena.rounds.tobytes(), row.arena.comparator.replays
            groups[row.game.signature, logged, row.dtype, own].append(key)
        jobs = []
        for keys in groups.values():
            row, own = self.rows[keys[0]], runs[keys[0]]
            program, count = self.programs.get(row.game, row.dtype), len(own) if row.game.is_random() else 1
            jobs.append(
                self.job(keys, own, choose_cut(program, row.logged_rounds, len(keys), count, players), kept_runs)
            )
        return jobs

    def job(self, keys: Sequence[str], runs: range, cut: Cut, kept_runs: int) -> Job:
        first, games = self.rows[keys[0]], {key: self.rows[key].game for key in keys}
        return Job(dict(games), self.programs.get(first.game, first.dtype), first.logged_rounds, runs, cut, kept_runs)

    def play_all(self, pieces: Sequence[Piece], deliver: Deliver, report: Callable[[int], None]) -> None:
        """Hand each piece's outcomes to `deliver` as it ends. `report` hears of each learner-round played."""
        pool = ThreadPoolExecutor(machine.workers())
        try:
            futures = [pool.submit(lambda piece: deliver(piece, self.play(piece, report)), each) for each in pieces]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            self._stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def play(self, piece: Piece, report: Callable[[int], None]) -> list[Outcome]:
        with machine.least_busy(self._devices):
            return self._play(piece, report)

    def _play(self, piece: Piece, report: Callable[[int], None]) -> list[Outcome]:
        def on_progress(rounds: int) -> None:
            report(rounds * len(piece.runs) * len(piece.members))
            self._heed_stop()

        rows, runs = [self.rows[key] for key in piece.keys], piece.runs
        # Rows are accounted together where they share a comparator. It comes first, so that a loss that cannot be
        # scored stops the study at once.
        sharing = {} if rows[0].arena.env.reacting else {row.arena: row for row in rows}
        known = {arena: self._hindsights.of(row, runs) for arena, row in sharing.items()}
        snapshots = Snapshots(self.states / f"{piece.name}.npz") if self.states else None
        log, seconds, by = piece.job.play(piece.members, runs, self.seed, on_progress, snapshots)
        outcomes: list[Outcome] = []
        for _, group in itertools.groupby(rows, lambda row: row.arena if known else object()):
            own = list(group)
            arena, members = own[0].arena, range(len(outcomes), len(outcomes) + len(own))
            hindsight = known.get(arena) or solve(arena, log, members.start, len(runs))
            outcomes += account(own, log, members, hindsight, runs, piece.job.kept_runs)
        return [outcome._replace(seconds=seconds / len(rows), played_by=frozenset([by])) for outcome in outcomes]

    def _heed_stop(self) -> None:
        if self._stopping.is_set():
            raise CancelledError


def in_order(jobs: Sequence[Job]) -> list[Piece]:
    """All pieces, by run and then job by job.

    Neighbours then share comparators, jobs compile side by side, and the pace stays steady enough to tell the
    time left.
    """
    return sorted((piece for job in jobs for piece in job.pieces()), key=lambda p: (p.runs.start, p.members.start))
