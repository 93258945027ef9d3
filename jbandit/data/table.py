"""The one reader of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from jbandit.core.files import PathLike
from jbandit.data.cells import Notation, is_missing, is_value
from jbandit.data.column import Column
from jbandit.data.files import read_lines
from jbandit.data.header import Row, split_header
from jbandit.errors import InputError

# In order of preference: commas and spaces also occur inside cells. " " is any run of spaces and tabs.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " ", "whitespace": " ", r"\s+": " "}


def read_table(
    path: PathLike, *, sep: str | None = None, header: bool | None = None, decimal: str | None = None
) -> list[Column]:
    """The columns of a file, with at least one row. Options left as None are found from the text."""
    if header not in (None, True, False):
        raise InputError(f"`header` must be true or false, not {header!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ",", not {decimal!r}.')
    source, lines = str(path), read_lines(path)
    # Titles are at the top, so the end of the file shows its layout.
    plain = [text for _, text in lines if not text.lstrip().startswith("#") and text.strip(',;|\t" ')]
    sample = plain[len(plain) // 2 :][-200:]
    sep = _find_separator(sample) if sep is None else _checked_separator(sep)
    rows = [Row(line, _split(text, sep)) for line, text in lines if not text.lstrip().startswith("# ")]
    # pandas writes "" for a missing value in a file of one column.
    rows = [row for row in rows if any(row.cells) or row.cells == [""]]
    width = _find_width([row for row in rows if not row.cells[0].startswith("#")] if sample else [])
    rows = [row for row in rows if not _is_comment(row, width)]
    if not sample or not width:
        raise InputError(f"{source} has no rows of data.")

    names, rows = split_header(source, rows, width, header)
    if not rows:
        raise InputError(f"{source} has no rows of data below its column names.")
    for row in rows:
        _check_row(source, row, width, sep, is_first=row is rows[0])
    cells = np.array([row.cells[:width] for row in rows], dtype=object)
    notation = Notation(decimal, "") if decimal else Notation.of(set(cells.flat), sep)
    row_lines = [row.line for row in rows]
    columns = [
        Column(source, position, names[position] if names else None, cells[:, position], row_lines, notation)
        for position in range(width)
    ]
    return [column for column in columns if column.name or any(column.cells)] or columns


def _split(text: str, sep: str) -> list[str]:
    """The cells of a line. If a quote is left open, the last cell ends in a line break."""
    if sep == " ":
        text = re.sub(r"[ \t]+", " ", text.strip())
    if '"' not in text:
        return [cell.strip() for cell in text.split(sep)]
    try:
        cells = next(csv.reader([text + "\n"], delimiter=sep, skipinitialspace=True))
    except csv.Error:  # A cell too long for the csv module is surely an open quote.
        return [text + "\n"]
    return [cell if cell.endswith("\n") else cell.strip() for cell in cells]


def _checked_separator(sep: str) -> str:
    character = _SEPARATOR_NAMES.get(sep, sep) if isinstance(sep, str) else ""
    if len(character) != 1 or character in '"\r\n':
        raise InputError(f'`sep` must be one character, such as ",", ";", "\\t" or " ", not {sep!r}.')
    return character


def _find_separator(sample: Sequence[str]) -> str:
    """The first separator that splits half of the lines, preferring one that leaves only values."""
    splits = {sep: [_split(text, sep) for text in sample] for sep in _SEPARATORS}
    usable = [sep for sep, rows in splits.items() if 2 * sum(len(row) > 1 for row in rows) >= len(rows)]
    if not usable:
        return "\t"
    for sep in usable:
        # "1," is a number, but there the comma is the separator.
        if all((is_value(c) or is_missing(c)) and not c.endswith(",") for row in splits[sep] for c in row):
            # Spaces alone must not break up "1 234,5;7" or "Jan 5, 2024".
            return sep if sep != " " or usable[0] in ",\t " else usable[0]
    return usable[0]


def _find_width(rows: Sequence[Row]) -> int:
    """The usual number of cells, less those at the end that no row fills."""
    lengths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    overall = Counter(len(row.cells) for row in rows)
    usual = max(lengths, key=lambda length: (lengths[length], overall[length], length), default=0)
    usual_rows = [row.cells for row in rows if len(row.cells) == usual]
    return next((width for width in range(usual, 0, -1) if any(row[width - 1] for row in usual_rows)), 0)


def _is_comment(row: Row, width: int) -> bool:
    """A row may begin with #N/A or #ff0000, but #1.5 begins one that was commented out."""
    first = row.cells[0]
    if not first.startswith("#") or is_missing(first):
        return False
    return width == 1 or not row.has_width(width) or is_value(first[1:]) or first.startswith("##")


def _check_row(source: str, row: Row, width: int, sep: str, is_first: bool) -> None:
    if row.cells[-1].endswith("\n"):
        raise InputError(f"{source}, line {row.line}: a quote is not closed. A cell cannot span lines.")
    if not row.has_width(width):
        count = "1 cell" if len(row.cells) == 1 else f"{len(row.cells)} cells"
        title = ' If it is a title, start it with "# ".' if is_first else ""
        raise InputError(
            f"{source}, line {row.line} has {count} where other rows have {width}. "
            f"Mend the line, or set `sep` if the separator is not {sep!r}.{title}"
        )
