"""Reading one table of delimited text. pandas parses it, and only odd lines pass through Python."""

import io
import itertools
import re
import warnings

import numpy as np
import pandas as pd

from jbandit.data.cells import MISSING, TWO_WAY_NUMBER, decimal_marks
from jbandit.data.frame import Options, Table, tidy
from jbandit.data.layout import Layout, split
from jbandit.errors import InputError

# A row may begin with #N/A, #REF! or #ff0000, and a header with #, or #name,
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|[\da-fA-F]{6}\b|([^\W\d]\w*)?[,;\t])")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_DECIMAL_COMMA = re.compile(r" *-?(\d+|[1-9]\d?\d?(\.\d{3})+),\d+ *")


class Lines:
    """The lines of UTF-8 text, by place from 0. Those that are `filled` are neither `blank` nor comments."""

    def __init__(self, data: bytes) -> None:
        self.data, self.starts = data, _line_starts(data)
        initials = np.frombuffer(data, np.uint8)[self.starts[:-1]]
        odd = {i: self[i] for i in np.flatnonzero(np.isin(initials, list(" \t,;|#\r\n\xa0".encode())))}
        self.blank = [i for i, line in odd.items() if not line.strip(" \t,;|\xa0")]
        self.filled = pd.RangeIndex(len(initials)).delete(self.blank + [i for i in odd if _COMMENT.match(odd[i])])

    def __getitem__(self, i: int | np.integer) -> str:
        return self.data[self.starts[i] : self.starts[i + 1]].decode().rstrip("\r\n")

    def sample(self, places: pd.Index) -> list[str]:
        """The first of these lines, and as many spread over the rest. Of long lines, fewer will do."""
        count = min(200, 10 + 10_000 // (1 + len(self[places[len(places) // 2]])))
        return [self[i] for i in (*places[:count], *places[count :: 1 + len(places) // count])]

    def count(self, character: str) -> np.ndarray:
        """How often a character occurs in each line."""
        if character.encode() not in self.data:
            return np.zeros(len(self.starts) - 1, np.int8)
        return np.diff(_line_starts(self.data.translate(None, bytes(set(range(256)) - {ord(character), 10})))) - 1


def read_delimited(data: bytes, options: Options) -> Table:
    """A table with at least one row, from UTF-8 text that ends in a newline."""
    lines = Lines(data)
    layout, places, first = _choose_table(lines, options)
    names, first = layout.names([lines[i] for i in places[:first]], lines[places[first]], options.header)
    if (rows := places[first:]).empty:
        raise InputError("there are no rows of data below the column names.")
    sample, is_settled = lines.sample(rows), names or options.sep or options.columns is not None
    if not is_settled and all(map(_DECIMAL_COMMA.fullmatch, sample)) and {*sample} - {"0,0", "0,1", "1,0", "1,1"}:
        raise InputError('there may be one column or two. Set `sep` to ";" for decimal commas, or else to ",".')
    if len(layout.valued) == layout.width and not layout.dated:  # Among bare numbers, only a blank line shows a gap.
        rows = rows.union([i for i in lines.blank if rows[0] < i < rows[-1] and layout.cells(lines[i])])
    _check_rows(lines, rows, layout)
    decimal, sure = (options.decimal, True) if options.decimal else _notation(layout, rows[0] + 1)
    frame = _parse(lines, rows, layout, decimal, parse_dates=not options.date_format)
    return Table(tidy(frame, names or range(layout.width), decimal, sure), options)


def _choose_table(lines: Lines, options: Options) -> tuple[Layout, pd.Index, int]:
    """A table's layout, its lines without the footer, and the position among them of its first row."""
    if (filled := lines.filled).empty:
        raise InputError("there are no rows of data.")
    layout, tables, top = Layout(lines.sample(filled), options.sep), [], 0
    after_blanks = [i for i in filled.searchsorted(lines.blank) if i < len(filled)]
    titles = [i for i in after_blanks if not layout.may_be_row(lines[filled[i]])]
    for start, end in itertools.pairwise([0, *titles, len(filled)]):
        if (first := next((i for i in range(start, end) if layout.is_row(lines[filled[i]])), None)) is not None:
            # A damaged row at either edge must be reported, not skipped as a title or a footer.
            while first > start and layout.may_be_row(lines[filled[first - 1]]):
                first -= 1
            while layout.is_note(lines[filled[end - 1]]):
                end -= 1
            tables.append((filled[top:end], first - top))
            top = end
    if options.table not in range(len(tables)) and (options.table is not None or len(tables) != 1):
        found = [f"{n} for lines {places[first] + 1} to {places[-1] + 1}" for n, (places, first) in enumerate(tables)]
        raise InputError(f"set `table` to {', or '.join(found[:12])}." if found else "there are no rows of data.")
    places, first = tables[options.table or 0]
    return Layout(lines.sample(places[first:]), options.sep) if len(tables) > 1 else layout, places, first


def _check_rows(lines: Lines, rows: pd.Index, layout: Layout) -> None:
    """pandas would join the lines after an open quote, and pad a short row, in silence."""
    sep, width = layout.sep, layout.width
    for i in np.flatnonzero(lines.count('"') & 1):
        if rows[0] <= i <= rows[-1] and re.search(rf'(^|\s|{re.escape(sep)})"(""|[^"])*$', lines[i]):
            raise InputError(f"line {i + 1}: a quote is not closed. A cell cannot span lines.")
    for i in rows if sep == " " else np.flatnonzero(lines.count(sep) != width - 1):
        if i in rows and not layout.cells(lines[i]):
            cells = "1 cell" if (count := len(split(lines[i], sep))) == 1 else f"{count} cells"
            advice = f'Mend it, start it with "#" if it is a note, or set `sep` if the separator is not {sep!r}.'
            raise InputError(f"line {i + 1} has {cells} where other rows have {width}. {advice}")


def _notation(layout: Layout, line: int) -> tuple[str, bool]:
    """The decimal mark shown by the cells that read only one way, and whether they group thousands."""
    marks = {cell: decimal_marks(cell) for cells in layout.columns for cell in cells}
    points, commas = ([cell for cell in marks if marks[cell] == mark] for mark in ".,")
    if not (points or commas) and layout.sep == ";":  # Semicolons often go with points between thousands.
        for cell in filter(TWO_WAY_NUMBER.fullmatch, marks):
            raise InputError(f'in the table at line {line}, {cell!r} reads two ways. Set `decimal` to "." or ",".')
        return ",", False
    return (",", "." in "".join(commas)) if len(commas) > len(points) else (".", "," in "".join(points))


def _parse(lines: Lines, rows: pd.Index, layout: Layout, decimal: str, parse_dates: bool) -> pd.DataFrame:
    stream, columns = io.BytesIO(lines.data), range(layout.width)
    stream.seek(lines.starts[rows[0]])
    skipped = pd.RangeIndex(rows[0], rows[-1]).difference(rows) - rows[0]
    extent = {"nrows": len(rows), "skiprows": skipped, "skip_blank_lines": False, "names": columns, "usecols": columns}
    cells = {"sep": r"\s+" if layout.sep == " " else layout.sep, "skipinitialspace": True, "index_col": False}
    iso = [i for i in layout.dated if parse_dates and all(map(_ISO_DATE.fullmatch, layout.columns[i]))]
    values = {"decimal": decimal, "na_values": MISSING, "keep_default_na": False, "parse_dates": iso}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(stream, date_format="ISO8601", **extent, **cells, **values).set_axis(
            (rows + 1).rename("line")
        )


def _line_starts(data: bytes) -> np.ndarray:
    return np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1)
