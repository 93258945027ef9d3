"""A column of data that knows where each of its cells came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jbandit.data.cells import MISSING, PLACEHOLDERS, Notation, is_missing
from jbandit.errors import InputError, unknown

# A column's name, or its index from 0.
Key = str | int
Keys = Key | Iterable[Key]

# What pandas and R call an index, also after a round trip through a file.
_INDEX_NAME = re.compile(r"unnamed: 0(\.\d+)?|\.\.\.1|row\.?names")
_COUNTER_NAMES = {"#", "i", "id", "idx", "index", "n", "no", "obs", "round", "row", "step", "t"}
# From this many rows on, a first column that counts them is no coincidence.
_SURE_COUNT = 10


@dataclass(frozen=True, eq=False)
class Column:
    source: str
    position: int
    name: str | None  # None where there is no header
    cells: np.ndarray  # float64, or str objects
    lines: Sequence[int] | None = None  # None for data that came from no file
    notation: Notation = field(default_factory=Notation)
    categorical: bool = False  # declared so, even if its values are numbers

    def __str__(self) -> str:
        return f"column {self.key!r}"

    @property
    def key(self) -> Key:
        return self.name or self.position

    @property
    def lower_name(self) -> str:
        return (self.name or "").lower()

    def row_name(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"line {self.lines[row]}"

    def where(self, row: int) -> str:
        return f"{self.source}, {self.row_name(row)}, {self}"

    def map(self, function: Callable[[str], Any]) -> np.ndarray:
        """`function` of each cell's text, computed once for each distinct cell."""
        codes, distinct = pd.factorize(self.cells, use_na_sentinel=False)
        return np.array([function(str(cell)) for cell in distinct])[codes]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each cell's number, NaN where it holds none."""
        return self.map(self.notation.number) if self.cells.dtype == object else self.cells

    @cached_property
    def is_text(self) -> np.ndarray:
        """Which cells are neither numbers nor missing."""
        if not np.isnan(self.numbers).any():
            return np.zeros(len(self.cells), bool)
        absent = MISSING | PLACEHOLDERS
        return np.isnan(self.numbers) & self.map(lambda cell: cell.lower() not in absent)

    @property
    def is_missing(self) -> np.ndarray:
        return np.isnan(self.numbers) & ~self.is_text if self.is_numeric else self.map(is_missing)

    @property
    def is_numeric(self) -> bool:
        """Whether numbers are the rule here, so that any text is a fault."""
        count = np.count_nonzero(~np.isnan(self.numbers))
        return bool(not self.categorical and count > 0 and count >= self.is_text.sum())

    @property
    def counts_rows(self) -> bool:
        count = self.numbers - np.arange(len(self.cells))
        return bool(count[0] in (0, 1) and np.all(count == count[0]) and self.map(str.isdecimal).all())

    @property
    def is_row_index(self) -> bool:
        if self.name is None:
            return self.position == 0 and len(self.cells) >= _SURE_COUNT and self.counts_rows
        if (self.position == 0 and self.name == "") or _INDEX_NAME.fullmatch(self.lower_name):
            return True
        return self.lower_name in _COUNTER_NAMES and self.counts_rows

    def checked_numbers(self, cure: str = "") -> np.ndarray:
        """Finite numbers, with NaN for missing cells. Any other cell is an error, ending with `cure`."""
        for row in np.flatnonzero(self.is_text | np.isinf(self.numbers))[:1].tolist():
            if row == 0 and self.name is None and self.lines is not None:
                cure = f"If this line holds the column names, set `header` to true. {cure}"
            raise InputError(f"{self.where(row)}: {str(self.cells[row])!r} is not a finite number. {cure}".strip())
        if self.cells.dtype == object:
            for row in np.flatnonzero(self.map(self.notation.reads_two_ways))[:1].tolist():
                raise InputError(
                    f"{self.where(row)}: the mark in {self.cells[row]!r} may be decimal or separate "
                    'thousands. Set `decimal` to "." or ",".'
                )
        return self.numbers


def find(columns: Sequence[Column], key: Key, option: str) -> Column:
    """The column that `key`, the value of `option`, refers to."""
    source = columns[0].source
    if isinstance(key, str):
        if all(column.name is None for column in columns):
            raise InputError(f"{source} has no column names: give `{option}` an index from 0, not {key!r}.")
        matches = [column for column in columns if column.name == key] or [
            column for column in columns if column.lower_name == key.strip().lower()
        ]
        if len(matches) > 1:
            raise InputError(f"{source} has several columns named {key!r}: give `{option}` an index from 0.")
        if not matches:
            raise unknown(f"`{option}` for {source}:", key, [c.name for c in columns if c.name])
        return matches[0]
    if isinstance(key, bool) or not isinstance(key, int | np.integer):
        raise InputError(f"`{option}` takes a column's name or its index from 0, not {key!r}.")
    width = columns[-1].position + 1
    for column in columns:
        if key in (column.position, column.position - width):
            return column
    raise InputError(f"`{option}` is {key}, but {source} has no such column. The last is {width - 1}.")


def without(columns: Sequence[Column], ignore: Keys) -> list[Column]:
    """The columns that `ignore` does not list."""
    keys = [ignore] if isinstance(ignore, str) or not isinstance(ignore, Iterable) else ignore
    ignored = [find(columns, key, "ignore") for key in keys]
    kept = [column for column in columns if column not in ignored]
    if not kept:
        raise InputError(f"`ignore` leaves no column of {columns[0].source}.")
    return kept


def ignore_advice(column: Column) -> str:
    return f"To leave the column out, add {column.key!r} to `ignore`."
