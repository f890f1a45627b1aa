"""One Subplot on one Matplotlib axes: its marks, its scales and its ticks."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize, SymLogNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from coop.views.charts.chart import (
    MOST_KEYED_EVENTS,
    Band,
    Cells,
    Chart,
    ChartAxis,
    ColourScale,
    Dots,
    Line,
    Mark,
    Polygons,
    Rule,
    Side,
    Subplot,
    Text,
    thin,
)
from coop.views.charts.scales import FEWEST_FOR_A_LINE
from coop.views.charts.static.figures import plain, shorten
from coop.views.charts.static.ticks import ROUND_STEPS, distinct_numbers, format_number, use_round_log_ticks
from coop.views.common.colours import GRID

LONGEST_LABEL = 32  # letters, in a legend
LONGEST_TICK_NAME = 40
MOST_VECTOR_DOTS = 2000  # more would make a PDF slow, so they go into it as an image
EVENT_NUMBER_GAP = 0.025  # of the figure's width: a number that is nearer than this to the last is left out


def draw_subplot(ax: Axes, subplot: Subplot, chart: Chart) -> None:
    _set_scale(ax, "x", subplot.x)
    _set_scale(ax, "y", subplot.y)
    for mark in subplot.marks:
        _draw_mark(ax, mark, subplot, chart.timed)
    _label_axis(ax, "x", subplot.x)
    _label_axis(ax, "y", subplot.y)
    if chart.size is None:
        _use_short_ticks(ax, subplot.y)
    if subplot.title:
        ax.set_title(plain(subplot.title), loc="left", fontsize=10, y=1.0, pad=4)
    if subplot.equal:
        ax.set_aspect("equal", "box" if subplot.x.limits else "datalim")


def draw_events(ax: Axes, chart: Chart, numbered: bool) -> None:
    """A dotted line at the time of each event."""
    times = [event.time for event in chart.events]
    colours = [event.colour for event in chart.events]
    full_height = ax.get_xaxis_transform()
    start, end = ax.get_xlim()
    ax.vlines(times, 0, 1, transform=full_height, colors=colours, linewidths=0.8, linestyles=":", zorder=1)
    if not numbered:
        return
    least_gap = EVENT_NUMBER_GAP * chart.columns * (end - start)
    last_numbered = -math.inf
    for event in chart.events[:MOST_KEYED_EVENTS]:
        if event.time - last_numbered > least_gap:
            ax.text(event.time, 1, f" {event.number}", transform=full_height, va="top", fontsize=7, color=event.colour)
            last_numbered = event.time


def _draw_mark(ax: Axes, mark: Mark, subplot: Subplot, timed: bool) -> None:
    match mark:
        case Line():
            _draw_line(ax, mark, subplot, timed)
        case Cells() | Dots():
            _draw_map(ax, mark)
        case Rule():
            rule = ax.axvline if mark.side == "x" else ax.axhline
            rule(mark.at, color=mark.colour, linewidth=mark.width, linestyle=mark.dash, clip_on=False)
        case Band():
            span = ax.axvspan if mark.side == "x" else ax.axhspan
            span(mark.start, mark.end, color=mark.colour, alpha=mark.opacity, linewidth=0)
        case Polygons():
            style: dict[str, Any] = {"facecolors": mark.fill or "none", "edgecolors": mark.edge, "linewidths": 0.8}
            ax.add_collection(PolyCollection(mark.outlines, alpha=mark.opacity, **style))
            ax.autoscale_view()
        case Text():
            box = {"facecolor": "white", "edgecolor": GRID, "pad": 1.5}
            ax.text(mark.x, mark.y, plain(mark.text), fontsize=8, ha="center", va="center", bbox=box)


def _draw_line(ax: Axes, line: Line, subplot: Subplot, timed: bool) -> None:
    kept = thin(line.y) if timed else slice(None)
    ax.plot(
        np.maximum(line.x[kept], subplot.x.floor),
        np.maximum(line.y[kept], subplot.y.floor),
        color=line.colour,
        linestyle=line.dash or "",
        linewidth=line.width,
        solid_capstyle="butt",
        marker=line.marker,
        markersize=line.size,
        markerfacecolor="none" if line.hollow else line.colour,
        markeredgewidth=1.6 if line.hollow else 1.0,
        clip_on=not timed or len(line.x) >= FEWEST_FOR_A_LINE,  # a very short run's markers lie on the frame
        rasterized=line.dash is None and len(line.x) > MOST_VECTOR_DOTS,
        label=shorten(line.label, LONGEST_LABEL),
    )


def _draw_map(ax: Axes, mark: Cells | Dots) -> None:
    scale = mark.colours
    style: dict[str, Any] = {"cmap": ListedColormap(list(scale.colours)), "norm": _colour_norm(scale)}
    values = np.maximum(mark.values, scale.axis.floor)
    drawn: Any
    if isinstance(mark, Cells):
        drawn = ax.pcolormesh(mark.x_edges, mark.y_edges, values, rasterized=True, **style)
        ax.grid(False)
    else:
        many = len(mark.x) > MOST_VECTOR_DOTS
        drawn = ax.scatter(mark.x, mark.y, c=values, s=22, linewidths=0, rasterized=many, **style)
    if not scale.classes:
        bar = ax.figure.colorbar(drawn, ax=ax, label=plain(scale.axis.label))
        if scale.axis.scale == "log":
            use_round_log_ticks(bar.ax.yaxis)


def _colour_norm(scale: ColourScale) -> Normalize:
    if scale.axis.limits is None:
        return Normalize(-0.5, len(scale.classes) - 0.5)
    low, high = scale.axis.limits
    if scale.axis.scale == "symlog":
        return SymLogNorm(scale.axis.threshold, vmin=low, vmax=high)
    if scale.axis.scale == "log":
        return LogNorm(low, high)
    return Normalize(low, high)


def _set_scale(ax: Axes, side: Side, axis: ChartAxis) -> None:
    set_scale = ax.set_xscale if side == "x" else ax.set_yscale
    if axis.scale == "symlog":
        set_scale("symlog", linthresh=axis.threshold)
    elif axis.scale == "log":
        set_scale("log")
        use_round_log_ticks(ax.xaxis if side == "x" else ax.yaxis)


def _label_axis(ax: Axes, side: Side, axis: ChartAxis) -> None:
    """Its label, its ticks and its limits."""
    target = ax.xaxis if side == "x" else ax.yaxis
    if axis.label:
        target.set_label_text(plain(axis.label))
    if axis.ticks is not None:
        names = [shorten(name, LONGEST_TICK_NAME) for name in axis.names]
        target.set_ticks(list(axis.ticks), names if names else distinct_numbers(axis.ticks))
        target.set_minor_locator(NullLocator())
    if axis.limits:
        ax.set(**{f"{side}lim": axis.limits})


def _use_short_ticks(ax: Axes, y: ChartAxis) -> None:
    """Few and short, for a low panel."""
    if y.ticks is None and y.scale != "log":
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=ROUND_STEPS))
        ax.yaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(format_number))
    ax.yaxis.set_major_formatter(FuncFormatter(format_number))
