"""The charts of a tuning: its candidates, and the best so far."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from coop.studies.rows.metrics import metric_noise
from coop.studies.tuning.result import Tuning
from coop.views.charts.chart import Chart, ChartAxis, Line, Mark, Marker, Rule, Subplot
from coop.views.charts.scales import scatter_axis
from coop.views.common.colours import ALARM, BLUE, GREY, INK, MUTED, ORANGE, series_colour, series_dash
from coop.views.common.metrics import metric_label
from coop.views.common.symbols import key_label

MOST_COLUMNS = 3
LOG_RATIO = 10.0  # a metric whose values differ by more than this gets a logarithmic axis
NO_VALUE_INSET = 0.025  # of the axis's span: how far below its top the candidates with no value lie
PROGRESS_SIZE = (7.5, 3.4)  # inches


def candidate_values(tuning: Tuning) -> np.ndarray:
    """The metric of each candidate, or NaN where it has none."""
    return np.array([math.nan if candidate.value is None else candidate.value for candidate in tuning.candidates])


def progress_chart(tuning: Tuning) -> Chart:
    y = _metric_axis(tuning, candidate_values(tuning))
    order = np.arange(1.0, len(tuning.candidates) + 1)
    best = dataclasses.replace(_best_so_far(tuning), label="best so far", guide=True)
    marks = [best, *_candidate_dots(tuning, order, y), *_star(tuning, order)]
    subplot = Subplot(marks, _candidate_axis(len(order)), y, legend="beside")
    return Chart("tuning_progress", "Progress", [subplot], size=PROGRESS_SIZE)


def candidates_chart(tuning: Tuning) -> Chart:
    y = _metric_axis(tuning, candidate_values(tuning))
    subplots = []
    for k, bounds in enumerate(tuning.ranges):
        tried = np.array([candidate.numbers[k] for candidate in tuning.candidates], float)
        marks = _candidate_dots(tuning, tried, y)
        marks += [Rule("x", bound, MUTED, dash="--", label="bound") for bound in (bounds.low, bounds.high)]
        marks += _star(tuning, tried)
        label = key_label(bounds.key)
        if bounds.shape is not None:
            label = f"factor on {label}"
        x = scatter_axis(np.r_[tried, bounds.low, bounds.high], label, log_ratio=1.0 if bounds.log else math.inf)
        subplots.append(Subplot(marks, x, y, legend="shared"))
    rows = math.ceil(len(subplots) / MOST_COLUMNS)
    columns = math.ceil(len(subplots) / rows)
    return Chart("tuning_candidates", "Candidates", subplots, columns, size=(2.5 + 2.5 * columns, 0.9 + 2.5 * rows))


def tunings_chart(tunings: Mapping[str, Tuning | None]) -> Chart:
    """The best so far of each law of a comparison. A law that was not tuned has None."""
    lines = []
    for i, (law, tuning) in enumerate(tunings.items()):
        if tuning:
            label = law if tuning.found else f"{law} (none admissible)"
            style: dict[str, Any] = {"colour": series_colour(i), "dash": series_dash(i)}
            lines.append(dataclasses.replace(_best_so_far(tuning), label=label, **style))
    first = next(tuning for tuning in tunings.values() if tuning)
    y = _metric_axis(first, np.concatenate([line.y for line in lines]))
    subplot = Subplot(
        lines, _candidate_axis(max(line.x[-1] for line in lines)), y, legend="beside", legend_title="best so far"
    )
    return Chart("tuning_progress", "Tuning", [subplot], size=PROGRESS_SIZE, shared_x=True)


def best_row(tuning: Tuning) -> int:
    """The index of the best candidate, or else of the nearest to being admissible."""
    return tuning.candidates.index(tuning.nearest)


def _star(tuning: Tuning, x: np.ndarray) -> list[Mark]:
    """On the best candidate, if there is one. `x` has a place for every candidate."""
    if not tuning.found:
        return []
    rows = np.array([best_row(tuning)])
    return [Line(x[rows], candidate_values(tuning)[rows], ALARM, "best", dash=None, marker="*", size=13, rows=rows)]


def _candidate_axis(count: float) -> ChartAxis:
    ticks = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(0, count)
    limits = (0.5 - 0.02 * count, 0.5 + 1.02 * count)
    return ChartAxis("candidate", limits=limits, ticks=[tick for tick in ticks if 1 <= tick <= count])


def _metric_axis(tuning: Tuning, values: np.ndarray) -> ChartAxis:
    label = metric_label(tuning.metric, tuning.given)
    if any(candidate.estimated for candidate in tuning.candidates):
        label += ", with estimates"
    return scatter_axis(values, label, LOG_RATIO, metric_noise(tuning.metric, tuning.given))


def _best_so_far(tuning: Tuning) -> Line:
    """A staircase, over the candidates' numbers from 1."""
    best = np.array(tuning.best_so_far())
    order = np.arange(1.0, len(best) + 1)
    return Line(order.repeat(2)[1:], best.repeat(2)[:-1], INK)


def _candidate_dots(tuning: Tuning, x: np.ndarray, y: ChartAxis) -> list[Mark]:
    """Candidates with no value, such as those that diverged, lie along the top."""
    values = candidate_values(tuning)
    has_value = np.isfinite(values)
    heights = np.where(has_value, values, _just_below_top(y))
    admissible = np.array([candidate.admissible for candidate in tuning.candidates])
    off_target = np.array([candidate.on_target is False for candidate in tuning.candidates])
    kinds: list[tuple[str, np.ndarray, str, Marker]] = [
        ("admissible", admissible & ~off_target, BLUE, "o"),
        ("admissible, but off target", admissible & off_target, ORANGE, "s"),
        ("not admissible", has_value & ~admissible, GREY, "x"),
        ("no value", ~has_value, ALARM, "^"),
    ]
    marks: list[Mark] = []
    for label, chosen, colour, marker in kinds:
        rows = np.flatnonzero(chosen)
        if len(rows):
            guide = label == "no value"
            marks.append(
                Line(x[rows], heights[rows], colour, label, None, marker=marker, size=4, rows=rows, guide=guide)
            )
    return marks


def _just_below_top(axis: ChartAxis) -> float:
    assert axis.limits is not None
    low, high = axis.limits
    if axis.scale == "log":
        return high / (high / low) ** NO_VALUE_INSET
    return high - NO_VALUE_INSET * (high - low)
