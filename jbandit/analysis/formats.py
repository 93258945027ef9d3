"""A table as CSV, Markdown, LaTeX or plain cells. Users' text stays text in each."""

import re
from typing import Any

import pandas as pd

_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
)


def as_csv(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def plain(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value

    return table.astype(object).map(plain).to_csv(index=False, lineterminator="\n")


def as_markdown(cells: pd.DataFrame) -> str:
    lines = [list(cells.columns), ["---"] * cells.shape[1], *cells.values.tolist()]
    return "".join(f"| {' | '.join(_escaped_markdown(cell) for cell in line)} |\n" for line in lines)


def _escaped_markdown(text: str) -> str:
    return re.sub(r"([\\|*_`<\[])", r"\\\1", " ".join(text.splitlines()))


def as_latex(table: pd.DataFrame) -> str:
    """A booktabs table."""
    shown = table.dropna(axis=1, how="all")
    alignment = "".join("r" if dtype.kind in "iuf" else "l" for dtype in shown.dtypes)

    def line(texts: Any) -> str:
        return " & ".join(str(text).translate(_LATEX) for text in texts) + r" \\"

    body = [r"\toprule", line(shown.columns), r"\midrule", *map(line, as_cells(shown).values), r"\bottomrule"]
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *body, r"\end{tabular}", ""])


def as_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A table as text for reading, without its empty columns."""

    def text(value: Any) -> str:
        if pd.isna(value):
            return ""
        if not isinstance(value, float):
            return str(value)
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.5g}"

    return table.dropna(axis=1, how="all").astype(object).map(text)
