"""Curves against a run's time, as a Chart of low panels."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coop.result import Result
from coop.views.charts import scales
from coop.views.charts.chart import Band, Chart, EventMarker, LegendPlace, Line, Mark, Rule, Subplot, lines_among
from coop.views.charts.zeros import zero_if_within
from coop.views.common.colours import ALARM, DASHES, MUTED
from coop.views.common.metrics import ZERO_LOAD
from coop.views.common.timeline import timeline
from coop.views.common.wording import abridge, folder_remover

MOST_EVENT_MARKERS = 40
LONGEST_NAME = 34  # letters, of a panel

# The least span of an axis, so that rounding noise is drawn flat.
LEAST_SPAN_BY_UNIT = {"N": 1e-3, "N·m": 1e-3}
LEAST_SPAN = 1e-6  # of any other unit
LEAST_SPAN_WITHOUT_UNIT = 1e-12
LEAST_RELATIVE_SPAN = 1e-4  # of the chart's largest value in the same unit

# A signal that never exceeds this counts as zero. One without a unit has no known scale, and must be exactly zero.
ZERO_BY_UNIT = {"N": ZERO_LOAD, "N·m": ZERO_LOAD, "": 0.0}
ZERO = 1e-7  # of any other unit


@dataclass(frozen=True)
class Panel:
    name: str
    unit: str
    lines: list[Line]
    noise: float | None = None  # marks a magnitude, which may get a log axis, and says what is only rounding
    own_legend: bool = False
    bands: Sequence[Band] = ()

    @property
    def heading(self) -> str:
        name = abridge(self.name, LONGEST_NAME)
        return f"{name} ({self.unit})" if self.unit else name


def time_chart(result: Result, name: str, title: str, panels: list[Panel], columns: int = 1, note: str = "") -> Chart:
    """The panels, with the run's events marked on them, and a red line where it ended early."""
    ended_early = result.summary.status != "completed"
    x = scales.time_axis(result.t[-1] if len(result.t) else 0, result.scenario.duration)
    lines = [[scales.drawable(line) for line in panel.lines] for panel in panels]
    shown = [scales.shown_values(own) for own in lines]
    peaks: dict[str, float] = {}
    for panel, values in zip(panels, shown):
        peaks[panel.unit] = max(peaks.get(panel.unit, 0.0), np.abs(values).max(initial=0))

    subplots = []
    noise_floors = []
    for panel, own_lines, values in zip(panels, lines, shown):
        if panel.noise is None:
            y = scales.signed_axis(values, ended_early, _least_span(panel.unit, peaks[panel.unit]))
        else:
            y = scales.magnitude_axis(values, panel.noise)
        bound = ZERO_BY_UNIT.get(panel.unit, ZERO) if panel.noise is None else panel.noise
        zero = zero_if_within(own_lines, bound, abridge(panel.name, LONGEST_NAME), panel.unit)
        marks: list[Mark] = [*own_lines, *panel.bands]
        if panel.noise and not zero and scales.hides_noise(values, panel.noise):
            noise_floors.append(f"{panel.noise:.0e} {panel.unit}".strip())
            marks += scales.noise_band(y)
        if ended_early and len(result.t):
            marks.append(Rule("x", result.t[-1], ALARM, width=2.0, label=f"run {result.summary.status}"))
        legend: LegendPlace = "inside" if panel.own_legend else "shared"
        subplots.append(Subplot(marks, x, y, panel.heading, legend, zero=zero))

    if not note:
        note = scales.noise_note(noise_floors)
    return Chart(name, title, subplots, min(columns, len(panels)), timed=True, events=_event_markers(result), note=note)


def _least_span(unit: str, peak: float) -> float:
    if not unit:
        return LEAST_SPAN_WITHOUT_UNIT
    return max(LEAST_RELATIVE_SPAN * peak, LEAST_SPAN_BY_UNIT.get(unit, LEAST_SPAN))


def _event_markers(result: Result) -> list[EventMarker]:
    """The first entries of the timeline, numbered by their places in it. The end has a line of its own."""
    without_folders = folder_remover(result.scenario)
    markers = []
    for number, entry in enumerate(timeline(result)[:MOST_EVENT_MARKERS], start=1):
        if entry.kind != "end":
            colour = MUTED if entry.kind == "event" else ALARM
            markers.append(EventMarker(entry.time, str(number), colour, without_folders(entry.text)))
    return markers


def overlay(chart: Chart) -> Chart:
    """All the curves in one panel, where the dashes tell which panel each came from."""
    lines = []
    for i, subplot in enumerate(chart.subplots):
        for line in lines_among(subplot.marks):
            keeps_dash = line.dash != "-" and line.rank == math.inf  # such as a desired motion
            dash = line.dash if keeps_dash else DASHES[i % len(DASHES)]
            lines.append(dataclasses.replace(line, label=f"{line.label} {subplot.title}".strip(), dash=dash))

    first = chart.subplots[0]
    end_lines = [mark for mark in first.marks if isinstance(mark, Rule)]
    values = scales.shown_values(lines)
    log_floors = [subplot.y.floor for subplot in chart.subplots if subplot.y.scale == "log"]
    if log_floors:
        y = scales.magnitude_axis(values, min(log_floors))
    else:
        y = scales.signed_axis(values, bool(end_lines), max(subplot.y.least_span for subplot in chart.subplots))

    title = chart.title
    if len(chart.subplots) <= 2:
        title = ", ".join(subplot.title for subplot in chart.subplots)
    merged = Subplot([*lines, *end_lines], first.x, y, title, legend="shared")
    return dataclasses.replace(chart, subplots=[merged], columns=1)
