"""Rows of unlike shapes as the variables of one dataset. NaN, or empty text, marks what a row lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def variable(name: str, dims: tuple[str, ...], arrays: Sequence[np.ndarray | None]) -> tuple[Any, np.ndarray]:
    """A row's array each. Any axes beyond `dims` are named after the statistic."""
    values = padded(arrays)
    return (*dims, *(f"{name}_axis{axis}" for axis in range(values.ndim - len(dims)))), values


def padded(arrays: Sequence[np.ndarray | None]) -> np.ndarray:
    """Arrays stacked on a new first axis, with NaN where one is short or missing."""
    shapes = {None if array is None else array.shape for array in arrays}
    if len(shapes) == 1:
        return np.stack(arrays)  # type: ignore[arg-type]
    known = [shape for shape in shapes if shape is not None]
    rank = max(map(len, known))
    stacked = np.full((len(arrays), *np.max([shape + (1,) * (rank - len(shape)) for shape in known], axis=0)), np.nan)
    for target, array in zip(stacked, arrays, strict=True):
        if array is not None:
            shape = array.shape + (1,) * (rank - array.ndim)
            target[tuple(map(slice, shape))] = array.reshape(shape)
    return stacked


def evened(values: np.ndarray) -> np.ndarray:
    """Rows with NaN for the runs that they did not play, as whole rows with the same means and standard errors.

    A missing run lies at the mean, and the others further out. So a sum of rows is paired on the runs that they share.
    """
    played, size = np.isfinite(values), values.shape[1]
    runs = played.sum(axis=1, keepdims=True)
    if np.isin(runs, (0, size)).all():
        return values
    mean = np.nansum(values, axis=1, keepdims=True) / np.where(runs, runs, np.nan)
    return mean + np.where(played, values - mean, 0) * np.sqrt(size * (size - 1) / np.maximum(runs * (runs - 1), 1))


def texts(values: Sequence[str]) -> np.ndarray:
    return np.array(values, dtype=object)


def column(values: Sequence[Any]) -> np.ndarray:
    """A value or None for each row, as numbers if all are numbers."""
    if any(isinstance(value, str) for value in values):
        return texts(["" if value is None else str(value) for value in values])
    return np.array([np.nan if value is None else value for value in values])
