"""A varied key as an axis of a plot: linear, logarithmic of either sign, or a row of named values."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from coop.scenario.keys import format_value
from coop.studies.sweeps.table import Sweep
from coop.views.charts.chart import ChartAxis
from coop.views.common.symbols import key_label
from coop.views.common.wording import with_local_paths

DOT_MARGIN = 0.04  # of the span, at each end
NARROWEST_TICKED_CELL = 0.13  # of the span: if no cell is narrower, each has a tick


@dataclass(frozen=True, eq=False)
class KeyAxis:
    key: str
    log: bool
    places: np.ndarray  # of each point of the sweep
    names: list[str]  # of the places 0, 1, ..., as `--set` takes them, if the values are not numbers

    @classmethod
    def of(cls, sweep: Sweep, number: int) -> "KeyAxis":
        varied = sweep.plan.axes[number]
        values = sweep[varied.key]
        if varied.numeric:
            return cls(varied.key, varied.log, values, [])
        distinct, codes = categories(values)
        names = [format_value(with_local_paths(value, sweep.scenario, varied.key)) for value in distinct]
        return cls(varied.key, False, codes.astype(float), names)

    @functools.cached_property
    def levels(self) -> np.ndarray:
        """The distinct places, in rising order."""
        return np.unique(self.places)

    @functools.cached_property
    def edges(self) -> np.ndarray:
        """The borders of the cells around `levels`."""
        levels = self._as_shown(self.levels)
        if len(levels) > 1:
            before = 2 * levels[0] - levels[1]
            after = 2 * levels[-1] - levels[-2]
        else:
            before = levels[0] - 1
            after = levels[0] + 1
        padded = np.r_[before, levels, after]
        midpoints = (padded[1:] + padded[:-1]) / 2
        if self.log:
            return np.sign(self.levels[0]) * np.exp(midpoints)
        return midpoints

    def in_words(self) -> str:
        if self.names:
            return f"{self.key}: {', '.join(self.names)}"
        text = f"{self.key}: {self.levels[0]:.4g} to {self.levels[-1]:.4g}"
        return f"{text}, log" if self.log else text

    def samples(self, count: int, to_edges: bool = False) -> np.ndarray:
        """Values that are evenly spaced as the axis shows them."""
        span = self.edges if to_edges else self.levels
        spaced = np.geomspace if self.log else np.linspace
        return spaced(span[0], span[-1], count)

    def axis(self, cells: bool) -> ChartAxis:
        """For a map of cells, or else for dots."""
        label = key_label(self.key)
        limits = self._limits(cells)
        if self.names:
            return ChartAxis(label, limits=limits, ticks=list(range(len(self.names))), names=self.names)
        ticks = None
        widths = np.abs(np.diff(self._as_shown(self.edges)))
        if cells and widths.min() > NARROWEST_TICKED_CELL * widths.sum():
            ticks = self.levels.tolist()
        if self.log and self.levels[0] < 0:
            return ChartAxis(label, "symlog", limits, threshold=-limits[1] / 10, ticks=ticks)
        return ChartAxis(label, "log" if self.log else "linear", limits, ticks=ticks)

    def _limits(self, cells: bool) -> tuple[float, float]:
        """It ends with its cells, or else a little beyond its dots."""
        first, last = self.levels[[0, -1]]
        if cells or self.names or len(self.levels) == 1:
            ends = self.edges[[0, -1]]
        elif self.log:
            factor = (last / first) ** DOT_MARGIN
            ends = np.array([first / factor, last * factor])
        else:
            margin = DOT_MARGIN * (last - first)
            ends = np.array([first - margin, last + margin])
        return ends.min(), ends.max()

    def _as_shown(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.abs(values)) if self.log else values


def categories(values: Iterable[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct values, in the order that they first occur, and the index of each value among them."""
    distinct: list[Any] = []
    index_of: dict[str, int] = {}  # by repr, since a value may be a list or a table
    codes = []
    for value in values:
        text = repr(value)
        if text not in index_of:
            index_of[text] = len(distinct)
            distinct.append(value)
        codes.append(index_of[text])
    return distinct, np.array(codes, int)
