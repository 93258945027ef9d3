"""Final regret over a two-way grid."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from jbandit.analysis import figures, rows
from jbandit.errors import InputError, unknown

_MOST_TICKS, _MOST_ANNOTATED = 12, 144


def is_two_way_grid(data: xr.Dataset) -> bool:
    """Whether the rows are one learner at every combination of two swept parameters."""
    table, varying = rows.keys(data), rows.varying(data)
    return table["learner"].nunique() == 1 and len(varying) == 2 and table[varying].nunique().prod() == len(table)


def plot_heatmap(
    data: xr.Dataset, *, x: str | None = None, y: str | None = None, ax: Axes | None = None, shown: bool = False
) -> Figure:
    table = rows.keys(data).assign(regret=rows.at_horizon(data, "regret_mean"))
    varying = rows.varying(data)
    for key in {x, y} - {None, *varying}:
        raise unknown("swept parameter", key, varying)
    if not is_two_way_grid(data):
        raise InputError(
            "A heat map needs one learner and two swept parameters in every combination. This result has "
            f"{table['learner'].nunique()} learners, and sweeps {varying}. Narrow it with result.sel(learner=...)."
        )
    x = x or next(key for key in varying if key != y)
    y = next(key for key in varying if key != x)
    grid = table.pivot(index=y, columns=x, values="regret")
    values = grid.to_numpy(float)
    known = values[np.isfinite(values)]
    wide = known.size and known.min() > 0 and known.max() > 10 * known.min()
    figure, (panel,) = figures.canvas(ax, 1, (6.4, 4.8), shown=shown)
    image = panel.imshow(
        values, origin="lower", aspect="auto", cmap="viridis_r", norm=LogNorm() if wide else Normalize()
    )
    bar = figure.colorbar(image, ax=panel, label="mean final regret")
    if wide and known.max() < 1000 * known.min():
        bar.set_ticks(LogLocator(subs=(1, 2, 5)))
    bar.ax.yaxis.set(major_formatter=FuncFormatter(lambda value, _: _short(value)), minor_formatter=NullFormatter())
    for axis, ticks, name in ((panel.xaxis, grid.columns, x), (panel.yaxis, grid.index, y)):
        step = -(-len(ticks) // _MOST_TICKS)
        axis.set_ticks(
            range(0, len(ticks), step), [_short(tick) for tick in ticks[::step]], fontsize=8, **figures.PLAIN
        )
        axis.set_label_text(name, **figures.PLAIN)
    if values.size <= _MOST_ANNOTATED:
        shades = np.asarray(image.norm(values)) if known.size else values
        for (row, column), value in np.ndenumerate(values):
            dark = np.isfinite(value) and shades[row, column] > 0.45
            text = _short(value) if np.isfinite(value) else "failed"
            panel.text(column, row, text, ha="center", va="center", fontsize=7.5, color="white" if dark else "black")
    if known.size:
        row, column = np.argwhere(values == known.min())[0]
        panel.add_patch(
            Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, edgecolor="#D55E00", linewidth=2, clip_on=False)
        )
    panel.set_title(
        f"{table['learner'][0]}: regret against {data['comparator'].values[0]}", fontsize=10, **figures.PLAIN
    )
    return figure


def _short(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
