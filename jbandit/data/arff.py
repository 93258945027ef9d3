"""Weka's ARFF format, with dense rows."""

import re

import numpy as np

from jbandit.core.files import PathLike
from jbandit.data.column import Column
from jbandit.data.files import read_lines
from jbandit.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,|\t) *({_QUOTED}|[^,\t]*) *")
_COMMENT = re.compile(rf"({_QUOTED})|%.*")


def read_arff(path: PathLike) -> list[Column]:
    lines = [(line, _COMMENT.sub(r"\1", text).strip()) for line, text in read_lines(path)]
    lines = [(line, text) for line, text in lines if text]
    start = next((i for i, (_, text) in enumerate(lines) if text.lower() == "@data"), None)
    if start is None:
        raise InputError(f"{path} has no @data line. If it is not an ARFF file, set `format`.")
    attributes = [match for _, text in lines[:start] if (match := _ATTRIBUTE.fullmatch(text))]
    data = lines[start + 1 :]
    if not data:
        raise InputError(f"{path} has no rows of data.")
    cells = np.array([_row(f"{path}, line {line}", text, len(attributes)) for line, text in data], object)

    columns, row_lines = [], [line for line, _ in data]
    for position, attribute in enumerate(attributes):
        name, kind = _unquote(attribute[1]), attribute[2]
        numeric = kind.lower().startswith(("numeric", "real", "integer"))
        column = Column(str(path), position, name, cells[:, position], row_lines, categorical=not numeric)
        if numeric:
            column.checked_numbers()
        elif kind.startswith("{"):
            _check_declared(column, _split(kind.strip("{}").replace("\t", " ")))
        columns.append(column)
    return columns


def _row(where: str, text: str, width: int) -> list[str]:
    if text.startswith("{"):
        raise InputError(f"{where}: sparse ARFF rows are not read. Save the data as dense ARFF or LIBSVM.")
    cells = _split(text)
    if len(cells) < width or any(cells[width:]):
        raise InputError(f"{where} has {len(cells)} cells, but {width} attributes are declared.")
    return cells[:width]


def _check_declared(column: Column, declared: list[str]) -> None:
    for row in np.flatnonzero(column.map(lambda cell: cell != "?" and cell not in declared))[:1].tolist():
        raise InputError(f"{column.where(row)}: {column.cells[row]!r} is not among the declared values.")


def _split(text: str) -> list[str]:
    return [_unquote(cell.strip()) for cell in _CELL.findall(re.sub(r"\s*,\s*", ",", text))]


def _unquote(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
