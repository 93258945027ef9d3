"""One series of numbers, oldest first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jbandit.core.files import PathLike
from jbandit.data.column import Column, Key, find
from jbandit.data.dates import date_columns, oldest_first
from jbandit.data.table import read_table
from jbandit.errors import InputError

_LONGEST_HOLIDAY = pd.Timedelta(days=14)
_GAP_ADVICE = "Fill the gap, or set `skip_gaps` to true to join the values on either side."


def read_series(
    path: PathLike,
    *,
    column: Key | None = None,
    sep: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    skip_gaps: bool = False,
) -> np.ndarray:
    """A float64 vector from one column of delimited text, in the order of its dates if it has any.

    `column` is a name or an index from 0, needless if only one column holds numbers.
    """
    columns = read_table(path, sep=sep, header=header, decimal=decimal)
    chosen = _only_numbers(columns, date_format) if column is None else find(columns, column, "column")
    values = chosen.checked_numbers()
    if np.isnan(values).all():
        raise InputError(f"{path}: {chosen} has no values.")
    dated = [other for other in date_columns(columns, date_format) if other is not chosen]
    times = oldest_first(dated, date_format)
    if not skip_gaps:
        for row in np.flatnonzero(np.isnan(values))[:1].tolist():
            raise InputError(f"{chosen.where(row)}: a value is missing. {_GAP_ADVICE}")
        if times is not None:
            _check_spacing(times, chosen)
    values = values if times is None else values[times.index]
    return values[~np.isnan(values)]


def _only_numbers(columns: Sequence[Column], date_format: str | None) -> Column:
    if len(columns) == 1:
        return columns[0]
    source, dated = columns[0].source, date_columns(columns, date_format)
    undated = [column for column in columns if column not in dated and not column.is_row_index]
    numeric = [column for column in undated if column.is_numeric] or undated[-1:]
    if not numeric:
        raise InputError(f"{source} has only dates and row numbers. If one is the series, set `column`.")
    if len(numeric) > 1:
        keys = ", ".join(repr(column.key) for column in numeric)
        commas = ' If each line is one number with a comma in it, set `sep` to ";".'
        raise InputError(
            f"{source} has several columns of numbers. Set `column` to one of: {keys}."
            + (commas if len(columns) == 2 and columns[0].name is None else "")
        )
    return numeric[0]


def _check_spacing(times: pd.Series, column: Column) -> None:
    """A gap is a step well over the usual one and, between dates, longer than any holiday."""
    steps = times.diff().iloc[1:]
    if steps.empty:
        return
    usual = steps.quantile(0.5, interpolation="lower")
    if isinstance(usual, pd.Timedelta):
        limit = max(1.5 * usual, _LONGEST_HOLIDAY)
    elif times.between(1000, 3000).all():  # Years.
        limit = 1.5 * usual
    else:  # Day numbers, or seconds since 1970.
        limit = max(1.5 * usual, _LONGEST_HOLIDAY.total_seconds() if times.min() > 1e8 else _LONGEST_HOLIDAY.days)
    for step in np.flatnonzero(steps > limit)[:1].tolist():
        before, after = times.index[step : step + 2]
        size = steps.iloc[step]
        length = f"{size.days} days" if isinstance(size, pd.Timedelta) else f"{size:g}"
        raise InputError(
            f"{column.source}: there is a gap of {length} between the dates of {column.row_name(before)} "
            f"and {column.row_name(after)}. {_GAP_ADVICE}"
        )
