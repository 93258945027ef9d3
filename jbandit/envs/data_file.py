"""The options that environments share for reading a user's file."""

from typing import Any

import numpy as np

from jbandit.core import checks
from jbandit.core.module import Check, Module, param
from jbandit.errors import InputError


def option(check: Check, doc: str) -> Any:
    """Declare a field that says how to read the data."""
    return param(check, doc, default=None, kw_only=True, host=True)


class FromFile(Module):
    """Mixed into an environment whose data come from an array or from the file at `path`."""

    path: str | None = option(checks.path, "the data file")
    sep: str | None = option(checks.text, "the separator, if it is unclear")
    header: bool | None = option(checks.flag, "whether the first row holds names")
    decimal: str | None = option(checks.choice(".", ","), "the decimal mark")

    def reader_options(self, array: str, *for_files: str, for_both: tuple[str, ...] = ()) -> dict[str, Any]:
        """The options that the user gave for the data, which are either in the field `array` or at `path`."""
        if (getattr(self, array) is None) == (self.path is None):
            raise InputError(f"give either {array} or path.")
        keys = "sep", "header", "decimal", *for_files, *for_both
        given = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        for key in given:
            if self.path is None and key not in for_both:
                raise InputError(f"{key} is only for a file. Remove it, or give a path in place of {array}.")
        return given


class FromDatedFile(FromFile):
    """For data with a row for each round, which dates may order."""

    date_format: str | None = option(checks.text, "such as %d/%m/%Y")


class FromMatrixFile(FromDatedFile):
    """For several numbers a round, from a .mat, .npy or delimited file."""

    variable: str | None = option(checks.text, "the matrix in a .mat file")
    ignore: Any = option(checks.columns, "columns of the file to leave out")

    def matrix_options(self, array: str) -> dict[str, Any]:
        return self.reader_options(array, "date_format", "variable", "ignore")

    def matrix(self, array: str) -> np.ndarray:
        """The field `array`, or else the file's numbers."""
        options = self.matrix_options(array)
        return getattr(self, array) if self.path is None else read_matrix(self.path, **options)


def read_matrix(path: str, **options: Any) -> np.ndarray:
    from jbandit.data import matrix  # the readers need pandas, which is slow to import

    return matrix.read_matrix(path, **options)
