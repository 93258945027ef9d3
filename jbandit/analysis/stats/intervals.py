"""Intervals for mean regret: at the horizon, along a curve, and between two rows.

Each is Student's, stretched on the side where one more run could lie far out. `risk` is 1 less the confidence.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from jbandit.analysis import rows
from jbandit.analysis.stats.statistics import Numbers, most_outlier, outlier_score, reach, standard_error
from jbandit.analysis.stats.stuck_runs import runs_of, unseen_excess
from jbandit.core import checks

_LEAST_CURVES_TO_CORRELATE = 8
LIKE_REGRET = ("regret", "realised_regret", "loss")  # a stuck run adds as much to each
_NUMBERS_AT_ONCE = 2**18


class Estimate(NamedTuple):
    """Means, their standard errors, and the ends of their intervals."""

    mean: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Sample(NamedTuple):
    """A statistic's final values, with what else an interval needs."""

    values: np.ndarray  # [row, run], and NaN throughout a row with a failed run
    unseen: np.ndarray  # [row]: how far above the mean a stuck run could end
    rounding: np.ndarray  # [row]: how far a value can move by rounding alone

    def of_rows(self, chosen: np.ndarray) -> Sample:
        return Sample(*(each[chosen] for each in self))


def sample_of(data: xr.Dataset, statistic: str) -> Sample:
    values, is_average = rows.per_run(data, statistic).astype(float), rows.is_average(data, statistic)
    if statistic not in LIKE_REGRET and not is_average:
        return Sample(values, *np.zeros((2, len(values))))
    runs = runs_of(data)
    rounds = runs.horizon if is_average else 1
    return Sample(values, unseen_excess(runs) / rounds, runs.rounding / rounds)


def final(data: xr.Dataset, statistic: str, risk: float) -> Estimate:
    """Each row's value of any statistic at its horizon. One that is not a kind of regret gets Student's interval."""
    (values, unseen, _), count = sample_of(data, statistic), data.sizes["run"]
    error, skewed = standard_error(values), statistic in LIKE_REGRET or rows.is_average(data, statistic)
    above = np.maximum(outlier_score(values) * error * math.sqrt(count), unseen) if skewed else 0.0
    return _estimate(values.mean(axis=1), error, count, risk, 0.0, above)


def final_regret(data: xr.Dataset, risk: float) -> Estimate:
    """Each row's regret at its horizon."""
    runs, count = runs_of(data), data.sizes["run"]
    mean, error = rows.at_horizon(data, "regret_mean"), rows.at_horizon(data, "regret_se")
    above = np.maximum(outlier_score(runs.regret) * error * math.sqrt(count), unseen_excess(runs))
    return _estimate(mean, error, count, risk, 0.0, above)


def band(data: xr.Dataset, statistic: str, risk: float, *, simultaneous: bool) -> Estimate:
    """A statistic as [row, checkpoint]. The pointwise band for regret ends at `final_regret`'s interval."""
    if rows.is_average(data, statistic):
        return Estimate(
            *(each / data["round"].values for each in band(data, "regret", risk, simultaneous=simultaneous))
        )
    (mean, error), count = rows.curve_of(data, statistic), data.sizes["run"]
    rounds, kept = data["round"].values, data[f"{statistic}_curves"].values.swapaxes(1, 2)
    spread = error * math.sqrt(count)
    below = above = np.zeros(mean.shape)
    if statistic in ("regret", "realised_regret"):
        runs, horizon = runs_of(data), data["horizon"].values[:, None]
        whole = kept.shape[2] == count
        scores = outlier_score(kept) if whole else outlier_score(rows.per_run(data, statistic))[:, None]
        # A stuck run gathers its excess no faster than the worst choice does.
        unseen, elapsed = unseen_excess(runs)[:, None], rounds / horizon
        unseen_so_far = np.clip(runs.worst[:, None] * elapsed - mean, unseen * elapsed, unseen)
        above = np.maximum(scores * spread, unseen_so_far)
        if simultaneous:
            # Early regret takes few values, and at some checkpoint the runs will agree by chance.
            one_round = np.where((spread > 0).any(axis=1), runs.worst, 0)[:, None] / horizon
            below, above = below + one_round, np.maximum(above, one_round)
    if checks.checked("simultaneous", checks.flag, simultaneous):
        return _estimate(mean, error, count, risk / _chances_to_miss(rounds, kept, count, risk)[:, None], below, above)
    return _estimate(mean, error, count, risk, below, above)


def gaps(sample: Sample, first: np.ndarray, second: np.ndarray, risk: Numbers) -> Estimate:
    """Each of the `first` rows less the matching `second` row, run by run."""
    one, other = sample.of_rows(first), sample.of_rows(second)
    apart, count = one.values - other.values, sample.values.shape[1]
    error, total = standard_error(apart), one.values.var(axis=1) + other.values.var(axis=1)

    def excess(own: Sample, signed_gaps: np.ndarray) -> np.ndarray:
        """A row's bad runs stretch one side, as far as that row is the source of the variance."""
        share = own.values.var(axis=1) / np.where(total > 0, total, np.inf)
        return np.maximum(share * outlier_score(signed_gaps) * error * math.sqrt(count), own.unseen)

    return _estimate(apart.mean(axis=1), error, count, risk, excess(other, -apart), excess(one, apart))


def wins_and_losses(sample: Sample, chosen: np.ndarray, risk: float) -> tuple[np.ndarray, np.ndarray]:
    """For each chosen row, how many rows it lies clearly below, and clearly above, by the intervals of `gaps`.

    One product of matrices bounds every pair's interval from within and without. Only the few pairs that this leaves
    open are worked out run by run.
    """
    (size, count), mean = sample.values.shape, sample.values.mean(axis=1)
    wins, losses = np.zeros((2, len(chosen)), int)
    if count == 1:
        return wins, losses
    centred = sample.values - mean[:, None]
    squares, farthest = np.sum(centred**2, axis=1), np.abs(centred).max(axis=1)
    for places in _batches(np.arange(len(chosen)), size):
        own, rival = chosen[places, None], np.arange(size)
        better, worse = np.where(mean[own] <= mean, own, rival), np.where(mean[own] <= mean, rival, own)
        rounding = sample.rounding[own] + sample.rounding
        lead, total = mean[worse] - mean[better] - rounding, squares[own] + squares
        apart = total - 2 * centred[chosen[places]] @ centred.T
        least, most = (np.sqrt(np.maximum(apart + slip * total, 0) / (count - 1)) for slip in (-1e-10, 1e-10))
        share, unseen = squares[better] / np.where(total > 0, total, np.inf), sample.unseen[better]
        excess = np.maximum(share * most_outlier(most, farthest[own] + farthest, count), unseen)
        decided = lead > reach(most / math.sqrt(count), count, risk, excess)
        undecided = lead <= reach(least / math.sqrt(count), count, risk, unseen)
        for pairs in _batches(np.flatnonzero(~decided & ~undecided), count):
            decided.flat[pairs] = gaps(sample, worse.flat[pairs], better.flat[pairs], risk).low > rounding.flat[pairs]
        wins[places], losses[places] = (
            np.sum(decided & (better == own), axis=1),
            np.sum(decided & (worse == own), axis=1),
        )
    return wins, losses


def _batches(indices: np.ndarray, numbers_each: int) -> list[np.ndarray]:
    step = max(1, _NUMBERS_AT_ONCE // numbers_each)
    return [indices[start : start + step] for start in range(0, len(indices), step)]


def _estimate(
    mean: np.ndarray, error: np.ndarray, count: int, risk: Numbers, below: Numbers, above: Numbers
) -> Estimate:
    return Estimate(mean, error, mean - reach(error, count, risk, below), mean + reach(error, count, risk, above))


def _chances_to_miss(rounds: np.ndarray, kept: np.ndarray, count: int, risk: float) -> np.ndarray:
    """For each row, how many times likelier its band is to miss somewhere than at one checkpoint.

    By the tube formula, that grows with the sum of the angles between the runs' values at neighbouring checkpoints.
    `kept` is [row, checkpoint, run].
    """
    checkpoints = np.isfinite(rounds).sum(axis=1)
    if kept.shape[2] < _LEAST_CURVES_TO_CORRELATE:
        return checkpoints
    centred = kept - kept.mean(axis=2, keepdims=True, dtype=float)
    sizes = np.linalg.norm(centred, axis=2, keepdims=True)
    directions = centred / np.where(sizes > 0, sizes, np.inf)
    cosines = np.clip(np.sum(directions[:, 1:] * directions[:, :-1], axis=2), -1, 1)
    length = np.nansum(np.arccos(cosines) * (sizes[:, 1:, 0] > 0), axis=1)
    height = -stdtrit(count - 1, risk / (2 * checkpoints))
    return np.minimum(checkpoints, 1 + length * height / math.sqrt(2 * math.pi))
