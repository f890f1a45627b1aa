"""What a plot shows, apart from how it is drawn. `static` draws a Chart with Matplotlib, and a page with Plotly.

A Chart has Subplots, and a Subplot has two axes and a list of marks. All text here is plain, but for the subscripts of
common/symbols.py: each of the two libraries needs it escaped in its own way.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from coop.views.common.colours import INK, Dash

BUCKETS = 800  # intervals that a long curve is thinned to: about one to a pixel
MOST_KEYED_EVENTS = 10  # that a picture numbers, and lists under its plots

Side = Literal["x", "y"]
LegendPlace = Literal["shared", "inside", "above", "beside", "none"]  # in a static figure
Marker = Literal["", "o", "x", "s", "^", "+", "D", ".", "*"]


@dataclass(frozen=True, eq=False)
class ChartAxis:
    label: str = ""
    scale: Literal["linear", "log", "symlog"] = "linear"
    limits: tuple[float, float] | None = None
    threshold: float = 1.0  # a symlog axis is linear within this of zero
    ticks: Sequence[float] | None = None
    names: Sequence[str] = ()  # the ticks' labels, if they are not numbers
    floor: float = -math.inf  # lower values are drawn here
    least_span: float = 0.0  # of its range, however far time is zoomed


@dataclass(frozen=True, eq=False)
class Line:
    """A curve, with a gap at each NaN; or with no `dash`, its markers alone."""

    x: np.ndarray
    y: np.ndarray
    colour: str = INK
    label: str = ""  # in the legend, where a click hides every line that has it
    dash: Dash | None = "-"
    width: float = 1.4
    marker: Marker = ""
    size: float = 6.0
    hollow: bool = False
    name: str = ""  # under the cursor and in the data, if the label does not say enough
    owner: str = ""  # another label that hides it
    rank: float = math.inf  # its place in the legend
    rows: np.ndarray | None = None  # of the page's table, for each point
    guide: bool = False  # it is there for the eye, and has no values to read


@dataclass(frozen=True, eq=False)
class ColourScale:
    """From values to colours, spread evenly along `axis`. With `classes`, value k is the k-th name and colour."""

    colours: Sequence[str]
    axis: ChartAxis = field(default_factory=ChartAxis)
    classes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Cells:
    """A map over a grid: `values` and `rows` are len(y) × len(x)."""

    x: np.ndarray
    y: np.ndarray
    x_edges: np.ndarray
    y_edges: np.ndarray
    values: np.ndarray
    colours: ColourScale
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Dots:
    """A map over scattered points."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    colours: ColourScale
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Rule:
    """A line across the subplot, where the coordinate `side` is `at`."""

    side: Side
    at: float
    colour: str = INK
    width: float = 0.8
    dash: Dash = "-"
    label: str = ""


@dataclass(frozen=True, eq=False)
class Band:
    """A shaded strip across the subplot, where the coordinate `side` is between `start` and `end`."""

    side: Side
    start: float
    end: float
    colour: str
    opacity: float = 0.15


@dataclass(frozen=True, eq=False)
class Polygons:
    outlines: Sequence[np.ndarray]  # each is corners × 2
    fill: str | None
    edge: str
    opacity: float = 1.0
    owner: str = ""


@dataclass(frozen=True, eq=False)
class Text:
    x: float
    y: float
    text: str


Mark = Line | Cells | Dots | Rule | Band | Polygons | Text


@dataclass(frozen=True)
class Zero:
    """Says that all of a subplot's values are within `bound` of zero."""

    name: str
    bound: float
    unit: str


@dataclass(frozen=True, eq=False)
class Subplot:
    marks: Sequence[Mark]
    x: ChartAxis = field(default_factory=ChartAxis)
    y: ChartAxis = field(default_factory=ChartAxis)
    title: str = ""
    legend: LegendPlace = "inside"
    legend_title: str = ""
    equal: bool = False  # a metre is as long in x as in y
    zero: Zero | None = None


@dataclass(frozen=True)
class EventMarker:
    """A numbered time, marked in every subplot."""

    time: float
    number: str
    colour: str
    text: str


@dataclass(frozen=True, eq=False)
class Chart:
    name: str  # of its files
    title: str
    subplots: Sequence[Subplot]
    columns: int = 1
    size: tuple[float, float] | None = None  # inches. With none, it is a stack of low panels against time
    timed: bool = False  # x is the page's time: it rises along each line, and zooms with every other such chart
    shared_x: bool = False
    events: Sequence[EventMarker] = ()
    note: str = ""


@dataclass(frozen=True)
class LegendEntry:
    """A line of a legend. A `patch` stands for a class of a map."""

    label: str
    colour: str
    dash: Dash | None = None
    marker: Marker = ""
    hollow: bool = False
    patch: bool = False
    rank: float = math.inf


def legend_of(subplots: Sequence[Subplot]) -> list[LegendEntry]:
    """One entry for each label, in the order of their ranks."""
    by_label = {}
    for subplot in subplots:
        for mark in subplot.marks:
            for entry in _legend_entries(mark):
                if entry.label:
                    by_label[entry.label] = entry
    return sorted(by_label.values(), key=lambda entry: entry.rank)


def _legend_entries(mark: Mark) -> Iterator[LegendEntry]:
    if isinstance(mark, Line):
        yield LegendEntry(mark.label, mark.colour, mark.dash, mark.marker, mark.hollow, rank=mark.rank)
    elif isinstance(mark, Rule):
        yield LegendEntry(mark.label, mark.colour, mark.dash)
    elif isinstance(mark, Cells | Dots):
        for k, (name, colour) in enumerate(zip(mark.colours.classes, mark.colours.colours)):
            if (mark.values == k).any():
                yield LegendEntry(name, colour, patch=True)


def lines_among(marks: Sequence[Mark]) -> list[Line]:
    return [mark for mark in marks if isinstance(mark, Line)]


def thin(values: np.ndarray, buckets: int = BUCKETS) -> np.ndarray:
    """The indices to draw: the first, the last, and the least and greatest of each bucket, so no peak is lost."""
    count = len(values)
    if count <= 2 * buckets:
        return np.arange(count)
    width = math.ceil(count / buckets)
    rows = np.pad(values, (0, -count % width), mode="edge").reshape(-1, width)
    starts = width * np.arange(len(rows))
    missing = np.isnan(rows)
    least = starts + np.where(missing, np.inf, rows).argmin(axis=1)
    greatest = starts + np.where(missing, -np.inf, rows).argmax(axis=1)
    return np.unique(np.concatenate([[0, count - 1], least, greatest]).clip(max=count - 1))
