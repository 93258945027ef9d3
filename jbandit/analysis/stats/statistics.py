"""Intervals over independent runs."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from jbandit.core import checks

CONFIDENCE = 0.95
_BISECTIONS = 24
_FEW_RUNS_SHARE, _LEAST_RUNS_TO_JUDGE = 0.02, 20
LEAST_OUTLIER = 3.0  # standard deviations. A small sample from a skewed law often looks normal.

Numbers = np.ndarray | float


def risk_of(confidence: float) -> float:
    """The chance that an interval of this level may miss."""
    return 1 - checks.checked("confidence", checks.number("between 0 and 1", lambda level: 0 < level < 1), confidence)


def interval(mean: Numbers, error: Numbers, runs: int, confidence: float = CONFIDENCE) -> tuple[np.ndarray, np.ndarray]:
    """The Student-t interval for a mean with this standard error."""
    distance = reach(error, runs, risk_of(confidence))
    return mean - distance, mean + distance


def reach(error: Numbers, runs: Numbers, risk: Numbers, excess: Numbers = 0.0) -> np.ndarray:
    """How far one end of an interval lies from the mean, if one more run could lie `excess` beyond the mean.

    That run's weight is Beta(1, runs). Its mean shifts the end, and its spread adds to Student's in quadrature. With no
    excess this is Student's end, and with no error it is Clopper and Pearson's for an event that was never seen.
    """
    student = -stdtrit(runs - 1, risk / 2) * error
    most_weight = -np.expm1(np.log(risk / 2) / runs)
    mean_weight = np.minimum(1 / (runs + 1), most_weight)
    return mean_weight * excess + np.hypot(student, (most_weight - mean_weight) * excess)


def outlier(values: np.ndarray, runs: Numbers) -> np.ndarray:
    """How far above the mean one more run could lie, judging by `runs` runs that are `evened` over the last axis."""
    largest = (values.max(axis=-1) - values.mean(axis=-1)) * runs / values.shape[-1]
    return np.maximum(largest, LEAST_OUTLIER * standard_error(values) * np.sqrt(runs))


def gaffke_end(values: np.ndarray, most: np.ndarray, risk: Numbers) -> np.ndarray:
    """The upper end of Gaffke's interval for the mean over the last axis, leaving out any NaN.

    It is the 1 − risk/2 quantile of the mean of the values and `most` under flat Dirichlet weights. That mean exceeds m
    when a sum of exponential draws times (value − m) is positive, and the saddlepoint r* gives the chance. The
    saddlepoint's weights are in proportion to 1/(c − value), so one bisection on c finds m.
    """
    below = most[..., None] - np.concatenate([values, most[..., None]], axis=-1)
    span = np.fmax.reduce(below, axis=-1, keepdims=True)
    below, wanted = below / np.where(span > 0, span, np.inf), -ndtri(risk / 2)
    near, far = np.full(span.shape, -30.0), np.full(span.shape, 8.0)  # ln(c − most), in units of the span
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(_BISECTIONS):
            distance = below + np.exp(middle := (near + far) / 2)
            weights = 1 / distance / np.nansum(1 / distance, axis=-1, keepdims=True)
            short = np.nansum(weights * below, axis=-1, keepdims=True)
            tilt = distance / (short + np.exp(middle))
            r, u = np.sqrt(2 * np.nansum(np.log(tilt), axis=-1)), np.sqrt(np.nansum((1 / tilt - 1) ** 2, axis=-1))
            too_rare = (r + np.log(u / r) / r > wanted)[..., None]
            near, far = np.where(too_rare, middle, near), np.where(too_rare, far, middle)
    return most - (short * span)[..., 0]


def standard_error(values: np.ndarray) -> np.ndarray:
    """Of the mean over the last axis. One run has none."""
    runs = values.shape[-1]
    if runs == 1:
        return np.full(values.shape[:-1], np.nan)
    return np.std(values - values[..., :1], axis=-1, ddof=1) / math.sqrt(runs)


def is_heavy_tailed(values: np.ndarray) -> bool:
    """Whether 2% of the runs carry most of the variance. In normal data they carry about 14% of it."""
    if len(values := values[np.isfinite(values)]) < _LEAST_RUNS_TO_JUDGE:
        return False
    if np.ptp(values) <= 1e-9 * np.abs(values).max():
        return False
    squares = np.sort((values - values.mean()) ** 2)
    return bool(squares[-math.ceil(_FEW_RUNS_SHARE * len(values)) :].sum() > squares.sum() / 2)
