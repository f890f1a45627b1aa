"""The charts of a sweep: maps of its verdicts and metrics, over any two of its keys."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence

import contourpy
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from coop.analysis.prediction import closed_form_margin, has_poles, linearised_growth
from coop.errors import InputError, choices
from coop.scenario.scenario import Scenario
from coop.studies.rows.metrics import error_noise, metric_noise
from coop.studies.sweeps.table import Sweep
from coop.views.charts import scales
from coop.views.charts.chart import Cells, Chart, ChartAxis, ColourScale, Dots, Line, Mark, Marker, Rule, Subplot
from coop.views.charts.key_axis import KeyAxis
from coop.views.common.colours import BLUE, GREY, INK, ORANGE, PURPLE, SKY_BLUE, VERMILION, Dash
from coop.views.common.metrics import MORE_IS_BETTER, metric_label, metric_title
from coop.views.common.motion import HUGE
from coop.views.common.symbols import key_label
from coop.wording import counted, figure

PALE_BLUE = "#b5dcf2"
PALE_GREY = "#d9dce0"
DARK_GREY = "#6b7078"

# The classes of each map and their colours, from the best class to the worst.
STABILITY = {
    "stable": SKY_BLUE,
    "weakly stable": PALE_BLUE,
    "undecided": PALE_GREY,
    "unstable": ORANGE,
    "failed": DARK_GREY,
}
ATTRACTION = {
    "attracted": SKY_BLUE,
    "not back yet": PALE_BLUE,
    "undecided": PALE_GREY,
    "unstable": ORANGE,
    "diverged": VERMILION,
    "failed": DARK_GREY,
}
TARGET = {
    "on target": SKY_BLUE,
    "open loop": PALE_GREY,
    "off target": ORANGE,
    "ended early": VERMILION,
    "failed": DARK_GREY,
}
FAILED_CHECK_COLOURS = (ORANGE, "#a23b00", PURPLE, "#f0e442", "#5b2a86", "#f5c9a0", INK, "#8c7a00")
DOT_COLOURS = {"stable": BLUE, "undecided": GREY, "unstable": VERMILION, "failed": INK}

# Samples along each key, for what theory predicts.
CLOSED_FORM_SAMPLES = 400
LINEARISED_SAMPLES = 14
PREDICTED_CURVE_SAMPLES = 60

MOST_CURVES = 16
DIED_AWAY = 1e-6  # of a disturbance: a smaller response is drawn flat
LEAST_STEADY_ERROR = 1e-6  # m: a final error above this is the loop's own
SAME_STEADY_ERROR = 1.1  # a final error within this factor of the least is that same one
WORST_CASE = "worst case over the other keys"


def _shades(name: str, start: float, end: float, count: int) -> list[str]:
    return [to_hex(colour) for colour in colormaps[name](np.linspace(start, end, count))]


VIRIDIS = _shades("viridis", 0, 1, 64)
CURVE_SHADES = 58  # of VIRIDIS; the rest are too pale for a line
RATES = _shades("Blues", 1, 0.3, 32) + _shades("YlOrRd", 0.25, 1, 32)  # no white at zero, where the verdict changes


def varies_start(sweep: Sweep) -> bool:
    return any(key.partition(".")[0] == "start" for key in sweep.keys[:2])


def attraction(sweep: Sweep) -> np.ndarray:
    """A key of ATTRACTION for each point. A push or a wrong model may leave an error in all, which is allowed for."""
    status = sweep["status"]
    stable = sweep["verdict"] == "stable"
    came_back = np.isfinite(sweep["settling_time"]) & (status == "completed")
    if stable.any() and all(key.startswith("start") for key in sweep.keys):
        steady_error = sweep["final_error"][stable].min()
        if steady_error > LEAST_STEADY_ERROR:
            came_back |= stable & (sweep["final_error"] <= SAME_STEADY_ERROR * steady_error)
    cases = {
        "failed": _failed(sweep),
        "diverged": status == "diverged",
        "unstable": sweep["verdict"] == "unstable",
        "attracted": came_back,
        "not back yet": stable,
    }
    return _first_that_holds(cases, otherwise="undecided")


def shows_own_errors(sweep: Sweep) -> bool:
    """Whether the runs' own errors say more than their responses to a disturbance.

    They do unless they are only the solver's noise, or that noise as an unstable loop has amplified it.
    """
    noise = error_noise(sweep.scenario)
    for index, (_, errors) in sweep.curves.items():
        if sweep["verdict"][index] == "unstable" and index in sweep.responses:
            errors = errors[:1]  # the rest may be amplified noise
        if max(errors, default=0.0) > noise:
            return True
    return not sweep.responses


def _failed(sweep: Sweep) -> np.ndarray:
    return np.isin(sweep["status"], ("failed", "pending"))


def _verdicts(sweep: Sweep) -> np.ndarray:
    return np.where(_failed(sweep), "failed", sweep["verdict"])


def _first_that_holds(cases: dict[str, np.ndarray], otherwise: str) -> np.ndarray:
    return np.select(list(cases.values()), list(cases), otherwise)


class SweepCharts:
    """The charts over one pair of a sweep's keys. Where several points fall in a cell, it shows the worst of them.

    Args:
        sweep: The table.
        pair: The numbers of the keys along x and y. A sweep over one key has no y.
        key_axes: Those of all the keys, if another pair has already worked them out.
    """

    def __init__(self, sweep: Sweep, pair: tuple[int, int] = (0, 1), key_axes: Sequence[KeyAxis] = ()) -> None:
        if not key_axes:
            key_axes = [KeyAxis.of(sweep, k) for k in range(len(sweep.keys))]
        self.sweep = sweep
        self.key_axes = key_axes
        self.x = key_axes[pair[0]]
        self.y = key_axes[pair[1]] if len(key_axes) > 1 else None
        self._estimated = sweep["growth_rate_estimated"].astype(bool)
        self._shows_worst_case = len(key_axes) > 2 and not sweep.plan.random

    def stability(self) -> Chart:
        sweep = self.sweep
        duration = sweep["duration"] if "duration" in sweep.keys else sweep.scenario.duration
        verdicts = _verdicts(sweep)
        weak = (verdicts == "stable") & (sweep["growth_rate"] * duration > -1)
        classes = np.where(weak, "weakly stable", verdicts)
        note = ""
        if weak.any():
            note = "Weakly stable: a disturbance takes longer than the run to shrink by a factor of e."
        return self._class_chart("stability_map", "Stability", classes, STABILITY, self._boundary, note)

    def target(self) -> Chart:
        answers = self.sweep["on_target"]
        cases = {
            "failed": _verdicts(self.sweep) == "failed",
            "on target": answers.astype(bool),
            "open loop": np.array([answer is None for answer in answers]),
            "off target": self.sweep["status"] == "completed",
        }
        return self._class_chart("target_map", "Tracking", _first_that_holds(cases, otherwise="ended early"), TARGET)

    def feasibility(self) -> Chart:
        reasons = [f"no: {kind.replace('_', ' ')}" if kind else "undecided" for kind in self.sweep["failed_check"]]
        classes = np.where(self.sweep["feasible"].astype(bool), "feasible", reasons)
        classes = np.where(_verdicts(self.sweep) == "failed", "failed", classes)
        failed_checks = sorted(set(classes) - {"feasible", "undecided", "failed"})
        colours = {
            "feasible": SKY_BLUE,
            "undecided": PALE_GREY,
            **dict(zip(failed_checks, itertools.cycle(FAILED_CHECK_COLOURS))),
            "failed": DARK_GREY,
        }
        return self._class_chart("feasibility_map", "Feasibility", classes, colours)

    def attraction(self) -> Chart:
        return self._class_chart("region_of_attraction", "Region of attraction", attraction(self.sweep), ATTRACTION)

    def metric(self, metric: str) -> Chart:
        if metric not in self.sweep.metrics:
            raise InputError(f"metric = {metric!r}: {choices(metric, self.sweep.metrics)}")
        if self.y is None:
            return Chart(metric, metric_title(metric), [self._metric_along_one_key(metric)], size=(6.4, 4.0))
        return Chart(metric, metric_title(metric), [self._metric_over_two_keys(metric)], size=(6.4, 4.8))

    def error_curves(self) -> Chart:
        """The runs' own errors if they have any to show, and otherwise their responses."""
        if not shows_own_errors(self.sweep):
            return dataclasses.replace(self.response_curves(), name="error_curves")
        noise = error_noise(self.sweep.scenario)
        return self._curves("error_curves", "Error", self.sweep.curves, "size of the error (m and rad)", noise)

    def response_curves(self) -> Chart:
        label = "error, per unit of disturbance"
        return self._curves("response_curves", "Response to a disturbance", self.sweep.responses, label, DIED_AWAY)

    def _curves(self, name: str, title: str, curves: dict[int, list[list[float]]], label: str, noise: float) -> Chart:
        """Some of the points' curves against time, evenly spread along the first key."""
        key = self.key_axes[0]
        with_curve = [index for index, (t, _) in curves.items() if t]
        with_curve.sort(key=lambda index: key.places[index])
        spread = np.linspace(0, len(with_curve) - 1, min(MOST_CURVES, len(with_curve)))
        chosen = [with_curve[i] for i in np.unique(spread.round().astype(int))]

        lines = []
        for number, index in enumerate(chosen):
            t, error = np.array(curves[index], float)
            place = key.places[index]
            value = key.names[int(place)] if key.names else f"{place:.4g}"
            colour = VIRIDIS[CURVE_SHADES * number // len(chosen)]
            dash: Dash = "--" if self.sweep["verdict"][index] == "unstable" else "-"
            lines.append(scales.drawable(Line(t, error, colour, value, dash, width=1.3)))

        heading = "dashed: unstable"
        lacking = len(self.sweep.curves) - len(with_curve)
        if lacking:
            heading += f"; no curve for {counted(lacking, 'point')}"
        x = scales.time_axis(max((line.x[-1] for line in lines), default=0), self.sweep.scenario.duration)
        y = scales.magnitude_axis(scales.shown_values(lines), noise, label)
        subplot = Subplot(lines, x, y, heading, legend="beside", legend_title=key_label(key.key))
        return Chart(name, title, [subplot], size=(6.4, 4.0), timed=True)

    def _map_axes(self) -> tuple[ChartAxis, ChartAxis]:
        cells = not self.sweep.plan.random
        y = self.y.axis(cells) if self.y else ChartAxis(limits=(-1, 1), ticks=[])
        return self.x.axis(cells), y

    def _map(self, values: np.ndarray, badness: np.ndarray, colours: ColourScale) -> Cells | Dots:
        """Cells over a grid, dots for a random sample. A `badness` that is NaN is the worst."""
        x = self.x
        y = self.y if self.y else KeyAxis("", False, np.zeros(len(values)), [])  # a single row, from -1 to 1
        if self.sweep.plan.random:
            return Dots(x.places, y.places, values, colours, np.arange(len(values)))
        cell = np.searchsorted(y.levels, y.places) * len(x.levels) + np.searchsorted(x.levels, x.places)
        order = np.lexsort((badness, cell))
        is_last_of_cell = np.r_[np.diff(cell[order]) > 0, True]
        worst = order[is_last_of_cell].reshape(len(y.levels), len(x.levels))
        y_edges = y.edges if self.y else np.array([-1.0, 1.0])
        return Cells(x.levels, y.levels, x.edges, y_edges, values[worst], colours, worst)

    def _class_chart(
        self,
        name: str,
        title: str,
        classes: np.ndarray,
        colours: dict[str, str],
        lines: Sequence[Line] = (),
        note: str = "",
    ) -> Chart:
        codes = np.select([classes == each for each in colours], np.arange(len(colours), dtype=float))
        # Within a class, the least stable point is the worst. This is too small to reorder the classes.
        tie_break = 0.4 * np.tanh(np.nan_to_num(self.sweep["growth_rate"]) / 100)
        scale = ColourScale(list(colours.values()), classes=list(colours))
        marks = [self._map(codes, codes + tie_break, scale), *lines]
        x, y = self._map_axes()
        subplot = Subplot(marks, x, y, legend="above", legend_title=WORST_CASE if self._shows_worst_case else "")
        return Chart(name, title, [subplot], size=(6.4, 5.2 if self.y else 2.1), note=note)

    def _metric_over_two_keys(self, metric: str) -> Subplot:
        sweep = self.sweep
        label = metric_label(metric, sweep.scenario)
        values = sweep[metric]
        if metric not in ("growth_rate", "end_time"):  # where a run diverged, the others only say how it was stopped
            values = np.where(sweep["status"] == "completed", values, np.nan)
        known = values[np.abs(values) < HUGE]
        noise = metric_noise(metric, sweep.scenario)
        if metric == "growth_rate":
            colours = ColourScale(RATES, _rate_colour_axis(known, label))
            badness = np.nan_to_num(values, nan=0.0)
        else:
            colours = ColourScale(VIRIDIS, _metric_colour_axis(known, label, noise))
            badness = -values if metric in MORE_IS_BETTER else values

        remarks = []
        if self._shows_worst_case:
            remarks.append(WORST_CASE)
        if len(known) and np.abs(known).max() < noise:
            remarks.append(f"zero throughout, to within {figure(noise)}")
        if np.isnan(values).any():
            remarks.append("blank: diverged, failed or without a value")
        estimates = int(np.count_nonzero(self._estimated & np.isfinite(values)))
        if metric == "growth_rate" and estimates:
            remarks.append(f"estimated at {counted(estimates, 'point')}")
        x, y = self._map_axes()
        return Subplot([self._map(values, badness, colours)], x, y, "; ".join(remarks))

    def _metric_along_one_key(self, metric: str) -> Subplot:
        sweep = self.sweep
        values = np.where(np.abs(sweep[metric]) < HUGE, sweep[metric], np.nan)
        y = ChartAxis(metric_label(metric, sweep.scenario))
        if metric == "growth_rate":
            marks: list[Mark] = [Rule("y", 0, width=0.6), *self._predicted_rates()]
            marks += self._dots_by_verdict(values, self._estimated)
            return Subplot(marks, self.x.axis(cells=False), y)

        known = values[np.isfinite(values)]
        if len(known) and known.min() >= 0:
            magnitudes = scales.magnitude_axis(known, metric_noise(metric, sweep.scenario), y.label)
            is_all_noise = known.max() <= magnitudes.least_span
            if magnitudes.scale == "log" or is_all_noise:
                y = magnitudes
        return Subplot(self._dots_by_verdict(values, np.zeros(len(values), bool)), self.x.axis(cells=False), y)

    def _dots_by_verdict(self, values: np.ndarray, estimated: np.ndarray) -> list[Line]:
        """An estimate is hollow."""
        verdicts = _verdicts(self.sweep)
        lines = []
        for verdict, colour in DOT_COLOURS.items():
            marker: Marker = "^" if verdict == "unstable" else "o"
            for hollow, source in ((False, "measured"), (True, "estimated")):
                rows = np.flatnonzero((verdicts == verdict) & (estimated == hollow) & np.isfinite(values))
                if len(rows):
                    x = self.x.places[rows]
                    label = f"{source}: {verdict}"
                    lines.append(Line(x, values[rows], colour, label, None, marker=marker, hollow=hollow, rows=rows))
        return lines

    @functools.cached_property
    def _common_scenario(self) -> Scenario:
        """What every point begins from."""
        beliefs = self.sweep.plan.beliefs
        return self.sweep.scenario.replace(beliefs) if beliefs else self.sweep.scenario

    def _predicted_rates(self) -> list[Line]:
        if self.x.names or not has_poles(self.sweep.scenario):
            return []
        places = self.x.samples(PREDICTED_CURVE_SAMPLES)
        rates = np.array([linearised_growth(self._common_scenario, {self.x.key: place}) for place in places])
        if not np.isfinite(rates).any():
            return []
        return [Line(places, rates, INK, "predicted by linearisation", width=1.2, guide=True)]

    @functools.cached_property
    def _boundary(self) -> list[Line]:
        """Where stability is predicted to end, if that is in view."""
        sweep = self.sweep
        if len(self.key_axes) != 2 or any(key.names or len(key.levels) < 2 for key in self.key_axes):
            return []
        if all(key.startswith("start.") for key in sweep.keys):  # poles do not depend on the start
            return []

        X, Y = np.meshgrid(*(key.samples(CLOSED_FORM_SAMPLES, to_edges=not sweep.plan.random) for key in self.key_axes))
        margin = closed_form_margin(self._common_scenario, dict(zip(sweep.keys, (X, Y))))
        if margin is not None:
            return _zero_contour(X, Y, margin, "boundary, from theory")

        has_both_verdicts = {"stable", "unstable"} <= set(sweep["verdict"])
        if not (has_both_verdicts and has_poles(sweep.scenario)):
            return []
        X, Y = np.meshgrid(*(key.samples(min(LINEARISED_SAMPLES, 2 * len(key.levels))) for key in self.key_axes))
        points = [dict(zip(sweep.keys, point)) for point in zip(X.flat, Y.flat)]
        rates = [linearised_growth(self._common_scenario, point) for point in points]
        return _zero_contour(X, Y, -np.reshape(rates, X.shape), "boundary, from linearisation")


def _zero_contour(X: np.ndarray, Y: np.ndarray, margin: np.ndarray, label: str) -> list[Line]:
    changes_sign = (margin > 0).any() and (margin < 0).any()
    if not changes_sign:
        return []
    contours = contourpy.contour_generator(X, Y, np.ma.masked_invalid(margin), line_type="ChunkCombinedNan")
    points = contours.lines(0.0)[0][0]
    if points is None:
        return []
    return [Line(points[:, 0], points[:, 1], INK, label, width=1.5, guide=True)]


def _rate_colour_axis(rates: np.ndarray, label: str) -> ChartAxis:
    """Zero is in the middle, and slow rates get as many colours as fast ones."""
    fastest = float(np.abs(rates).max(initial=0))
    if fastest == 0:
        fastest = 1.0
    slowest = max(float(np.abs(rates).min(initial=fastest)), 1e-3 * fastest)
    if fastest < 10 * slowest:
        return ChartAxis(label, limits=(-fastest, fastest))
    nearest_decade = 10.0 ** math.floor(math.log10(slowest) + 0.5)
    return ChartAxis(label, "symlog", (-fastest, fastest), threshold=nearest_decade)


def _metric_colour_axis(values: np.ndarray, label: str, noise: float) -> ChartAxis:
    low, high = scales.value_range(values, (0.0, 1.0))
    if noise and 0 <= low <= high <= noise:
        return ChartAxis(label, limits=(0, scales.NOISE_HEADROOM * noise))
    floor = max(low, noise)
    if low >= 0 and 0 < scales.LOG_RATIO * floor < high:
        return ChartAxis(label, "log", (floor, high), floor=floor)
    span = max(high - low, 1e-3 * max(high, -low))
    if span == 0:
        span = 1.0
    return ChartAxis(label, limits=(low, low + span))
