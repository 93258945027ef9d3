"""Final regret against the number of oracle calls."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from jbandit.analysis import rows
from jbandit.analysis.plots import figures
from jbandit.analysis.plots.canvas import Canvas, Look, by_environment, heading
from jbandit.analysis.stats import intervals, tables
from jbandit.errors import InputError


def counts_oracle_calls(data: xr.Dataset) -> bool:
    return "oracle_calls_mean" in data and bool(data["oracle_calls_mean"].notnull().any())


def plot_oracle_calls(data: xr.Dataset, canvas: Canvas) -> Figure:
    """A point for each row, with its 95% interval. Lines join horizons, and learners with no oracle stand at 0."""
    if not counts_oracle_calls(data):
        raise InputError("No learner in this result calls an oracle. Add one such as lazy_ftl or epsilon_greedy.")
    table, groups = tables.summary(data), by_environment(data, canvas)
    panels = canvas.panels(groups, (6.4, 4))
    # Rows that differ only in their horizon form a path.
    keys = ["learner", *(key for key in rows.swept(data) if key not in groups.keys)]
    table["name"] = list(map(rows.name_of, rows.records(rows.keys(data)[keys])))
    if table["name"].nunique() > len(figures.COLORS):
        table["name"] = table["learner"]
    learners = dict(zip(table["name"], table["learner"], strict=True))
    looks = dict(zip(learners, canvas.looks(list(learners), list(learners.values())), strict=True))

    handles = {}
    for ax, own in panels:
        for _, path in table.iloc[own].groupby(keys, dropna=False, sort=False):
            handles[path["name"].iloc[0]] = _draw(ax, path.sort_values("horizon"), looks[path["name"].iloc[0]])
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_xlim(-0.3, 2 * max(table["oracle_calls"].fillna(0).max(), 1))
        regret = table["regret"].iloc[own].dropna()
        if (regret > 0).all() and regret.max() > 10 * regret.min():
            ax.set_yscale("log")
    horizons = " and ".join(f"{horizon:,}" for horizon in sorted(set(table["horizon"])))
    ylabel = f"regret at T = {horizons}" if len(horizons) < 30 else "regret at each horizon"
    entries = [(handle, name) for name, handle in handles.items()]
    entries.append((figures.key_line(color=figures.ink(), **figures.BAR), intervals.in_words(data, "regret")))
    return canvas.finish("oracle calls", ylabel, entries, heading(data))


def _draw(ax: Axes, own: pd.DataFrame, look: Look) -> Line2D:
    calls = np.nan_to_num(own["oracle_calls"])
    ax.vlines(calls, own["regret_low"], own["regret_high"], color=look["color"], linewidth=1.2)
    return ax.plot(calls, own["regret"], **look)[0]
