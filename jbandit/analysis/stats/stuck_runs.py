"""How much a rare run could lose by being stuck on a wrong choice.

A sample often holds no such run, and its final values then show no sign of one. What does show is that the other runs
had stopped learning. Each sign is read from all the runs, however few of them keep their curves.
"""

import numpy as np
import xarray as xr

from jbandit.analysis import rows

_SPELL = 1 / 8  # of the horizon. A learner that still explores is often quiet for less.
_ROUNDING = 2 * float(np.finfo(np.float32).eps)  # of the total loss


def rounding(data: xr.Dataset) -> np.ndarray:
    """How far each row's regret can move by rounding alone."""
    return _ROUNDING * np.fmax.reduce(np.abs(rows.per_run(data, "loss")), axis=1)


def worst_regret(data: xr.Dataset) -> np.ndarray:
    """That of the worst fixed choice, or 0 if runs cannot differ.

    Where the problem does not say, it is twice the steepest that was seen, since a neutral start costs about half.
    """
    if np.isfinite(known := data["worst_regret"].values).all():
        return known
    curves = np.hstack([data["regret_curves"].values, data["regret_mean"].values[:, None]])
    slopes = np.diff(curves, prepend=0) / np.diff(data["round"].values, prepend=0)[:, None]
    seen = 2 * np.fmax.reduce(slopes, axis=(1, 2), initial=0) * data["horizon"].values
    return np.where(np.isfinite(known), known, seen)


def unseen_excess(data: xr.Dataset) -> np.ndarray:
    """For each row, how far above the mean a stuck run could end. It is 0 where nothing points to one."""
    worst, horizon = worst_regret(data), data["horizon"].values
    rounds, mean, error = (
        np.pad(data[name].values, ((0, 0), (1, 0))) for name in ("round", "regret_mean", "regret_se")
    )
    marks = horizon[:, None] * [_SPELL, 1 / 2, 1]
    eighth, half, final = np.transpose(list(map(np.interp, marks, np.nan_to_num(rounds, nan=np.inf), mean)))
    slack = rounding(data) * np.where(data["precision"].values == "float64", 1e-3, 1)
    gap, whole = worst / horizon, np.maximum(worst - final, 0)

    # While all runs gain the same, none is learning, and another could lose the most possible.
    agree = np.abs(np.diff(error)) * np.sqrt(rows.run_counts(data))[:, None] <= slack[:, None]
    began = np.fmax.accumulate(np.where(agree, 0, rounds[:, 1:]), axis=1)
    ends = np.fmin.accumulate(np.where(agree, np.nan, rounds[:, :-1])[:, ::-1], axis=1)[:, ::-1]
    lasting = agree & (np.fmin(ends, horizon[:, None]) - began >= _SPELL * horizon[:, None])
    frozen = np.sum(np.maximum(gap[:, None] * np.diff(rounds) - np.diff(mean), 0), axis=1, where=lasting)

    # Runs that still explore come to rest at all times. Here all did, or each did long ago or never, as on a near tie.
    settled = data["final_settled"].values
    resting, long_ago = np.sum(settled > 0, axis=1), np.sum(settled == 1 / 2, axis=1)
    committed = np.where((long_ago > 1) & (long_ago == resting), 1, 2 * np.fmin.reduce(settled, axis=1)) * worst

    # Where actions are tried at a steady rate, a run that misjudges the best is stuck until it tries that again.
    steady = (data["discrete"].values != 0) & (final - half >= np.maximum(half - eighth, slack)) & (half > eighth)
    waiting = np.divide(worst * gap, gap + final - half, out=np.zeros(len(gap)), where=steady)

    # One outlier of a heavy tail can mislead a run for good, and leaves no sign in the others.
    shown = np.minimum(whole, np.fmax.reduce([frozen, committed, waiting])) * (data["recovers"].values == 0)
    return np.where(data["heavy_tails"].values == 1, whole, shown) * (worst > 0)
