"""The LIBSVM format: on each line a label, then index:value for each feature that is not 0."""

import math

import numpy as np

from jbandit.core.files import PathLike
from jbandit.data.column import Column
from jbandit.data.files import read_lines
from jbandit.errors import InputError

_MAX_FEATURES = 100_000
_MAX_CELLS = 250_000_000


def read_libsvm(path: PathLike) -> list[Column]:
    """The features as dense columns, and then the labels."""
    rows = [(line, words) for line, text in read_lines(path) if (words := text.partition("#")[0].split())]
    entries = [_entries(f"{path}, line {line}", words) for line, words in rows]
    indices = {index for row in entries for index in row}
    if not indices:
        raise InputError(f"{path} has no rows with features. If it is not a LIBSVM file, set `format`.")
    first = min(min(indices), 1)
    width = max(indices) + 1 - first
    if width > _MAX_FEATURES or len(rows) * width > _MAX_CELLS:
        raise InputError(f"{path} has {len(rows)} rows of {width} features: too many to hold densely.")
    features = np.zeros((len(rows), width))
    for row, entry in zip(features, entries, strict=True):
        row[[index - first for index in entry]] = list(entry.values())
    labels = np.array([words[0] for _, words in rows], dtype=object)
    lines = [line for line, _ in rows]
    return [Column(str(path), i, None, cells, lines) for i, cells in enumerate([*features.T, labels])]


def _entries(where: str, words: list[str]) -> dict[int, float]:
    if ":" in words[0] or "," in words[0]:
        raise InputError(f"{where} must start with one label, not {words[0]!r}. Check `format`.")
    entries: dict[int, float] = {}
    for word in words[1:]:
        index, _, value = word.partition(":")
        if index == "qid":
            continue
        try:
            number = float(value)
        except ValueError:
            number = math.inf
        if not index.isdecimal() or math.isinf(number):
            raise InputError(f"{where}: {word!r} is not index:value. Mend it, or check `format`.")
        if int(index) in entries:
            raise InputError(f"{where} gives feature {index} twice.")
        entries[int(index)] = number
    return entries
