"""Find the lowest, or the highest, of noisy means over grids and ranges. `tune` and `worst_case` both do."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.stats import qmc

from jbandit.analysis.result import Result
from jbandit.analysis.rows import per_run
from jbandit.analysis.stats.intervals import LIKE_REGRET, Sample, gaps
from jbandit.analysis.stats.stuck_runs import runs_of, unseen_excess
from jbandit.core.describe import describe
from jbandit.core.sweep import Between, count_points, expand, ranges_of, with_values
from jbandit.engine.arena import Row
from jbandit.errors import InputError
from jbandit.study.expand import require_few_rows, require_memory

T = TypeVar("T")

_FIRST_STAGE, _GROWTH = 16, 4
_DROPPING_RISK = 0.002  # a point goes once the 99.8% interval for how far it trails the leader is above 0
_EXPLORING_RUNS, _MOST_GENERATIONS, _FINALISTS = 64, 12, 8
_PLACES = 64  # that a generation tries in the ranges of one point
_BYTES_A_SCORE, _BYTES_A_NUMBER = 48, 24
_EDGE = 0.02  # of a range


class Point(NamedTuple):
    values: dict[str, Any]  # what is searched, by dotted name
    module: Any  # a learner or an environment, which may still hold ranges


class Found(NamedTuple):
    point: Point
    mean: float  # on the runs that chose it, which flatter it
    edges: tuple[str, ...]  # a clause for each value that lies at an end of what was searched
    selection: pd.DataFrame
    scan: Result  # the first points, which cover all that was searched
    failure: str = ""  # why runs failed at the point, if that is what was sought


class _Failed(Exception):
    """Its arguments are a point, and why runs failed there."""


class Search:
    """`row_of` makes a point's row, and `play` plays rows over some of the first `seeds` runs."""

    def __init__(
        self,
        row_of: Callable[[Point], Row],
        play: Callable[[list[Row], range], Result],
        seeds: int,
        statistic: str = "regret",
        *,
        highest: bool = False,
        seeks_failure: bool = False,
    ) -> None:
        self._seeks_failure = seeks_failure
        self._row_of, self._play, self._seeds, self._statistic = row_of, play, seeds, statistic
        self._sign, self._rng = -1 if highest else 1, np.random.default_rng(0)
        self._seen: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._scan: Result | None = None

    def best_of(self, points: Sequence[Point], guesses: Callable[[Point], np.ndarray] | None = None) -> Found:
        """Ranges are narrowed down first. `guesses` gives places in a point's ranges to start from, as rows."""
        finalists = [point for point in points if not ranges_of(point.module)]
        if len({repr(describe(point.values)) for point in finalists}) < len(finalists):
            raise InputError("Two points of the search look alike. List each once, and give functions different names.")
        try:
            if ranged := [point for point in points if ranges_of(point.module)]:
                finalists += self._narrowed(ranged, guesses)
            (best, mean), failure = self._race(finalists), ""
        except _Failed as failed:
            (best, failure), mean = failed.args, np.nan
        assert self._scan is not None
        return Found(best, mean, tuple(_edges(best, points)), pd.DataFrame(self._seen.values()), self._scan, failure)

    def _narrowed(self, points: Sequence[Point], guesses: Callable[[Point], np.ndarray] | None) -> list[Point]:
        """Each generation scatters about the best quarter of the last, ever more closely, and plays other runs."""
        sizes = [sum(each.size for each in ranges_of(point.module).values()) for point in points]
        places = [_first_places(size, self._rng) for size in sizes]
        if guesses:
            places = [np.vstack([own, guesses(point)]) for own, point in zip(places, points, strict=True)]
        count, generations = min(self._seeds, _EXPLORING_RUNS), min(1 + 2 * max(sizes), _MOST_GENERATIONS)
        finalists: list[Point] = []
        for generation in range(generations):
            first = generation % (self._seeds // count) * count
            tried = [list(map(_placer(point), own)) for point, own in zip(points, places, strict=True)]
            scores = iter(self._scores(list(itertools.chain(*tried)), range(first, first + count)))
            for index, (own, size) in enumerate(zip(tried, sizes, strict=True)):
                order = np.argsort(own_scores := np.fromiter(scores, float, len(own)))[: np.isfinite(own_scores).sum()]
                finalists += [own[i] for i in order[: _FINALISTS if generation == generations - 1 else 1]]
                if len(order):
                    reach = min(len(own) ** (-1 / size), 0.4) * (0.4 if size <= 2 else 0.75) ** generation
                    places[index] = self._scattered(places[index][order[: len(own) // 4]], len(own), reach)
        return finalists  # type: ignore[return-value]

    def _scattered(self, parents: np.ndarray, count: int, reach: float) -> np.ndarray:
        """The parents, and moves from them. In many dimensions a move changes only a few."""
        shape = count - len(parents), parents.shape[1]
        moves = reach * self._rng.normal(size=shape) * (self._rng.random(shape) < 4 / shape[1])
        return np.vstack([parents, np.clip(np.resize(parents, shape) + moves, 0, 1)])

    def _scores(self, points: Sequence[Point | InputError], runs: range) -> np.ndarray:
        """Lower is better. A place that is refused, or whose runs fail, has NaN."""
        rows: dict[tuple[Any, ...], tuple[Point, Row]] = {}
        keys, refusals = [], []
        for point in points:
            try:
                if isinstance(point, InputError):
                    raise point
                keys.append(_key(row := self._row_of(point)))
                rows.setdefault(keys[-1], (point, row))
            except InputError as error:
                keys.append(())
                refusals.append(error)
        if not rows:
            raise refusals[0]
        result = self._played(list(rows.values()), runs)
        means = per_run(result.data, self._statistic).mean(axis=1)
        self._note(list(rows.values()), len(runs), means, result)
        scores = dict(zip(rows, self._sign * means, strict=True))
        return np.array([scores.get(key, np.nan) for key in keys])

    def _race(self, points: Sequence[Point]) -> tuple[Point, float]:
        """The points play ever more runs, and those that clearly trail or fail are dropped."""
        distinct = {_key(row): (point, row) for point in points for row in [self._row_of(point)]}
        alive, played = list(distinct.values()), 0
        so_far, values = None, np.zeros((len(alive), 0))
        while True:
            runs = range(played, min(self._seeds, max(_FIRST_STAGE, _GROWTH * played)))
            stage, played = self._played(alive, runs), runs.stop
            so_far = runs_of(stage.data) if so_far is None else so_far.followed_by(runs_of(stage.data))
            values = np.hstack([values, per_run(stage.data, self._statistic)])
            self._note(alive, played, means := values.mean(axis=1), stage)
            leader = int(np.nanargmin(self._sign * means))
            stays = np.arange(len(alive)) == leader
            if played < self._seeds:
                sample = Sample(values, unseen_excess(so_far) * (self._statistic in LIKE_REGRET), so_far.rounding)
                worse, better = (np.arange(len(alive)), np.full(len(alive), leader))[:: self._sign]
                stays |= gaps(sample, worse, better, _DROPPING_RISK).low <= 0  # a failed row has no interval
            if stays.sum() == 1:
                return alive[leader][0], float(means[leader])
            alive, so_far, values = list(itertools.compress(alive, stays)), so_far.of_rows(stays), values[stays]

    def _played(self, tried: list[tuple[Point, Row]], runs: range) -> Result:
        result = self._play([row for _, row in tried], runs)
        self._scan = self._scan or result
        return result

    def _note(self, tried: list[tuple[Point, Row]], runs: int, means: np.ndarray, result: Result) -> None:
        """Keep the means, and end the search if runs failed where that is sought, or everywhere."""
        for (_, row), mean in zip(tried, means, strict=True):
            self._seen[_key(row)] = row.swept | {"runs": runs, self._statistic: mean}
        failed = np.isnan(means)
        if self._seeks_failure and failed.any():
            raise _Failed(tried[np.argmax(failed)][0], result.failures()[0])
        if failed.all():
            raise InputError(f"Runs failed at every point that was left. {result.failures()[0]}")


def points_of(modules: Sequence[Any], seeds: int) -> list[Point]:
    """The points of the modules' grids, with their ranges left in. A search that could not fit is refused."""
    count = sum(count_points(module, keeping_ranges=True) for module in modules)
    numbers = max(sum(each.size for each in ranges_of(module).values()) for module in modules)
    require_few_rows(count * (_PLACES if numbers else 1))
    held = count * (_BYTES_A_SCORE * seeds + _BYTES_A_NUMBER * _PLACES * numbers)
    subject = f"A search of {count:,} points by {seeds:,} seeds, with {numbers:,} numbers in its ranges,"
    require_memory(held, subject, "Lower seeds, or search less.")
    return [Point(*point) for module in modules for point in expand(module, keeping_ranges=True)]


def at_middle(points: Sequence[Point], use: Callable[[Any], T]) -> T:
    """`use` of the module in the middle of a search. Where that is refused, of the nearest place in its ranges."""
    point = points[len(points) // 2]
    size, refusals = sum(each.size for each in ranges_of(point.module).values()), []
    places = (
        np.vstack([np.full(size, 0.5), _first_places(size, np.random.default_rng(0))]) if size else np.zeros((1, 0))
    )
    for place in sorted(places, key=lambda own: np.abs(own - 0.5).sum()):
        try:
            if isinstance(placed := _placer(point)(place) if size else point, InputError):
                raise placed
            return use(placed.module)
        except InputError as error:
            refusals.append(error)
    raise refusals[0]


def _first_places(size: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly spread through the unit cube, with some of its corners."""
    if size == 1:
        return np.linspace(0, 1, _PLACES // 2)[:, None]
    corners = np.unique(np.vstack([np.zeros(size), np.ones(size), rng.integers(0, 2, (14, size))]), axis=0)
    return np.vstack([corners, qmc.LatinHypercube(size, seed=rng).random(_PLACES - len(corners))])


def _placer(point: Point) -> Callable[[np.ndarray], Point | InputError]:
    """From a place in the unit cube to the point with those shares of its ranges, or why there is none."""
    ranges = ranges_of(point.module)
    ends = np.cumsum([each.size for each in ranges.values()])[:-1]

    def placed(place: np.ndarray) -> Point | InputError:
        values = {key: each.at(own) for (key, each), own in zip(ranges.items(), np.split(place, ends), strict=True)}
        try:
            return Point(point.values | values, with_values(point.module, values))
        except InputError as error:
            return error

    return placed


def _key(row: Row) -> tuple[Any, ...]:
    return row.label, *row.swept.items()


def _edges(best: Point, points: Sequence[Point]) -> Iterator[str]:
    ranges: dict[str, Between] = {key: each for point in points for key, each in ranges_of(point.module).items()}
    for key, value in best.values.items():
        listed = {own for point in points if isinstance(own := point.values.get(key), int | float)}
        if key in ranges and np.ndim(value) == 0:
            share, what = ranges[key].share_of(value), "range"
        elif len(listed) > 1 and not isinstance(value, bool) and value in (min(listed), max(listed)):
            share, what = float(value == max(listed)), "grid"
        else:
            continue
        if not _EDGE < share < 1 - _EDGE:
            yield f"{key} = {value:.4g} is at the {'upper' if share > 0.5 else 'lower'} end of its {what}"
