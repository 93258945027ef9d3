"""Matrices of numbers, a row for each round, oldest first."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jbandit.core.disk import PathLike
from jbandit.data import dates
from jbandit.data.cells import ignore_advice, numbers, refuse, text_of
from jbandit.data.files import Source, opened
from jbandit.data.frame import Key, Options, Table, is_row_index, listing
from jbandit.errors import InputError

Reading = tuple[np.ndarray, str]  # the values, and the end of a description that says where they came from
KEEP_ADVICE = "To use it, list all the columns of data in `columns`."


def read_matrix(path: PathLike, **options: Any) -> np.ndarray:
    """A finite float64 array of rounds by coordinates."""
    return load_matrix(path, **options)[0]


def load_matrix(source: Source, **options: Any) -> Reading:
    with opened(source, Options(**options)) as table:
        frame, _, account = rounds_of(table, choose=list)
        refuse(frame, frame.isna(), "a value is missing. Fill it in or remove the row. {ignore}")
        return frame.to_numpy(copy=True), account


def rounds_of(
    table: Table, choose: Callable[[pd.DataFrame], list[Key]], option: str = "columns"
) -> tuple[pd.DataFrame, pd.Series | None, str]:
    """The numbers in order, with NaN where one is missing; their times, if there are any; and an account of both.

    Unless the user listed the columns in `option`, `choose` picks among those that are not time or row numbers.
    """
    frame, layout = table.frame, str(table.options.date_format or "")
    listed = table.find(table.options.columns, option) or (table.keys if frame.shape[1] == 1 else [])
    others = [key for key in table.index + table.kept if key not in listed]
    named = table.find(table.options.date_column, "date_column")
    dated = named + dates.time_columns(frame[others], "" if named or layout == "ignore" else layout)
    times = dates.read_times(frame[dated[0]], layout) if dated and layout != "ignore" else None
    candidates = listed or [key for key in table.kept if key not in dated and not is_row_index(frame[key])]
    if not candidates:
        raise InputError(f"there are only dates and row numbers. If some are data, set `{option}`.")
    keys = listed or choose(frame[candidates])
    values = pd.DataFrame(dict(enumerate(numbers(frame[key]) for key in keys)), frame.index, copy=False)
    values.columns = pd.Index(keys, object)
    for key in others:
        doubt = f"column {key!r} may be time or row numbers. To order the rows by it, set `date_column` to {key!r}."
        if key in keys and len(keys) > 1 and dates.may_count_time(frame[key]):
            raise InputError(f"{doubt} {ignore_advice(key)} {KEEP_ADVICE}")
        if key not in keys and not (dated or layout) and dates.may_run_backwards(frame[key]):
            raise InputError(f"{doubt} {dates.ORDER_ADVICE}")
    account = f"; from {listing(keys)}" if any(isinstance(key, str) for key in keys) else ""
    if times is None:
        return values, None, account + table.account(keys)
    first, last = map(text_of, frame[dated[0]].loc[times.index[[0, -1]]])
    account += f"; ordered by {dated[0]!r}, {first} to {last}{table.account([*keys, dated[0]])}"
    return values.reindex(times.index), times, account
