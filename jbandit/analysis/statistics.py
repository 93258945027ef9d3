"""Intervals over independent runs."""

import math
from typing import Any

import numpy as np
from scipy.special import stdtrit

from jbandit.core import checks

CONFIDENCE = 0.95
TAIL_RISK = 0.05  # results hold the high-probability bound that fails at most this often
_FEW_RUNS_SHARE, _LEAST_RUNS_TO_JUDGE = 0.02, 20


def interval(mean: Any, error: Any, runs: int, confidence: float = CONFIDENCE) -> tuple[Any, Any]:
    """The Student-t interval for a mean with this standard error."""
    checks.checked("confidence", checks.number("between 0 and 1", lambda level: 0 < level < 1), confidence)
    reach = stdtrit(runs - 1, (1 + confidence) / 2) * error
    return mean - reach, mean + reach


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
