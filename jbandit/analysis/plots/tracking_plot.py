"""One run's plays against the moving target, with its restarts marked."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from jbandit.analysis import rows
from jbandit.analysis.plots import figures
from jbandit.analysis.plots.canvas import Canvas
from jbandit.core import checks
from jbandit.errors import InputError

_MOST_PANELS = 12
_RESTART_STYLE: dict[str, Any] = {"marker": "|", "markersize": 9, "linestyle": "none"}


def can_plot_tracking(data: xr.Dataset) -> bool:
    """Whether the study recorded what the plot needs, in few enough rows."""
    recorded = "play_curves" in data and "target_curves" in data
    return recorded and data.sizes["curve"] > 0 and data.sizes["row"] <= _MOST_PANELS


def plot_tracking(data: xr.Dataset, canvas: Canvas, *, run: int = 0, coordinate: int = 0) -> Figure:
    """A panel for each row. Between checkpoints, restarts are marked at the next one."""
    plays, targets = _recorded(data, run, coordinate, 1 if canvas.has_one_panel else _MOST_PANELS)
    count = data.sizes["row"]
    axes = canvas.open(count, (8, 1.7 + 0.8 / count), across=1)
    restarts = np.zeros(plays.shape, bool)
    if "restarts_curves" in data:
        restarts = np.diff(data["restarts_curves"].values[:, run], prepend=0) > 0
    colors = [look["color"] for look in canvas.looks(["play", "restart"], [data["learner"].values[0], ""])]
    restart_look = _RESTART_STYLE | {"color": colors[1]}
    for row, (ax, name) in enumerate(zip(axes, rows.names(data), strict=True)):
        rounds, width = data["round"].values[row], figures.preferred("lines.linewidth", 1.0)
        (target,) = ax.plot(rounds, targets[row], color=figures.ink(), linewidth=width, zorder=3)
        (play,) = ax.plot(rounds, plays[row], color=colors[0], linewidth=width, alpha=0.85)
        marks = rounds[restarts[row]]
        ax.plot(marks, np.full(len(marks), 0.03), transform=ax.get_xaxis_transform(), **restart_look)
        ax.margins(x=0.01, y=0.12)
        canvas.name(ax, name, is_only=count == 1)
    entries: list[tuple[Any, str]] = [(play, f"play in run {data['run'].values[run]}"), (target, "target")]
    if restarts.any():
        entries.append((figures.key_line(**restart_look), "restart"))
    label = "play" if data["play_curves"].shape[3:] in ((), (1,)) else f"coordinate {coordinate}"
    return canvas.finish("round", label, entries, "")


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
