"""What all plots share: the canvas, the palette, and plain text."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jbandit.analysis import rows
from jbandit.core.files import PathLike, replacing

# Okabe and Ito's colours, then five of Paul Tol's. Markers keep curves apart in grey print too.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222"]
COLORS += ["#882255", "#999933", "#332288", "#44AA99", "#888888"]
MARKERS = "os^Dv<>PXph*"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text that may hold a user's label
BOUND: dict[str, Any] = {"linestyle": (0, (4, 2)), "linewidth": 1.0}
LOWER_BOUND: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.2, "marker": "_", "markersize": 9}
DOTS_PER_INCH = 160
_LONGEST_LABEL = 70


def style(index: int) -> tuple[str, str]:
    """The colour and marker of a series. No pair repeats within 144 series."""
    count = len(COLORS)
    return COLORS[index % count], MARKERS[(index + index // count) % count]


def key_line(**style: Any) -> Line2D:
    """A line that appears in the legend alone."""
    return Line2D([], [], **style)


def canvas(ax: Axes | None, panels: int, size: tuple[float, float], *, shown: bool) -> tuple[Figure, list[Axes]]:
    """The user's axes, or a new figure. Pyplot only learns of figures that are to be `shown`."""
    if ax is not None:
        figure = ax.get_figure(root=True)
        assert figure is not None
        return figure, [ax]
    if shown:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
    else:
        figure = Figure(figsize=size, layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def tidy(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set_xlabel(xlabel, **PLAIN)
    ax.set_ylabel(ylabel, **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)


def add_legend(axes: list[Axes], entries: list[tuple[Any, str]], *, own_figure: bool) -> None:
    """A legend under a figure of our own, which grows to hold it, or inside the user's axes."""
    if not entries:
        return
    handles = [handle for handle, _ in entries]
    labels = [label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…" for _, label in entries]
    placeholders = ["label"] * len(labels)  # matplotlib would drop a label that starts with an underscore
    figure = axes[0].get_figure(root=True)
    if own_figure and figure is not None:
        columns = max(1, min(len(labels), int(figure.get_figwidth() / (0.7 + 0.07 * max(map(len, labels))))))
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(labels) // columns))
        legend = figure.legend(
            handles, placeholders, loc="outside lower center", ncols=columns, frameon=False, fontsize=9
        )
    else:
        legend = axes[0].legend(handles, placeholders, frameon=False, fontsize="small")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN)


def name_comparator(figure: Figure, data: xr.Dataset, *, own_figure: bool) -> None:
    if own_figure:
        figure.suptitle(f"Regret against {rows.comparators(data)}", fontsize=11, **PLAIN)


def save(figure: Figure, path: PathLike) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=DOTS_PER_INCH, format=scratch.suffix[1:] or "png")
