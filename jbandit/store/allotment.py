"""Lay out the work that a folder lacks, so that it suits the machine and every shard has a part."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

from jbandit.core.machine import Machine
from jbandit.engine.arena import Row
from jbandit.engine.program import Programs
from jbandit.schedule.jobs import Piece
from jbandit.schedule.timetable import in_order, job_of, lay_out
from jbandit.store.folder import Folder
from jbandit.store.manifest import Shard, StoredJob

T = TypeVar("T", bound=Hashable)


class Allotment:
    """Each job belongs to one shard, which alone may cut it again. So shards on unlike machines leave no gap."""

    def __init__(
        self, rows: Mapping[str, Row], programs: Programs, folder: Folder, machine: Machine, shard: Shard
    ) -> None:
        self._rows, self._programs, self._folder, self._machine, self._shard = rows, programs, folder, machine, shard
        self._turns = itertools.count()

    def new(self, runs: Mapping[str, range], kept_runs: int, *, shared: bool = True) -> Iterator[StoredJob]:
        """Jobs for these rows' runs: divided among all the shards, or else for this one."""
        on_cpu, players, *_ = self._machine
        shards = [(i + 1, self._shard[1]) for i in range(self._shard[1])] if shared else [self._shard]
        everyone = self._machine.times(len(shards))
        for job in lay_out(self._rows, self._programs, runs, kept_runs, everyone):
            pieces, turn = in_order([job]), next(self._turns)
            places = {(piece.members, piece.runs): place for place, piece in enumerate(pieces)}

            def owner(piece: Piece, places: dict[tuple[range, range], int] = places, turn: int = turn) -> Shard:
                return shards[(places[piece.members, piece.runs] * len(shards) // len(places) + turn) % len(shards)]

            for shard, keys, own in _rectangles(pieces, owner):
                yield StoredJob(keys, own, job.cut, kept_runs, shard, on_cpu, players)

    def again(self, stored: StoredJob, live: Collection[str]) -> Iterator[StoredJob]:
        """A stored job, with what is still to play cut anew if it was cut for another machine or other shards."""
        shard, count = self._shard
        needs_sharing = count not in (1, stored.shard[1])
        has_moved, has_grown = stored.on_cpu != self._machine.on_cpu, 0 < stored.players < self._machine.players
        is_own = count == 1 or stored.shard == (shard, count)
        if not (needs_sharing or (is_own and (has_moved or has_grown))):
            yield stored
            return
        pieces = in_order([job_of(self._rows, self._programs, *stored[:4])])

        def progress(piece: Piece) -> str:
            if self._folder.holds(piece):
                return "done"
            if has_moved:  # to go on in the other machine's pieces would take longer than to start again
                self._folder.snapshot_of(piece).unlink(missing_ok=True)
            return "begun" if self._folder.snapshot_of(piece).exists() else "new"

        for state, keys, runs in _rectangles(pieces, progress):
            if state == "new":
                missing = {key: runs for key in keys if key in live}
                yield from self.new(missing, stored.kept_runs, shared=needs_sharing)
            else:
                owner = (next(self._turns) % count + 1, count) if needs_sharing else stored.shard
                yield stored._replace(keys=keys, runs=runs, shard=owner)


def _rectangles(pieces: Sequence[Piece], label: Callable[[Piece], T]) -> Iterator[tuple[T, list[str], range]]:
    """One job's pieces, joined into rows by runs that have one label. The job's cut gives the same pieces again."""
    columns: dict[range, list[Piece]] = defaultdict(list)
    for piece in pieces:
        columns[piece.members].append(piece)
    joined: dict[tuple[T, range], list[str]] = defaultdict(list)
    for column in columns.values():
        for own, group in itertools.groupby(column, label):
            stretch = list(group)
            joined[own, range(stretch[0].runs.start, stretch[-1].runs.stop)] += stretch[0].keys
    return ((own, keys, runs) for (own, runs), keys in joined.items())
