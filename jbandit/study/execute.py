"""Carry out a plan: lay it out in pieces, play those that are not on disk, and join them."""

import contextlib
import dataclasses
import functools
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from jbandit.analysis.result import Result
from jbandit.core import checks, machine
from jbandit.core.disk import PathLike
from jbandit.engine.arena import Row
from jbandit.engine.inspection import inspect_rows
from jbandit.engine.outcome import Outcome, Outcomes
from jbandit.errors import InputError, Terminated, unknown
from jbandit.schedule import remote
from jbandit.schedule.jobs import Piece
from jbandit.schedule.progress import progress_bar
from jbandit.schedule.runner import Runner, in_order
from jbandit.store.allotment import Layout
from jbandit.store.folder import Folder
from jbandit.store.identity import identities_of, proofs
from jbandit.store.manifest import Shard, StoredJob
from jbandit.store.resume import matched
from jbandit.study.assemble import assemble, require_free_names
from jbandit.study.enough_runs import enough_runs
from jbandit.study.expand import Plan
from jbandit.study.theory import theory_of

Labels = str | Sequence[str]
_MOST_SHARDS = 100_000


def execute(
    study: Plan,
    *,
    out: PathLike | None = None,
    redo: Labels = (),
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Result:
    """The arguments are those of `simulate`."""
    if not study.runs:
        stored = Folder(out).manifest() if out else None
        seeds = enough_runs(study, functools.partial(execute, executor=executor, progress=progress))
        study = study._replace(runs=range(max(seeds, stored.runs[1] if stored else 0)))
    return _Execution(study, out, redo, executor, progress, (1, 1)).finish()


def execute_shard(
    study: Plan, shard: Any, *, out: PathLike | None, redo: Labels, executor: Executor | None, progress: bool | None
) -> Result | None:
    """Play one of N parts. Whichever shard finds all pieces on disk gives the result."""
    is_pair = isinstance(shard, tuple | list) and len(shard) == 2
    count = checks.checked("shard's N", checks.integer(1, _MOST_SHARDS), shard[1]) if is_pair else 0
    if not is_pair or shard[0] not in range(1, count + 1):
        raise InputError(f"shard must be (I, N) with I from 1 to N, not {shard}.")
    if not study.runs:
        raise InputError("Shards must agree on the number of runs, so give `seeds`.")
    if out is None:
        raise InputError("shard needs `out`: a folder that all the shards share.")
    execution = _Execution(study, out, redo, executor, progress, (int(shard[0]), count))
    execution.play(execution.own_pieces, None)
    execution.claim()  # other shards may have cut their parts anew
    return execution.finish() if all(map(Folder(out).holds, execution.pieces)) else None


class _Execution:
    """All that can refuse a study happens when this is built, before anything is written or played."""

    def __init__(
        self,
        study: Plan,
        out: PathLike | None,
        redo: Labels,
        executor: Executor | None,
        progress: bool | None,
        shard: Shard,
    ) -> None:
        self._study, self._progress, self._shard = study, progress, shard
        # A pool that forks is on this machine, whose cores the threads of a local study use just as well.
        self._executor = None if executor is None or remote.forks(executor) else executor
        self._folder, programs = None if out is None else Folder(out), study.programs
        self._runner = Runner({}, study.seed, study.runs, self._folder.states if self._folder else None, programs)
        inspect_rows(study.rows, programs)
        require_free_names(study.rows, programs)
        self._theory = theory_of(study.rows, study.tail_risk)
        self._redo = [redo] if isinstance(redo, str) else redo
        self._machine = remote.machine_of(self._executor) if self._executor else machine.here()
        if self._folder:
            self._identities = identities_of(study.rows, programs)
            self.claim()
        else:
            self._keys = [str(place) for place in range(len(study.rows))]
            self._runner.rows.update(zip(self._keys, study.rows, strict=True))
            self.pieces = self._lay_out(self._keys)

    def claim(self) -> None:
        """Take up the jobs that the folder has, and add new ones for any rows and seeds that it lacks."""
        assert self._folder is not None
        study, rows, folder, redo, identities = (
            self._study,
            self._runner.rows,
            self._folder,
            self._redo,
            self._identities,
        )
        if self._shard[1] > 1 and not all(map(proofs, identities)):
            raise InputError("Shards cannot tell whether they run the same code behind a callback. Write it in jnp.")

        def replay(some: Sequence[Row], runs: range) -> np.ndarray:
            again = study._replace(rows=list(some), runs=runs, kept_runs=len(runs))
            return execute(again, progress=False).data["regret_curves"].values

        while True:
            seen = folder.manifest()
            labels = {row.label for row in study.rows} | {row["label"] for row in (seen.rows.values() if seen else ())}
            for label in set(redo) - labels:
                raise unknown("label to redo", label, labels)
            self._keys, manifest = matched(folder, seen, study, identities, redo, replay)
            rows.update(zip(self._keys, study.rows, strict=True))
            layout, jobs = Layout(self._runner, folder, self._machine, self._shard), list[StoredJob]()
            for stored in seen.stored_jobs() if seen else ():
                if live := [key for key in stored.keys if key in manifest.rows]:
                    # A retired row keeps its place in the job's pieces. Another stands in, and that result is unused.
                    rows.update({key: rows[live[0]] for key in stored.keys if key not in manifest.rows})
                    jobs += layout.again(stored, manifest.rows)
            reached = {key: job.runs.stop for job in sorted(jobs, key=lambda job: job.runs.stop) for key in job.keys}
            missing = {key: range(reached.get(key, study.runs.start), study.runs.stop) for key in manifest.rows}
            jobs += layout.new({key: runs for key, runs in missing.items() if runs}, study.runs.start + study.kept_runs)
            self._manifest = manifest.with_jobs(jobs)
            if folder.claim(seen, self._manifest):
                break
        owners = {self._runner.job(*job[:4]): job.shard for job in jobs}
        self.pieces = [piece for piece in in_order(list(owners)) if not manifest.rows.keys().isdisjoint(piece.keys)]
        self.own_pieces = [piece for piece in self.pieces if self._shard in (owners[piece.job], (1, 1))]

    def _lay_out(self, keys: Iterable[str]) -> list[Piece]:
        runs = self._study.runs
        return in_order(
            self._runner.lay_out(dict.fromkeys(keys, runs), runs.start + self._study.kept_runs, self._machine)
        )

    def play(self, pieces: Sequence[Piece], outcomes: Outcomes | None) -> None:
        """Play those of the pieces that the folder lacks, and add all of them to `outcomes`."""
        folder, lock, missing = self._folder, threading.Lock(), []
        stored = functools.lru_cache(maxsize=4)(folder.load if folder else lambda piece: None)

        def join(piece: Piece, fetch: Any) -> None:
            def outcome_of(member: int) -> Outcome:
                return fetch(piece)[member]

            if outcomes:
                with lock:
                    for member, key in enumerate(piece.keys):
                        outcomes.add(key, piece.runs, functools.partial(outcome_of, member))

        def deliver(piece: Piece, played: list[Outcome]) -> None:
            if folder:
                folder.save(piece, played)
            join(piece, lambda piece: played)

        for piece in pieces:
            if stored(piece):
                join(piece, stored)
            else:
                missing.append(piece)
        try:
            with (
                progress_bar(sum(piece.size for piece in missing), self._progress) as advance,
                _heeding_sigterm(folder),
            ):
                if self._executor is None:
                    self._runner.play_all(missing, deliver, advance)
                else:
                    remote.play_on(self._executor, self._runner, missing, deliver, advance)
        except InputError:
            if folder:
                folder.release_if_empty()
            raise

    def finish(self) -> Result:
        study, rows, outcomes = self._study, self._runner.rows, Outcomes(self._study.runs.start)
        self.play(self.pieces, outcomes)
        # Float32 was only ever a short cut, so a row that fails in it gets a second try.
        retried = {
            key: f"{key} in float64"
            for key in self._keys
            if study.precision == "auto" and rows[key].dtype == "float32" and outcomes.whole(key).finals["status"].any()
        }
        rows.update({new: dataclasses.replace(rows[old], dtype="float64") for old, new in retried.items()})
        again = self._lay_out(retried.values())
        if again:
            self.play(again, outcomes)

        final = [
            dataclasses.replace(row, dtype="float64") if key in retried else row
            for row, key in zip(study.rows, self._keys, strict=True)
        ]
        # An extended study may have kept fewer curves at first.
        kept = min(piece.job.kept_runs for piece in self.pieces + again) - study.runs.start
        whole = [outcomes.whole(retried.get(key, key)) for key in self._keys]
        result = assemble(study._replace(rows=final, kept_runs=kept), self._theory, whole)
        if self._folder:
            self._folder.publish(result, self._manifest)
        return result


@contextlib.contextmanager
def _heeding_sigterm(folder: Folder | None) -> Iterator[None]:
    """SIGTERM, which schedulers send, stops a study as Ctrl-C does, unless the program has a plan of its own for it."""
    is_ours = (
        threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )
    if folder is None or not is_ours:
        yield
        return

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one must not cut the saving short
        raise Terminated(128 + signal.SIGTERM)

    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
