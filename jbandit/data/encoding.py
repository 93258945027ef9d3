"""Turning columns into features and class labels."""

import re
from collections import Counter

import numpy as np

from jbandit.data.column import Column, ignore_advice
from jbandit.errors import InputError

# Standardised, a pixel that is lit once in n rows reaches √n, and would swamp a linear model.
CLIP = 5.0
_MAX_CATEGORIES = 1000
_LABEL_ADVICE = "Set `label` to the name or index of the column of classes."


def encode_feature(column: Column) -> np.ndarray:
    """Rows by encoded features: one standardised number, or a 0/1 indicator for each category."""
    if column.is_missing.all():
        return np.zeros((len(column.cells), 1))
    if column.is_numeric and not _mixes_numbers_and_names(column):
        return _standardise(column.checked_numbers(ignore_advice(column)))[:, None]
    names, codes = _categories(column)
    if not column.categorical and sum(bool(re.search(r"\d[.,]\d", name)) for name in names) > len(codes) / 2:
        column.checked_numbers(f"Remove any units from the cells. {ignore_advice(column)}")
    if len(names) > min(max(10, len(codes) / 2), _MAX_CATEGORIES):
        raise InputError(
            f"{column.source}: {column} has {len(names)} different texts in {len(codes)} rows, such as "
            f"{names[-1]!r}: an identifier, not a category. {ignore_advice(column)}"
        )
    return np.eye(len(names))[codes]


def encode_labels(column: Column) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's class from 0, and the names of the classes, sorted (as numbers if they all are)."""
    for row in np.flatnonzero(column.is_missing)[:1].tolist():
        raise InputError(
            f"{column.where(row)}: the label is missing. Remove the row, or set `label` to another column."
        )
    fractional = False
    if np.isfinite(column.numbers).all():
        numbers, codes = np.unique(column.numbers, return_inverse=True)
        names, fractional = [f"{number + 0:.15g}" for number in numbers], bool(np.any(numbers % 1))
    else:
        if column.is_numeric and not _mixes_numbers_and_names(column):
            column.checked_numbers("The other labels are numbers.")
        names, codes = _categories(column)
    found = f"{column.source}: the label, {column}, has {len(names)} different values in {len(codes)} rows"
    if len(names) < 2:
        raise InputError(f"{column.source}: the label, {column}, has only one class. {_LABEL_ADVICE}")
    if fractional and len(names) > min(10, len(codes) / 2):
        raise InputError(f"{found}: a continuous measurement, not a class. {_LABEL_ADVICE}")
    if len(names) > max(10, len(codes) / 2):
        raise InputError(f"{found}: an identifier or a continuous measurement, not a class. {_LABEL_ADVICE}")
    return codes.astype(np.int32), tuple(names)


def _standardise(numbers: np.ndarray) -> np.ndarray:
    """Missing values take the mean, and a constant column becomes 0."""
    if np.nanmin(numbers) == np.nanmax(numbers):
        return np.zeros(len(numbers))
    scaled = numbers / np.nanmax(np.abs(numbers))  # So that squares cannot overflow.
    return np.nan_to_num((scaled - np.nanmean(scaled)) / np.nanstd(scaled)).clip(-CLIP, CLIP)


def _mixes_numbers_and_names(column: Column) -> bool:
    """Whether these are a few categories like 2, 4 and "more", rather than numbers with a typing error."""
    texts = Counter(column.cells[column.is_text])
    return bool(texts) and min(texts.values()) > 1 and len(set(column.cells)) <= 20


def _categories(column: Column) -> tuple[list[str], np.ndarray]:
    """The sorted categories, of which missing is one, and each row's place among them."""
    cells = np.where(column.is_missing, "", column.map(str))
    distinct, first_rows, codes, counts = np.unique(cells, True, True, True)
    names: list[str] = distinct.tolist()
    usual: dict[str, int] = {}
    for i in np.argsort(-counts, kind="stable").tolist():
        # Single letters, and spellings that are both common (genotypes Aa and AA), differ on purpose.
        twin = usual.setdefault(re.sub(r"\s", " ", names[i].casefold().rstrip(".")), i)
        if twin != i and len(names[i]) > 1 and counts[i] <= max(1, counts[twin] / 100):
            raise InputError(
                f"{column.where(int(first_rows[i]))}: {names[i]!r} looks like {names[twin]!r}. Spell them alike."
            )
    return names, codes
