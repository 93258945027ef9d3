"""Intervals over independent runs."""

import math

import numpy as np
from scipy.special import stdtrit

from jbandit.core import checks

CONFIDENCE = 0.95
_FEW_RUNS_SHARE, _LEAST_RUNS_TO_JUDGE = 0.02, 20
_LEAST_OUTLIER = 2.5  # standard deviations. A small sample from a skewed law often looks normal.
_PLAIN_SKEW, _SMALL_SAMPLE = 0.8, 16

Numbers = np.ndarray | float


def risk_of(confidence: float) -> float:
    """The chance that an interval of this level may miss."""
    return 1 - checks.checked("confidence", checks.number("between 0 and 1", lambda level: 0 < level < 1), confidence)


def interval(mean: Numbers, error: Numbers, runs: int, confidence: float = CONFIDENCE) -> tuple[np.ndarray, np.ndarray]:
    """The Student-t interval for a mean with this standard error."""
    distance = reach(error, runs, risk_of(confidence))
    return mean - distance, mean + distance


def reach(error: Numbers, runs: int, risk: Numbers, excess: Numbers = 0.0) -> np.ndarray:
    """How far one end of an interval lies from the mean, if one more run could lie `excess` beyond the mean.

    That run's weight is Beta(1, runs). Its mean shifts the end, and its spread adds to Student's in quadrature. With no
    excess this is Student's end, and with no error it is Clopper and Pearson's for an event that was never seen.
    """
    student = -stdtrit(runs - 1, risk / 2) * error
    most_weight = -np.expm1(np.log(risk / 2) / runs)
    mean_weight = np.minimum(1 / (runs + 1), most_weight)
    return mean_weight * excess + np.hypot(student, (most_weight - mean_weight) * excess)


def outlier_score(values: np.ndarray) -> np.ndarray:
    """How many standard deviations above the mean one more run could lie, judging by the runs on the last axis.

    It is the largest seen, and up to twice that where a small sample is skewed, since its tail is then mostly unseen.
    """
    runs = values.shape[-1]
    centred = values - values.mean(axis=-1, keepdims=True, dtype=float)
    spread = np.sqrt(np.mean(centred**2, axis=-1, keepdims=True))
    scores = centred / np.where(spread > 0, spread, np.inf)
    skew = np.mean(scores * scores * scores, axis=-1)
    stretch = 1 + min(1, _SMALL_SAMPLE / runs) * np.clip(skew - _PLAIN_SKEW, 0, 1)
    return np.maximum(_LEAST_OUTLIER, stretch * scores.max(axis=-1) * math.sqrt(1 - 1 / runs))


def most_outlier(spread: np.ndarray, farthest: np.ndarray, runs: int) -> np.ndarray:
    """An upper bound on `outlier_score` times the `spread`, if no run lies more than `farthest` from the mean."""
    return np.maximum(_LEAST_OUTLIER * spread, (1 + min(1, _SMALL_SAMPLE / runs)) * farthest)


def standard_error(values: np.ndarray) -> np.ndarray:
    """Of the mean over the last axis. One run has none."""
    runs = values.shape[-1]
    if runs == 1:
        return np.full(values.shape[:-1], np.nan)
    return np.std(values - values[..., :1], axis=-1, ddof=1) / math.sqrt(runs)


def is_heavy_tailed(values: np.ndarray) -> bool:
    """Whether 2% of the runs carry most of the variance. In normal data they carry about 14% of it."""
    if len(values) < _LEAST_RUNS_TO_JUDGE or not np.isfinite(values).all():
        return False
    if np.ptp(values) <= 1e-9 * np.abs(values).max():
        return False
    squares = np.sort((values - values.mean()) ** 2)
    return bool(squares[-math.ceil(_FEW_RUNS_SHARE * len(values)) :].sum() > squares.sum() / 2)
