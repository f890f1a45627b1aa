"""A whole Chart: its figure, where its subplots lie, and its legends."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from coop.errors import InputError
from coop.folders import Output
from coop.views.charts.chart import Chart, LegendEntry, Subplot, legend_of
from coop.views.charts.static.figures import new_figure, off_screen, plain, save_figure, shorten
from coop.views.charts.static.footer import footer_height, footer_lines, write_footer
from coop.views.charts.static.marks import LONGEST_LABEL, draw_events, draw_subplot
from coop.views.charts.static.rulers import use_rulers
from coop.views.charts.static.ticks import ROUND_STEPS
from coop.views.charts.zeros import without_zeros

MOST_LEGEND_ENTRIES = 32
SHORT_RUN = 0.03  # s: the times of a shorter run have many digits, so fewer of them fit along an axis

# A stack of panels is laid out in inches, since a layout engine would take longer than the drawing.
WIDTH = 8.0
LEFT_MARGIN = 0.72
RIGHT_MARGIN = 0.22
TOP_MARGIN = 0.36
BOTTOM_MARGIN = 0.5
COLUMN_GAP = 0.72
ROW_GAP = 0.42
PANEL_HEIGHT = 1.35
LONE_PANEL_HEIGHT = 2.0
LEGEND_ROW_HEIGHT = 0.22
TEXT_MARGIN = 0.15


def draw(chart: Chart, ax: Any = None) -> Any:
    """Draw on new axes, or on an axes for each subplot. Returns `ax`, or else the new axes."""
    if ax is not None:
        _draw_on_given_axes(chart, list(np.ravel(ax)))
        return ax
    stacked = chart.size is None
    axes = _new_stack(chart) if stacked else _new_grid(chart)
    _draw_subplots(chart, axes, stacked)
    if chart.events:
        for number, one in enumerate(axes):
            draw_events(one, chart, numbered=number < chart.columns)
    return axes[0] if len(axes) == 1 else np.array(axes)


@off_screen()
def figure_of(chart: Chart) -> Figure:
    """For a report, which names the subplots that are zero and does not draw them."""
    chart = without_zeros(chart)
    if not chart.subplots:
        return _words_alone(chart)
    return np.ravel(draw(chart))[0].figure


def save_chart(chart: Chart, out: Output) -> list[Path]:
    """Write it as PNG and PDF, under its own name."""
    figure = figure_of(chart)
    if chart.size is None:
        use_rulers(figure)
    return save_figure(figure, out, chart.name)


def _words_alone(chart: Chart) -> Figure:
    """The title and the note of a chart with nothing to draw."""
    footer = footer_lines(dataclasses.replace(chart, events=()), WIDTH - 2 * TEXT_MARGIN)
    figure, grid = new_figure(size=(WIDTH, TOP_MARGIN + footer_height(footer)))
    figure.set_layout_engine("none")
    grid[0, 0].remove()
    figure.suptitle(plain(chart.title), x=TEXT_MARGIN / WIDTH, y=0.88, ha="left", fontsize=10)
    write_footer(figure, footer, TEXT_MARGIN)
    return figure


def _draw_on_given_axes(chart: Chart, axes: list[Axes]) -> None:
    if len(axes) < len(chart.subplots):
        needed = str(len(chart.subplots))
        if chart.size is None:
            needed += ", or one for all its curves"
        raise InputError(f"ax has {len(axes)} axes; this plot needs {needed}")
    _draw_subplots(chart, axes, stacked=False)
    _add_legend(axes[0], _shared_entries(chart), ncols=2, loc="best", fontsize=8)


def _draw_subplots(chart: Chart, axes: list[Axes], stacked: bool) -> None:
    for number, (ax, subplot) in enumerate(zip(axes, chart.subplots)):
        is_lowest = number + chart.columns >= len(chart.subplots)
        if not is_lowest and (stacked or chart.shared_x):
            subplot = dataclasses.replace(subplot, x=dataclasses.replace(subplot.x, label=""))
            ax.tick_params(labelbottom=False)
        draw_subplot(ax, subplot, chart)
        _add_own_legend(ax, subplot, full_width=stacked and chart.columns == 1)


def _new_grid(chart: Chart) -> list[Axes]:
    """The axes of a chart that has a size."""
    count = len(chart.subplots)
    assert chart.size is not None
    width, height = chart.size
    footer = footer_lines(chart, width - 2 * TEXT_MARGIN)
    height += footer_height(footer)
    figure, grid = new_figure(math.ceil(count / chart.columns), chart.columns, (width, height), sharex=chart.shared_x)
    bottom = footer_height(footer) / height
    figure.set_layout_engine("constrained", rect=(0, bottom, 1, 1 - bottom))
    for spare in grid.flat[count:]:
        spare.remove()
    shared = _shared_entries(chart)
    _add_legend(figure, shared, ncols=min(len(shared), 5), loc="outside upper center", fontsize=9, frameon=False)
    write_footer(figure, footer, TEXT_MARGIN)
    return list(grid.flat[:count])


def _new_stack(chart: Chart) -> list[Axes]:
    """The axes of low panels against time, under one legend."""
    count = len(chart.subplots)
    columns = chart.columns
    rows = math.ceil(count / columns)
    shared = _shared_entries(chart)
    legend_columns = _legend_columns(shared)

    top = TOP_MARGIN + LEGEND_ROW_HEIGHT * math.ceil(len(shared) / legend_columns)
    footer = footer_lines(chart, WIDTH - LEFT_MARGIN - RIGHT_MARGIN)
    bottom = BOTTOM_MARGIN + footer_height(footer)
    panel_height = LONE_PANEL_HEIGHT if count == 1 else PANEL_HEIGHT
    panel_width = (WIDTH - LEFT_MARGIN - RIGHT_MARGIN - (columns - 1) * COLUMN_GAP) / columns
    height = top + rows * panel_height + (rows - 1) * ROW_GAP + bottom
    spacing = {
        "left": LEFT_MARGIN / WIDTH,
        "right": 1 - RIGHT_MARGIN / WIDTH,
        "top": 1 - top / height,
        "bottom": bottom / height,
        "hspace": ROW_GAP / panel_height,
        "wspace": COLUMN_GAP / panel_width,
    }
    figure, grid = new_figure(rows, columns, (WIDTH, height), gridspec_kw=spacing)
    figure.set_layout_engine("none")
    for spare in grid.flat[count:]:
        spare.remove()

    for ax, subplot in zip(grid.flat, chart.subplots):
        ax.xaxis.set_major_locator(MaxNLocator(_time_intervals(subplot, columns), steps=ROUND_STEPS))
        ax.xaxis.label.set_fontsize(9)
    _add_legend(figure, shared, ncols=legend_columns, loc="upper center", fontsize=9, frameon=False, borderaxespad=0.1)
    write_footer(figure, footer, LEFT_MARGIN)
    return list(grid.flat[:count])


def _time_intervals(subplot: Subplot, columns: int) -> int:
    """How many intervals between ticks fit along a panel's time axis."""
    if columns == 1:
        return 10
    if subplot.x.limits and subplot.x.limits[1] < SHORT_RUN:
        return 3
    return 5


def _legend_columns(entries: list[LegendEntry]) -> int:
    """How many entries fit side by side above a stack."""
    letters = max((min(len(entry.label), 24) for entry in entries), default=0)
    entry_width = 0.65 + 0.08 * letters  # inches
    return max(1, int(WIDTH / entry_width))


def _entries(subplots: Sequence[Subplot]) -> list[LegendEntry]:
    """Of too many entries, an evenly spaced sample."""
    entries = legend_of(subplots)
    step = max(1, math.ceil(len(entries) / MOST_LEGEND_ENTRIES))
    return entries[::step]


def _shared_entries(chart: Chart) -> list[LegendEntry]:
    return _entries([subplot for subplot in chart.subplots if subplot.legend == "shared"])


def _add_own_legend(ax: Axes, subplot: Subplot, full_width: bool) -> None:
    entries = _entries([subplot])
    title = plain(subplot.legend_title) if subplot.legend_title else None
    add = functools.partial(_add_legend, ax, entries, title=title, title_fontsize=9)
    if subplot.legend == "above":
        letters = sum(5 + len(entry.label) for entry in entries)
        columns = len(entries) if letters < 75 else 3
        add(ncols=columns, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=9)
    elif subplot.legend == "beside":
        add(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    elif subplot.legend == "inside" and full_width and _fits_beside_title(subplot, entries):
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        add(ncols=MOST_LEGEND_ENTRIES, frameon=False, fontsize=8, **place)
    elif subplot.legend == "inside":
        add(ncols=1 + len(entries) // 5, loc="best", fontsize=8, framealpha=0.8, edgecolor="none")


def _fits_beside_title(subplot: Subplot, entries: list[LegendEntry]) -> bool:
    title_inches = 0.09 * len(subplot.title)
    legend_inches = sum(0.43 + 0.06 * len(entry.label) for entry in entries)
    return title_inches + legend_inches < WIDTH - 1


def _add_legend(owner: Axes | Figure, entries: list[LegendEntry], **style: Any) -> None:
    if not entries:
        return
    handles = [_legend_handle(entry) for entry in entries]
    labels = [shorten(entry.label, LONGEST_LABEL) for entry in entries]
    owner.legend(handles, labels, columnspacing=1.2, handlelength=1.8, **style)


def _legend_handle(entry: LegendEntry) -> Patch | Line2D:
    if entry.patch:
        return Patch(color=entry.colour)
    return Line2D(
        [],
        [],
        color=entry.colour,
        linestyle=entry.dash or "",
        linewidth=2,
        marker=entry.marker,
        markerfacecolor="none" if entry.hollow else entry.colour,
    )
