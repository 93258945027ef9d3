"""Matrices of numbers, a row for each round."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jbandit.core.files import PathLike
from jbandit.data.column import Column, Keys, ignore_advice, without
from jbandit.data.dates import date_columns, oldest_first
from jbandit.data.files import ARRAY_SUFFIXES, read_array
from jbandit.data.table import read_table
from jbandit.errors import InputError


def read_matrix(path: PathLike, **options: Any) -> np.ndarray:
    """A finite float64 array of rounds by coordinates, from `.mat`, `.npy` or delimited text.

    The `options` are those of `Matrix.read`.
    """
    return Matrix.read(path, **options).values


@dataclass(frozen=True)
class Matrix:
    """Finite numbers, oldest row first, that can be traced to their place in the input."""

    values: np.ndarray
    columns: Sequence[Column]
    input_rows: np.ndarray

    def where(self, row: int, column: int) -> str:
        return self.columns[column].where(self.input_rows[row])

    @classmethod
    def read(
        cls,
        path: PathLike,
        *,
        variable: str | None = None,
        sep: str | None = None,
        header: bool | None = None,
        decimal: str | None = None,
        date_format: str | None = None,
        ignore: Keys = (),
    ) -> "Matrix":
        suffix = Path(path).suffix.lower()
        if variable is not None and suffix != ".mat":
            raise InputError(f"`variable` applies only to .mat files, not to {path}.")
        if suffix in ARRAY_SUFFIXES:
            return cls.of_array(read_array(path, variable), str(path), ignore)
        columns = without(read_table(path, sep=sep, header=header, decimal=decimal), ignore)
        dated = date_columns(columns, date_format)
        times = oldest_first(dated, date_format)
        columns = [column for column in columns if column not in dated and not column.is_row_index]
        if not columns:
            raise InputError(f"{path} has no column of numbers besides dates and row numbers.")
        first = columns[0]
        if first.name is None and first.position == 0 and len(first.cells) > 2 and first.counts_rows:
            raise InputError(
                f"{path}: column 0 may be data or row numbers. {ignore_advice(first)} "
                "To keep it, add a line of column names."
            )
        return cls._of_columns(columns, None if times is None else times.index.to_numpy())

    @classmethod
    def of_array(cls, array: ArrayLike, source: str, ignore: Keys = ()) -> "Matrix":
        if isinstance(array, pd.DataFrame) and isinstance(array.index, pd.DatetimeIndex | pd.PeriodIndex):
            array = array.sort_index()
        try:
            if np.asarray(array).dtype.kind not in "biufO":
                raise TypeError
            values = np.ma.filled(np.ma.asarray(array, dtype=np.float64), np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{source} must hold only real numbers, in rows of one length.") from error
        if values.ndim not in (1, 2) or values.size == 0:
            raise InputError(f"{source} must have rows and columns, but its shape is {values.shape}.")
        by_column = values.reshape(len(values), -1).T
        columns = [Column(source, position, None, cells) for position, cells in enumerate(by_column)]
        return cls._of_columns(without(columns, ignore), None)

    @classmethod
    def _of_columns(cls, columns: Sequence[Column], order: np.ndarray | None) -> "Matrix":
        values = np.column_stack([column.checked_numbers(ignore_advice(column)) for column in columns])
        for row, position in np.argwhere(np.isnan(values))[:1].tolist():
            column = columns[position]
            raise InputError(
                f"{column.where(row)}: a value is missing. Fill it in or remove the row. " + ignore_advice(column)
            )
        order = np.arange(len(values)) if order is None else order
        return cls(values[order], columns, order)
