"""Price relatives: each day's price over that of the day before, days by assets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jbandit.core.files import PathLike
from jbandit.data.matrix import Matrix
from jbandit.errors import InputError, unknown

KINDS = ("relatives", "prices")
_QUOTE_FIELDS = {"open", "high", "low", "close", "volume"}
_RETURNS_ADVICE = "If these are returns, add 1 to each (or exponentiate log returns)."


def read_relatives(path: PathLike, *, kind: str | None = None, **options: Any) -> np.ndarray:
    """Positive float64 relatives, oldest day first, from `.mat`, `.npy` or delimited text.

    `kind` says whether the file holds "relatives" or "prices", which give one row fewer.
    It may be left out where the numbers make that clear. The `options` are those of `Matrix.read`.
    """
    return _relatives(Matrix.read(path, **options), kind)


def as_relatives(array: ArrayLike, kind: str | None = None) -> np.ndarray:
    """Like `read_relatives`, for an array or DataFrame of days by assets."""
    return _relatives(Matrix.of_array(array, "The price array"), kind)


def _relatives(matrix: Matrix, kind: str | None) -> np.ndarray:
    values, source = matrix.values, matrix.columns[0].source
    if kind is not None and kind not in KINDS:
        raise unknown("`kind`", kind, KINDS)
    if values.shape[1] < 2:
        raise InputError(f"{source} has 1 column of numbers. A portfolio needs at least 2 assets, one a column.")
    if len(_QUOTE_FIELDS & {column.lower_name for column in matrix.columns}) > 2:
        raise InputError(f"{source} holds one asset's open, high, low and close. Give each asset one column.")
    for row, column in np.argwhere(values <= 0)[:1].tolist():
        advice = _RETURNS_ADVICE if values.min() < 0 or np.median(values) < 0.5 else ""
        raise InputError(
            f"{matrix.where(row, column)}: prices and relatives must be positive, "
            f"not {values[row, column]:g}. {advice}".strip()
        )
    if (kind or _evident_kind(values, source)) == "relatives":
        return values
    if len(values) < 2:
        raise InputError(f"{source} has 1 day of prices. A relative takes 2.")
    with np.errstate(over="ignore", under="ignore"):
        ratios = values[1:] / values[:-1]
    for row, column in np.argwhere(np.isinf(ratios) | (ratios == 0))[:1].tolist():
        raise InputError(f"{matrix.where(row + 1, column)}: the change in price is too large for float64.")
    return ratios


def _evident_kind(values: np.ndarray, source: str) -> str:
    doubt = _why_not_relatives(values)
    if doubt is None:
        return "relatives"
    if _are_clearly_prices(values):
        return "prices"
    advice = f" {_RETURNS_ADVICE}" if np.median(values) < 0.5 else ""
    raise InputError(f'{source} may not hold price relatives: {doubt}. Set `kind` to "prices" or "relatives".{advice}')


def _why_not_relatives(values: np.ndarray) -> str | None:
    """Relatives scatter around 1, and forget the day before. Prices stay near their last value."""
    days = len(values)
    if values.min(axis=0).max() > 2 or (days > 2 and np.log2(values).mean(axis=0).max() > 1):
        return "an asset would more than double on a typical day"
    if values.max(axis=0).min() < 0.5 or (days > 2 and np.median(values) < 0.25):
        return "an asset would lose over half its value on a typical day"
    if days < 100 and np.all(values[0] == 1) and np.any(values != 1):
        return "every asset starts at exactly 1"
    # Cash, and made-up assets that switch between two values, say nothing either way.
    logs = np.log(values[:, [len(np.unique(asset)) > 2 for asset in values.T]])
    if logs.size == 0:
        return None
    if _is_persistent(logs):
        return "each day's values stay close to those of the day before"
    if np.mean(logs**2) > 25 * np.mean(np.diff(logs, axis=0) ** 2):
        return "the values keep their distance from 1"
    if days >= 10 and np.median(np.abs(logs), axis=0).max() < 0.002 and np.std(logs) < 0.004:
        return "the values barely leave 1, like the prices of pegged currencies"
    return None


def _are_clearly_prices(values: np.ndarray) -> bool:
    logs = np.log(values)
    high = values.min(axis=0) > 5
    if len(values) < 2 or not high.any() or np.median(np.abs(np.diff(logs, axis=0)), axis=0).max() > 0.25:
        return False
    if np.all(np.abs(np.median(values, axis=0) - 100) < 5):  # Perhaps relatives in percent.
        return _is_persistent(logs)
    return all(np.ptp(asset) == 0 or _is_persistent(asset) for asset in logs.T[~high])


def _is_persistent(logs: np.ndarray) -> bool:
    """Von Neumann's ratio is 2 ± 2/√days for independent days, and near 0 for a random walk."""
    threshold = min(1.4, 2 - 5 / np.sqrt(len(logs)))
    return bool(np.sum(np.diff(logs, axis=0) ** 2) < threshold * np.sum((logs - logs.mean(axis=0)) ** 2))
