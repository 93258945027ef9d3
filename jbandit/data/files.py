"""Opening files: lines of text, and arrays from `.npy` and `.mat`."""

import unicodedata
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from jbandit.core.files import PathLike
from jbandit.errors import InputError, unknown

ARRAY_SUFFIXES = (".npy", ".mat")


def read_lines(path: PathLike) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its number from 1."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _unreadable(path, error) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text or CSV, in UTF-8.") from error
    lines = unicodedata.normalize("NFC", text).split("\n")
    return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def read_array(path: PathLike, variable: str | None = None) -> np.ndarray:
    """The array in a `.npy` file, or one variable of a `.mat` file. Nothing is unpickled."""
    suffix = Path(path).suffix.lower()
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise _unreadable(path, error) from error
    with file:
        try:
            if suffix == ".npy":
                return np.lib.format.read_array(file, allow_pickle=False)
            variables = scipy.io.loadmat(file)
        except Exception as error:  # A damaged file raises almost any type.
            cure = "numpy.save" if suffix == ".npy" else "MATLAB's save -v7"
            raise InputError(
                f"Cannot read {path} as a {suffix} file ({error}). Write an array of numbers with {cure}."
            ) from error
    return _choose_variable(path, variables, variable)


def _choose_variable(path: PathLike, variables: dict, variable: str | None) -> np.ndarray:
    arrays = {
        name: value.toarray() if scipy.sparse.issparse(value) else value
        for name, value in variables.items()
        if not name.startswith("__") and value.dtype.kind in "biuf"
    }
    if variable is not None:
        if variable not in arrays:
            raise unknown(f"numeric `variable` of {path}:", variable, arrays)
        return arrays[variable]
    names = [name for name, array in arrays.items() if min(array.shape) > 1] or list(arrays)
    if not names:
        raise InputError(f"{path} holds no matrix of numbers. Tables, cells and structs are not read.")
    if len(names) > 1:
        raise InputError(f"{path} holds several matrices. Set `variable` to one of: {', '.join(names)}.")
    return arrays[names[0]]


def _unreadable(path: PathLike, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. `path` must name a file.")
