"""How much a rare run could lose by being stuck on a wrong action.

A sample often holds no such run, and its final values then show no sign of one. What does show is how the other runs
explored: their regret came to rest, or it went on rising at a low, steady rate.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import xarray as xr

from jbandit.analysis import rows

# For each last share of the horizon over which a run can rest, the share of the runs that must do so. A learner that
# still explores often has a short rest by chance.
_LEAST_RESTING = {1 / 2: 1 / 8, 1 / 4: 1 / 2, 1 / 8: 7 / 8}
_AGREEMENT = 0.9  # of the runs that rest at all. The rests of a learner that still explores are of every length.
_ABRUPT_RATIO, _LEAST_ROUNDS_TO_JUDGE = 3.5, 4
_STEADY_RATIO = 0.75  # of the late rate of regret to the earlier one. It is 0.38 for ln t, and 0.62 for √t.
_ROUNDING = 2 * float(np.finfo(np.float32).eps)  # of the total loss


class Runs(NamedTuple):
    """All that an interval for final regret rests on."""

    regret: np.ndarray  # [row, run], and NaN throughout a row with a failed run
    settled: np.ndarray  # [row, run]: the last share of the horizon over which regret did not move, or NaN
    worst: np.ndarray  # [row]: the regret of the worst fixed choice, or 0 if runs cannot differ
    recovers: np.ndarray  # [row]: whether the learner would see that it had settled wrongly, and move on
    steady_rate: np.ndarray  # [row]: regret a round, if the learner explores its actions at a fixed rate, or NaN
    horizon: np.ndarray  # [row]
    rounding: np.ndarray  # [row]: how far regret can move by rounding alone

    def of_rows(self, chosen: np.ndarray) -> Runs:
        return Runs(*(values[chosen] for values in self))

    def followed_by(self, later: Runs) -> Runs:
        """These runs and more of the same rows."""
        return later._replace(
            regret=np.hstack([self.regret, later.regret]),
            settled=np.hstack([self.settled, later.settled]),
            worst=np.fmax(self.worst, later.worst),
        )


def runs_of(data: xr.Dataset) -> Runs:
    """A result's runs. Where it does not say how they settled or what is worst, its kept curves stand in."""
    regret = rows.per_run(data, "regret").astype(float)
    settled, worst = data["final_settled"].values.astype(float), data["worst_regret"].values.astype(float)
    rounds, mean = data["round"].values, data["regret_mean"].values
    sees_all, discrete = data["sees_all"].values == 1, data["discrete"].values
    curves = data["regret_curves"].values[:, : regret.shape[1]]
    rounding = _ROUNDING * np.abs(rows.per_run(data, "loss")).max(axis=1)
    unknown = np.isnan(settled[:, 0])
    settled[unknown, : curves.shape[1]] = _settled(rounds[unknown], curves[unknown], rounding[unknown])

    realised = rows.per_run(data, "realised_regret") if "final_realised_regret" in data else regret
    alike = (np.ptp(regret, axis=1) == 0) & ~(np.abs(realised - regret).max(axis=1) > rounding)
    unknown = ~np.isfinite(worst)
    worst[unknown] = _steepest(rounds[unknown], curves[unknown]) * ~alike[unknown]
    # A learner draws its action even from a certain choice. Equal runs that erred and met no noise are deterministic.
    worst[alike & (discrete == 1) & (np.abs(regret[:, 0]) > rounding)] = 0

    recovers = sees_all & ~_stops_abruptly(rounds, mean, rounding)
    steady_rate = np.where((discrete != 0) & ~sees_all, _steady_rate(rounds, mean), np.nan)
    return Runs(regret, settled, worst, recovers, steady_rate, data["horizon"].values, rounding)


def unseen_excess(runs: Runs) -> np.ndarray:
    """For each row, how far above the mean a stuck run could end. It is 0 where nothing points to one."""
    rest = _common_rest(runs.settled)
    return np.where(rest > 0, _after_committing(runs, rest), _while_exploring(runs))


def _after_committing(runs: Runs, rest: np.ndarray) -> np.ndarray:
    mean, spread = runs.regret.mean(axis=1), runs.regret.std(axis=1)
    # A run that rests over the last quarter but not the last half can have been wrong for half the horizon at most.
    to_the_end = np.clip(runs.worst - mean, 0, 2 * rest * np.maximum(runs.worst, 0))
    # A learner that recovers pays until it does. That wait is long-tailed where its spread rivals its mean.
    varies = spread > runs.rounding
    variation = spread / np.where(varies, np.maximum(np.abs(mean), spread), np.inf)
    until_it_recovers = (runs.regret.max(axis=1) - mean) * (1 + 3 * variation**2)
    return np.where(runs.recovers & varies, until_it_recovers, to_the_end)


def _while_exploring(runs: Runs) -> np.ndarray:
    """A run that misjudges the best action is stuck until it has tried it again, and more often if gaps are small."""
    explores = (runs.steady_rate > 0) & (runs.worst > 0) & (np.mean(runs.settled == 1 / 2, axis=1) <= 1 - _AGREEMENT)
    gap = np.where(explores, runs.worst / runs.horizon, np.nan)
    late_tries = runs.steady_rate / gap * runs.horizon / 2
    waits = np.clip(0.6 / gap, 0.75, 3)  # fitted to ε-greedy play on losses from 0 to 1
    return np.where(explores, runs.worst * np.minimum(1, waits / (1 + late_tries)), 0)


def _common_rest(settled: np.ndarray) -> np.ndarray:
    """The last share of the horizon over which each row's runs have committed, or 0."""
    known, resting = np.isfinite(settled).sum(axis=1), (settled > 0).sum(axis=1)
    rest = np.zeros(len(settled))
    for share, least in _LEAST_RESTING.items():
        alike = (settled == share).sum(axis=1)
        rest[(alike > 0) & (alike >= least * known) & (alike >= _AGREEMENT * resting)] = share
    return rest


def _steady_rate(rounds: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The slope of mean regret over the last half of the horizon, or NaN if it is clearly lower than before."""
    horizon = np.nanmax(rounds, axis=1)
    marks = [share * horizon for share in (1 / 8, 1 / 2, 1)]
    spans = np.diff([_at(rounds, rounds, mark) for mark in marks], axis=0)
    early, late = np.diff([_at(rounds, mean, mark) for mark in marks], axis=0) / np.where(spans > 0, spans, np.nan)
    return np.where(late >= _STEADY_RATIO * early, late, np.nan)


def _stops_abruptly(rounds: np.ndarray, mean: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Whether mean regret grew steadily and then stopped, as on a schedule. That of a learner that goes on tapers."""
    final = _at(rounds, mean, np.nanmax(rounds, axis=1))[:, None]
    halfway = np.where((mean > rounding[:, None]) & (mean <= final / 2), rounds, 0).max(axis=1)
    stop = np.where(mean >= final - rounding[:, None], rounds, np.inf).min(axis=1)
    return (halfway >= _LEAST_ROUNDS_TO_JUDGE) & (stop <= _ABRUPT_RATIO * halfway)


def _settled(rounds: np.ndarray, curves: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """`Runs.settled` from curves [row, run, checkpoint], as far as their checkpoints show it."""
    horizon = np.nanmax(rounds, axis=1)
    final = _at(rounds, curves, horizon)
    settled = np.zeros(final.shape)
    for share in sorted(_LEAST_RESTING):
        start = np.ceil((1 - share) * horizon)
        still = np.abs(final - _at(rounds, curves, start)) <= rounding[:, None]
        settled[still & ((rounds[:, 0] <= start) & (start < horizon))[:, None]] = share
    return settled


def _steepest(rounds: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """The regret of a run that rose throughout as steeply as any of these curves ever did."""
    slopes = np.diff(curves, prepend=0) / np.diff(rounds, prepend=0)[:, None]
    return np.fmax.reduce(slopes, axis=(1, 2), initial=0) * np.nanmax(rounds, axis=1)


def _at(rounds: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Values [row, ..., checkpoint] at each row's last checkpoint up to the wanted round."""
    return values[np.arange(len(rounds)), ..., (rounds <= wanted[:, None]).sum(axis=1) - 1]
