"""Telling which columns hold time, and reading it."""

import re

import numpy as np
import pandas as pd

from jbandit.data.cells import is_date, is_numeric, numbers, refuse, text_of, words_of
from jbandit.data.frame import Key, is_row_index
from jbandit.errors import InputError

ORDER_ADVICE = 'To keep the rows in their order, set `date_format` to "ignore".'
_COMPACT_DATE = re.compile(r"(1[89]|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_PART_OF_DATE = re.compile(r"year|quarter|month|week|(week ?)?day( ?of ?(week|month|year))?|hour|minute")
_TIME_OF_DAY = r"(?:T|,? +)(\d\d?:\d\d.*)"
# Tried after each run of punctuation has become one space.
_LAYOUTS = ["%Y %m %d", "%Y %m", "%m %Y", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"]
_LAYOUTS += ["%d %b %Y", "%d %b %y", "%d%b%Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b", "%b %y"]
_LAYOUTS += [layout.replace("%b", "%B") for layout in _LAYOUTS if "%b" in layout]


def time_columns(frame: pd.DataFrame, layout: str) -> list[Key]:
    """The columns that surely hold time, the best first. If there is a `layout`, the best fits it."""
    tops = frame[:50].items() if layout else ()
    fit = [key for key, top in tops if _parse(_text(top, layout), layout).notna().mean() >= 0.5]
    if layout and not fit:
        raise InputError(f"no column holds dates in the `date_format` {layout!r}.")
    dated = fit[:1] + [key for key, column in frame.items() if _holds_dates(column)]
    return dated + [key for key, column in frame.items() if key not in dated and _is_named_time(column)]


def _holds_dates(column: pd.Series) -> bool:
    top = list(map(text_of, column.iloc[:50]))
    if all(map(_COMPACT_DATE.fullmatch, top)):  # Six digits may also be a price that hardly moves.
        return len(top[0]) == 8 or len(set(top)) == len(top) or "date" in words_of(column.name)
    return column.dtype.kind not in "iuf" and 2 * sum(map(is_date, top)) >= len(top)


def _is_named_time(column: pd.Series) -> bool:
    """Whether a column surely holds time, by its name. Most such names may also be a measurement or a stock."""
    name = words_of(column.name)
    if not re.fullmatch(r"(.* )?(time|date|day|week|month|quarter|year|period)", name) or name == "date":
        return name in ("date", "dates", "datetime", "timestamp", "datum", "fecha")
    if not is_numeric(column):
        return column.is_unique
    return _is_ordered(column) and (name in ("time", "year") or not np.any(column % 1))


def may_count_time(column: pd.Series) -> bool:
    """Whether numbers run in one direction, as years, timestamps and row numbers do, or are named as part of a date."""
    if _PART_OF_DATE.fullmatch(words_of(column.name)) and column.dtype.kind in "iuf" and not np.any(column % 1):
        return True
    if len(column) < 3 or not _is_ordered(column):
        return False
    steps, is_long = np.abs(np.diff(column)), len(column) >= 10
    if np.any(column % 1):  # Fractions of seconds, days or years.
        is_named = is_long and re.fullmatch(r"t|sec(ond)?s?|minutes|hours|days|years|elapsed", words_of(column.name))
        return bool(is_named or (column.min() >= 1800 and np.ptp(steps) < 0.2 * steps.min()))
    is_array = isinstance(column.name, int) and column.index.name == "row"
    is_index = column.name == "index" or is_row_index(column)
    counts = (steps.all() if is_long else all(steps == 1)) and not is_array and not is_index
    return bool(counts or (column.min() >= 1800 and (is_long or np.ptp(steps) <= 3 * steps.min())))


def may_run_backwards(column: pd.Series) -> bool:
    """Whether a column that is not data may show the newest row first. Distinct texts, like FY24, hide their order."""
    if is_numeric(column):
        return may_count_time(column) and column.is_monotonic_decreasing
    is_row_name = is_row_index(column) or column.name == "index"
    return len(column) > 2 and column.is_unique and not (is_row_name and not re.search(r"\d\d", str(column.iloc[0])))


def read_times(column: pd.Series, layout: str | None) -> pd.Series:
    """Dates, or numbers that stand for them, oldest first."""
    if column.dtype.kind in "mM":
        times = column
    elif layout:
        times = _parse(_text(column, layout), layout)
    elif is_numeric(column) and not _holds_dates(column):
        may_be_ddmmyy = 1e5 < numbers(column).max() < 1e8 and not (len(column) > 2 and _is_ordered(column))
        times = column * (np.nan if may_be_ddmmyy else 1)
    elif (times := _parse(text := _text(column), "ISO8601")).isna().any() or text.iloc[0].isdecimal():
        times = max(_parse_unaided(text), times, key=pd.Series.count)
    advice = f'Mend or remove the line, or set `date_format`, such as "%d/%m/%Y". {ORDER_ADVICE}'
    refuse(column, times.isna(), f"cannot read {{cell}} as a date. {advice}")
    ordered = times if times.is_monotonic_increasing else times.sort_values()
    if np.any(ordered.array[1:] == ordered.array[:-1]):
        earlier = f"{times.index.name} {times.eq(times[times.duplicated()].iloc[0]).idxmax()}"
        refuse(column, times.duplicated(), f"{{cell}} repeats {earlier}. Keep one row for each date. {ORDER_ADVICE}")
    return ordered


def _is_ordered(column: pd.Series) -> bool:
    is_plain = column.dtype.kind in "iuf" and column.iloc[0] != column.iloc[-1]
    return bool(is_plain and (column.is_monotonic_increasing or column.is_monotonic_decreasing))


def _text(column: pd.Series, layout: str = "") -> pd.Series:
    if column.dtype.kind in "iuf":  # As a number, 010224 lost its first digit.
        return column.map(text_of).astype(str).str.zfill(len(layout.replace("%Y", "YYYY")) * (len(layout) > 4))
    return column.astype(str).fillna("").str.strip()


def _parse(text: pd.Series, layout: str) -> pd.Series:
    """Dates in UTC, NaT where a cell does not fit."""
    try:
        times = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f'`date_format` must be like "%d/%m/%Y", not {layout!r}.') from error
    return times.mask(times.dt.year > 2049, times - pd.DateOffset(years=100)) if "%y" in layout else times


def _parse_unaided(text: pd.Series) -> pd.Series:
    """Dates in the only layout that fits them all; failing that, in the one that fits most."""
    codes, distinct = text.str.replace(_TIME_OF_DAY, "", regex=True).factorize()
    days = pd.Series(map(_plain_day, distinct))
    readings = {layout: _parse(days, layout) for layout in _LAYOUTS}
    layout, *rivals = sorted(readings, key=lambda layout: -readings[layout].count())
    for rival in (rival for rival in rivals if readings[rival].notna().all()):
        # Year first fits nearly every dd/mm/yy column, but then leaps by years.
        if rival != "%y %m %d" or readings[rival].diff().abs().max() < pd.Timedelta(days=200):
            formats = f'"{layout}" or "{rival}"'.replace(" %", re.sub(r"\w", "", text.iloc[0])[:1] + "%")
            differ = readings[layout].ne(readings[rival]).iloc[codes]
            refuse(text, differ, f"{{cell}} reads two ways. Set `date_format`, such as {formats}.")
    ticks, clocks = text.str.replace(rf"^.*?{_TIME_OF_DAY}|^.*", r"\1", regex=True).factorize()
    hours = _parse("2000-01-01 " + pd.Series(clocks), "mixed") - pd.Timestamp("2000", tz="UTC")
    return pd.Series(readings[layout].array[codes] + hours.array[ticks], text.index)


def _plain_day(text: str) -> str:
    """Without a weekday, with spaces between its parts (as for 202401, 2024M01 and 2024年1月), and Q2 as month 4."""
    text = re.sub(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|[-/.,\s年月日년월일]+|(?<=\d)M(?=\d)", " ", text)
    text = re.sub(r"(?i)(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", "", text)
    text = re.sub(r"(?i)Q([1-4])", lambda quarter: f" {3 * int(quarter[1]) - 2} ", text)
    return " ".join(re.sub(r"^(\d{4})(\d\d)(\d\d)?$", r"\1 \2 \3", text).split())
