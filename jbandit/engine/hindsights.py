"""Each comparator's results, worked out once for all learners."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable

import jax
import numpy as np

from jbandit.core import compiling
from jbandit.engine import machine
from jbandit.engine.batch import Batch, Programs, Work
from jbandit.engine.cell import Arena, Cell
from jbandit.engine.processes import Readings
from jbandit.protocol import Hindsight, History

_CACHE_BYTES = 2**28


class _Block:
    """The comparator of one arena over one range of runs."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.hindsight: Hindsight | None = None


class Hindsights:
    """Surveys environments that do not react, a block of runs at a time, and keeps the latest blocks."""

    def __init__(self, seed: int, runs: range, width: int, programs: Programs, heed: Callable[[], None]) -> None:
        self._seed, self._runs, self._width = seed, runs, min(width, len(runs))
        self._programs, self._heed = programs, heed
        self._lock = threading.Lock()
        self._blocks: OrderedDict[tuple[int, str, int], _Block] = OrderedDict()

    def of(self, cell: Cell, runs: range) -> Hindsight:
        """The hindsight of a cell's arena over `runs`."""
        arena, dtype = cell.arena, _survey_dtype(cell)
        if not (arena.comparator.watches and arena.survey().is_random()):
            return self._block(arena, dtype, self._runs[:1])
        first, last = runs.start - self._runs.start, runs.stop - self._runs.start
        starts = range(first - first % self._width, last, self._width)
        blocks = [self._block(arena, dtype, self._runs[start : start + self._width]) for start in starts]
        own = slice(first - starts[0], last - starts[0])
        return jax.tree.map(lambda *each: np.concatenate(each)[own] if len(each) > 1 else each[0][own], *blocks)

    def _block(self, arena: Arena, dtype: str, runs: range) -> Hindsight:
        key = id(arena), dtype, runs.start
        room = max(_CACHE_BYTES // (16 * self._width * len(arena.checkpoints)), 4 * machine.workers())
        with self._lock:
            block = self._blocks.setdefault(key, _Block())
            self._blocks.move_to_end(key)
            if len(self._blocks) > room:
                self._blocks.popitem(last=False)
        with block.lock:
            if block.hindsight is None:
                block.hindsight = self._survey(arena, dtype, runs)
            return block.hindsight

    def _survey(self, arena: Arena, dtype: str, runs: range) -> Hindsight:
        if not arena.comparator.watches:
            return solve(arena, None)
        work = Work([arena.survey()], arena.logged_rounds(), dtype)
        tile = work.tile(self._width, 1, self._programs)
        run = functools.partial(Batch(work, tile, self._seed, self._programs).run, range(1))
        tiles = [runs[first : first + tile.runs] for first in range(0, len(runs), tile.runs)]
        parts = [solve(arena, run(some, lambda rounds: self._heed())[0]) for some in tiles]
        return jax.tree.map(lambda *each: np.concatenate(each), *parts)


def solve(arena: Arena, readings: Readings | None) -> Hindsight:
    """The comparator's results from what it gathered, with a row of each for every run surveyed."""
    scored = slice(None) if arena.scored is None else arena.scored
    history, runs = History(arena.checkpoints[scored], {}), 1
    if readings is not None:
        sums = jax.tree.map(lambda leaf: leaf[:, scored], at_checkpoints(arena, readings).sums["comparator"])
        history = history._replace(sums=sums, scenes=readings.latest.get("scene"))
        runs = max(map(len, jax.tree.leaves(history[1:])), default=1)
    with compiling.precision("float64"):
        hindsight = arena.comparator.solve(history)
    loss = np.full((len(hindsight.loss), len(arena.checkpoints)), np.nan)
    loss[:, scored] = hindsight.loss
    hindsight = hindsight._replace(loss=loss, solved=hindsight.solved & np.isfinite(hindsight.loss).all(axis=1))
    return jax.tree.map(lambda leaf: np.broadcast_to(leaf, (runs, *leaf.shape[1:])), hindsight)


def at_checkpoints(arena: Arena, readings: Readings) -> Readings:
    """Readings logged for a comparator, which may be in every round, thinned to the checkpoints."""
    if not arena.comparator.replays:
        return readings
    sums, latest = jax.tree.map(lambda leaf: leaf[:, arena.checkpoints - 1], (readings.sums, readings.latest))
    return Readings(sums, latest, readings.peaks)


def _survey_dtype(cell: Cell) -> str:
    """Float64, unless float32 was forced on scenes that it may change: `jax.random` draws differently in it."""
    env = cell.arena.env
    differs = env.draws().on_demand and not env.tolerates(compiling.FLOAT32_EPSILON)
    return cell.dtype if differs else "float64"
