"""Play pieces in this process, on all its cores or accelerators."""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from pathlib import Path

from jbandit.core import machine
from jbandit.engine.accounting import account
from jbandit.engine.outcome import Outcome
from jbandit.engine.program import Programs
from jbandit.schedule.hindsights import Hindsights, first_runs, solve
from jbandit.schedule.jobs import Piece
from jbandit.schedule.snapshots import Snapshots

Deliver = Callable[[Piece, list[Outcome]], None]


class Runner:
    """Plays the pieces of a study over some `runs`. Unfinished work goes to the folder `states`, if any."""

    def __init__(self, seed: int, runs: range, states: Path | None, programs: Programs) -> None:
        self.seed, self.states, self.programs = seed, states, programs
        self._stopping, self._devices = threading.Event(), machine.devices()
        self._hindsights = Hindsights(seed, runs, programs, states, self._heed_stop)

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

        rows, runs = [piece.job.rows[key] for key in piece.keys], piece.runs
        # Rows are accounted together where they share a comparator. It comes first, so that a loss that cannot be
        # scored stops the study at once.
        sharing = {} if rows[0].arena.rides_along or piece.job.cut.watching else {row.arena: row for row in rows}
        known = {arena: self._hindsights.of(row, runs) for arena, row in sharing.items()}
        snapshots = Snapshots(self.states / f"{piece.name}.npz") if self.states else None
        log, seconds, by = piece.job.play(piece.members, runs, self.seed, on_progress, snapshots)
        outcomes: list[Outcome] = []
        for _, group in itertools.groupby(rows, lambda row: row.arena if known else object()):
            own = list(group)
            arena, members = own[0].arena, range(len(outcomes), len(outcomes) + len(own))
            width = piece.job.cut.runs if piece.job.cut.watching else len(runs)  # so that one program serves all
            hindsight = known.get(arena) or first_runs(solve(arena, log, members.start, width), len(runs))
            outcomes += account(own, log, members, hindsight, runs, piece.job.kept_runs)
        return [outcome._replace(seconds=seconds / len(rows), played_by=frozenset([by])) for outcome in outcomes]

    def _heed_stop(self) -> None:
        if self._stopping.is_set():
            raise CancelledError
