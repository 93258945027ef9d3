"""One run's plays against the moving target, with its restarts marked."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jbandit.analysis import figures, rows
from jbandit.core import checks
from jbandit.errors import InputError

_MOST_PANELS = 12
_TARGET_STYLE: dict[str, Any] = {"color": "0.15", "linewidth": 1.0, "zorder": 3}
_RESTART_STYLE: dict[str, Any] = {"color": figures.COLORS[1], "marker": "|", "markersize": 9, "linestyle": "none"}


def can_plot_tracking(data: xr.Dataset) -> bool:
    """Whether the study recorded what the plot needs, in few enough rows."""
    recorded = "play_curves" in data and "target_curves" in data
    return recorded and data.sizes["curve"] > 0 and data.sizes["row"] <= _MOST_PANELS


def plot_tracking(
    data: xr.Dataset, *, run: int = 0, coordinate: int = 0, ax: Axes | None = None, shown: bool = False
) -> Figure:
    """A panel for each row. Between checkpoints, restarts are marked at the next one."""
    plays, targets = _recorded(data, run, coordinate, 1 if ax is not None else _MOST_PANELS)
    count = data.sizes["row"]
    figure, axes = figures.canvas(ax, 1, (8, 0.9 + 1.7 * count), shown=shown)
    if ax is None:
        figure.clear()
        axes = list(figure.subplots(count, 1, squeeze=False, sharex=len(set(data["horizon"].values)) == 1)[:, 0])
    restarts = np.zeros(plays.shape, bool)
    if "restarts_curves" in data:
        restarts = np.diff(data["restarts_curves"].values[:, run], prepend=0) > 0
    label = "play" if data["play_curves"].shape[3:] in ((), (1,)) else f"coordinate {coordinate}"
    for row, (panel, name) in enumerate(zip(axes, rows.names(data), strict=True)):
        rounds = data["round"].values[row]
        (target,) = panel.plot(rounds, targets[row], **_TARGET_STYLE)
        (play,) = panel.plot(rounds, plays[row], color=figures.COLORS[0], linewidth=1.0, alpha=0.85)
        marks = rounds[restarts[row]]
        panel.plot(marks, np.full(len(marks), 0.03), transform=panel.get_xaxis_transform(), **_RESTART_STYLE)
        panel.margins(x=0.01, y=0.12)
        panel.set_title(name, loc="left", fontsize=10, **figures.PLAIN)
        figures.tidy(panel, "round" if row == count - 1 else "", label)
    entries: list[tuple[Any, str]] = [(play, f"play in run {run}"), (target, "target")]
    if restarts.any():
        entries.append((figures.key_line(**_RESTART_STYLE), "restart"))
    figures.add_legend(axes, entries, own_figure=ax is None)
    return figure


def _recorded(data: xr.Dataset, run: int, coordinate: int, most_rows: int) -> list[np.ndarray]:
    """The plays and the targets, each [row, checkpoint]."""
    if "play_curves" not in data or "target_curves" not in data or not data.sizes["curve"]:
        raise InputError(
            'This plot needs a study with record = ["play", "target"] and curves above 0. '
            'Add checkpoints = "all" to see every round.'
        )
    if data.sizes["row"] > most_rows:
        raise InputError(f"This plot has room for {most_rows} of the {data.sizes['row']} rows. Pick some with `sel`.")
    run = checks.checked("run", checks.integer(0, data.sizes["curve"] - 1), run)
    both = [np.atleast_3d(data[name].values[:, run]) for name in ("play_curves", "target_curves")]
    coordinate = checks.checked("coordinate", checks.integer(0, both[0].shape[2] - 1), coordinate)
    return [each[:, :, coordinate] for each in both]
