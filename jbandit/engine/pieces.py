"""A study as a set of independent pieces."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jbandit.core.stack import signature
from jbandit.engine.batch import Programs, Work
from jbandit.engine.cell import Cell
from jbandit.engine.tiling import Tile

Cells = Mapping[str, Cell]  # by a key that stands for all that decides a cell's numbers


class Job(NamedTuple):
    """Cells that share a compilation, over a range of runs. Its tile fixes the pieces, and so their rounding."""

    keys: tuple[str, ...]
    runs: range
    tile: Tile
    kept_runs: int  # runs below this number keep their whole curves

    def pieces(self, cells: Cells) -> Iterator["Piece"]:
        width = self.tile.runs if cells[self.keys[0]].game().is_random() else len(self.runs)
        for first_run in range(0, len(self.runs), width):
            for first in range(0, len(self.keys), self.tile.points):
                members = range(len(self.keys))[first : first + self.tile.points]
                yield Piece(self, members, self.runs[first_run : first_run + width])


class Piece(NamedTuple):
    """One tile of a job, over the whole horizon."""

    job: Job
    members: range
    runs: range

    @property
    def keys(self) -> tuple[str, ...]:
        return self.job.keys[self.members.start : self.members.stop]

    @property
    def name(self) -> str:
        """A file name that follows from the piece's contents."""
        digest = hashlib.sha256(repr((self.keys, self.job.kept_runs)).encode()).hexdigest()[:24]
        return f"{digest}-{self.runs.start}-{self.runs.stop}"

    def rounds(self, cells: Cells) -> int:
        """The learner-rounds that it stands for."""
        return len(self.members) * len(self.runs) * int(cells[self.keys[0]].arena.checkpoints[-1])


def work_of(cells: Sequence[Cell]) -> Work:
    return Work([cell.game() for cell in cells], cells[0].logged_rounds(), cells[0].dtype)


def lay_out(cells: Cells, runs: Mapping[str, range], kept_runs: int, workers: int, programs: Programs) -> list[Job]:
    """Jobs that play each named cell over its range of runs, in pieces enough to keep `workers` busy."""
    groups: dict[Hashable, list[str]] = defaultdict(list)
    for key, own in runs.items():
        cell = cells[key]
        logged = cell.arena.checkpoints.tobytes(), cell.arena.comparator.replays
        groups[signature(cell.game()), logged, cell.dtype, own].append(key)
    jobs = []
    for keys in groups.values():
        tile = work_of([cells[key] for key in keys]).tile(len(runs[keys[0]]), workers, programs)
        jobs.append(Job(tuple(keys), runs[keys[0]], tile, kept_runs))
    return jobs


def in_order(jobs: Sequence[Job], cells: Cells) -> list[Piece]:
    """All pieces, by run and then job by job.

    Neighbours then share comparators, jobs compile side by side, and the pace stays steady enough to tell the
    time left.
    """
    return sorted((piece for job in jobs for piece in job.pieces(cells)), key=lambda p: (p.runs.start, p.members.start))
