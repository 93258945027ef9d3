"""Finding a table's dates, and putting its rows in their order."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jbandit.data.cells import TIME_OF_DAY, is_date
from jbandit.data.column import Column
from jbandit.errors import InputError

FILE_ORDER = "ignore"
FILE_ORDER_ADVICE = f'To take the rows in the order of the file, set `date_format` to "{FILE_ORDER}".'

_DATE_NAMES = {"date", "dates", "datetime", "timestamp"}
# These may also name a measurement or a stock.
_PERIOD_NAMES = {"time", "day", "week", "month", "year", "period"}
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")

# Tried after each run of punctuation has become one space.
_YEAR_FIRST = "%y %m %d"
_LAYOUTS = [
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", _YEAR_FIRST, "%m %Y"),
    *(
        layout.replace("%b", month)
        for layout in ("%d %b %Y", "%d %b %y", "%d%b%Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%b %y")
        for month in ("%b", "%B")
    ),
]
_LAST_SHORT_YEAR = 2049


def date_columns(columns: Sequence[Column], date_format: str | None) -> list[Column]:
    """The columns that say when each row happened."""
    if date_format in (None, FILE_ORDER):
        return [column for column in columns if _holds_dates(column) or _counts_time(column)]
    dated = [column for column in columns if _parse(column.cells, date_format).notna().mean() >= 0.5]
    if not dated:
        raise InputError(f"No column of {columns[0].source} holds dates in the `date_format` {date_format!r}.")
    return dated[:1] + [column for column in columns if column is not dated[0] and _holds_dates(column)]


def oldest_first(dated: Sequence[Column], date_format: str | None) -> pd.Series | None:
    """The rows' dates, or numbers for dates, sorted and indexed by row. None keeps the file's order."""
    if not dated or date_format == FILE_ORDER:
        return None
    column = dated[0] if date_format else next(filter(_holds_dates, dated), dated[0])
    if date_format:
        times = _parse(column.cells, date_format)
    elif column.is_numeric and not _holds_dates(column):
        times = pd.Series(column.numbers)
    else:
        times = _parse_unaided(column)
    for row in np.flatnonzero(times.isna())[:1].tolist():
        raise InputError(
            f"{column.where(row)}: cannot read {column.cells[row]!r} as a date. Mend or remove the line, "
            f'or set `date_format`, such as "%d/%m/%Y". {FILE_ORDER_ADVICE}'
        )
    for row in np.flatnonzero(times.duplicated())[:1].tolist():
        earlier = int(np.argmax(times == times[row]))
        raise InputError(
            f"{column.where(row)}: the date {column.cells[row]!r} repeats that of "
            f"{column.row_name(earlier)}. Keep one row for each date. {FILE_ORDER_ADVICE}"
        )
    return times.sort_values()


def _holds_dates(column: Column) -> bool:
    top = column.cells[:100]
    return 2 * sum(map(is_date, top)) >= len(top) or all(map(_COMPACT_DATE.fullmatch, top))


def _counts_time(column: Column) -> bool:
    """Whether a column of years, day numbers or timestamps stands for dates."""
    if column.lower_name in _DATE_NAMES:
        return True
    unnamed_first = column.name is None and column.position == 0 and len(column.cells) >= 10
    if not (unnamed_first or column.lower_name in _PERIOD_NAMES):
        return False
    numbers = column.numbers
    if not np.isfinite(numbers).all() or not _is_ordered(pd.Series(numbers)):
        return False
    whole = bool(np.all(numbers % 1 == 0))
    if unnamed_first:  # Spreadsheet serial numbers, or seconds since 1970.
        return whole and numbers.min() >= 10_000 and pd.Series(numbers).is_unique
    return whole or column.lower_name in ("time", "year")


def _is_ordered(times: pd.Series) -> bool:
    return times.is_monotonic_increasing or times.is_monotonic_decreasing


def _parse(cells: np.ndarray | pd.Series, layout: str) -> pd.Series:
    """Dates in UTC, NaT where a cell does not fit."""
    try:
        times = pd.to_datetime(pd.Series(cells), format=layout, errors="coerce", utc=True)
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f'`date_format` must be like "%d/%m/%Y", not {layout!r}.') from error
    if "%y" in layout:
        return times.mask(times.dt.year > _LAST_SHORT_YEAR, times - pd.DateOffset(years=100))
    return times


def _parse_unaided(column: Column) -> pd.Series:
    """Dates in the only layout that fits them all; failing that, in the one that fits most."""
    iso = _parse(column.cells, "ISO8601")
    if iso.notna().all():
        return iso
    text = pd.Series(column.cells)
    if text.str.fullmatch(r"[12][0-9]{3}[- ]?Q[1-4]").all():
        return pd.Series(pd.PeriodIndex(text.str.replace(" ", ""), freq="Q").to_timestamp())
    days = text.str.replace(TIME_OF_DAY, "", regex=True).str.replace(r"[-/., ]+", " ", regex=True)
    readings = {layout: _parse(days, layout) for layout in _LAYOUTS}
    complete = {layout: times for layout, times in readings.items() if times.notna().all()}
    if len(complete) > 1 and _YEAR_FIRST in complete and not _is_ordered(complete[_YEAR_FIRST]):
        del complete[_YEAR_FIRST]  # It fits nearly every dd/mm/yy column, and is much the rarer.
    if not complete:
        return max([iso, *readings.values()], key=pd.Series.count)
    (layout, times), *rivals = complete.items()
    for rival_layout, rival in rivals:
        for row in np.flatnonzero(times != rival)[:1].tolist():
            mark = next(character for character in text[row] if not character.isalnum())
            raise InputError(
                f"{column.where(row)}: {text[row]!r} reads two ways, as {times[row]:%d %B %Y} and as "
                f'{rival[row]:%d %B %Y}. Set `date_format`, such as "{layout.replace(" ", mark)}" or '
                f'"{rival_layout.replace(" ", mark)}".'
            )
    clock = text.str.extract(TIME_OF_DAY)[0]
    if clock.isna().all():
        return times
    return _parse(times.dt.strftime("%Y-%m-%d ") + clock.fillna("00:00"), "mixed")
