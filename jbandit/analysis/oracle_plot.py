"""Final regret against the number of oracle calls."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from jbandit.analysis import figures, rows, tables
from jbandit.errors import InputError


def counts_oracle_calls(data: xr.Dataset) -> bool:
    return "oracle_calls_mean" in data and bool(data["oracle_calls_mean"].notnull().any())


def plot_oracle_calls(data: xr.Dataset, *, ax: Axes | None = None, shown: bool = False) -> Figure:
    """A point for each row, with its 95% interval. Lines join horizons, and learners with no oracle stand at 0."""
    if not counts_oracle_calls(data):
        raise InputError("No learner in this result calls an oracle. Add one such as lazy_ftl or epsilon_greedy.")
    table = tables.summary(data)
    figure, (panel,) = figures.canvas(ax, 1, (6.4, 4), shown=shown)
    # Rows that differ only in their horizon form a path.
    keys = ["learner", *rows.swept(data)]
    paths = [own.sort_values("horizon") for _, own in table.groupby(keys, dropna=False, sort=False)]
    names = [rows.names(data.isel(row=own.index[:1]))[0] for own in paths]
    if len(paths) > len(figures.COLORS):
        names = [own["learner"].iloc[0] for own in paths]

    order = list(dict.fromkeys(names))
    handles = {name: _draw(panel, own, order.index(name)) for name, own in zip(names, paths, strict=True)}
    panel.set_xscale("symlog", linthresh=1, linscale=0.5)
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    panel.set_xlim(-0.3, 2 * max(table["oracle_calls"].fillna(0).max(), 1))
    regret = table["regret"].dropna()
    if (regret > 0).all() and regret.max() > 10 * regret.min():
        panel.set_yscale("log")
    horizons = " and ".join(f"{horizon:,}" for horizon in sorted(set(table["horizon"])))
    figures.tidy(panel, "oracle calls", f"regret at T = {horizons}" if len(horizons) < 30 else "regret at each horizon")

    entries: list[tuple[Any, str]] = [(handle, name) for name, handle in handles.items()]
    figures.add_legend([panel], entries, own_figure=ax is None)
    figures.name_comparator(figure, data, own_figure=ax is None)
    return figure


def _draw(ax: Axes, own: pd.DataFrame, index: int) -> Line2D:
    color, marker = figures.style(index)
    calls = np.nan_to_num(own["oracle_calls"])
    ax.vlines(calls, own["regret_low"], own["regret_high"], color=color, linewidth=1.2)
    return ax.plot(calls, own["regret"], color=color, marker=marker, markersize=5, linewidth=0.8)[0]
