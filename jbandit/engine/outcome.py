"""What is kept of each row, in memory that does not grow with T, and how the parts of it are joined."""

import enum
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Failure(enum.IntFlag):
    """Why a run failed. A run's status is the sum of these, or 0."""

    NOT_FINITE = 1
    OUTSIDE_DOMAIN = 2
    NEWTON_UNCONVERGED = 4
    COMPARATOR_UNSOLVED = 8
    STATE_NAN = 16
    OUT_OF_RANGE = 32


class Moments(NamedTuple):
    """The running mean and sum of squared deviations over runs."""

    runs: int
    mean: np.ndarray
    squares: np.ndarray

    @np.errstate(invalid="ignore", over="ignore")
    def merged(self, other: "Moments") -> "Moments":
        runs, gap = self.runs + other.runs, other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * (self.runs * other.runs / runs)
        return Moments(runs, self.mean + gap * (other.runs / runs), squares)


class Outcome(NamedTuple):
    """A row's results over consecutive runs."""

    finals: dict[str, np.ndarray]  # [run] at the horizon, for every run
    moments: dict[str, Moments]  # [checkpoint, ...]
    curves: dict[str, np.ndarray]  # for the study's first runs: [run, checkpoint, ...], or the comparator's points
    machines: frozenset[tuple[str, str]] = frozenset()  # the devices and versions of JAX that computed it
    first_nan: str = ""  # where and when the first such run's state held NaN
    seconds: float = np.nan  # the row's share of the time spent playing
    played_by: frozenset[str] = frozenset(["loop"])


class Outcomes:
    """Joins each row's outcomes as they come. Moments are merged in the order of the runs, which fixes their digits."""

    def __init__(self, first_run: int) -> None:
        self._first_run = first_run
        self._joined: dict[str, list[Outcome]] = {}  # only the last has moments, which cover them all
        self._early: dict[tuple[str, int], Callable[[], Outcome]] = {}

    def add(self, key: str, runs: range, fetch: Callable[[], Outcome]) -> None:
        """`fetch` is called once the earlier runs are in."""
        parts = self._joined.setdefault(key, [])
        self._early[key, runs.start] = fetch
        while due := self._early.pop((key, self._first_run + (parts[-1].moments["regret"].runs if parts else 0)), None):
            part = due()
            if parts:
                merged = {name: moments.merged(part.moments[name]) for name, moments in parts[-1].moments.items()}
                parts[-1], part = parts[-1]._replace(moments={}), part._replace(moments=merged)
            parts.append(part)

    def whole(self, key: str) -> Outcome:
        parts = self._joined[key]
        if len(parts) > 1:
            finals = {name: np.concatenate([part.finals[name] for part in parts]) for name in parts[0].finals}
            curves = {name: np.concatenate([part.curves[name] for part in parts]) for name in parts[0].curves}
            machines = frozenset().union(*(part.machines for part in parts))
            first_nan = next((part.first_nan for part in parts if part.first_nan), "")
            seconds = sum(part.seconds for part in parts)
            played_by = frozenset().union(*(part.played_by for part in parts))
            parts[:] = [Outcome(finals, parts[-1].moments, curves, machines, first_nan, seconds, played_by)]
        return parts[0]
