"""The charts of a comparison: overlaid curves for single runs, and box plots and failure rates for random samples."""

import numpy as np

from coop.result import Result
from coop.studies.comparison.statistics import Estimate, rate
from coop.studies.comparison.study import Comparison, MonteCarlo
from coop.studies.rows.metrics import error_noise, metric_noise, name_of, unit_of
from coop.views.charts import scales
from coop.views.charts.chart import Chart, ChartAxis, Line, Mark, Marker, Polygons, Subplot, Zero
from coop.views.charts.zeros import zero_if_within
from coop.views.common.colours import ALARM, BLUE, INK, series_colour, series_dash
from coop.views.common.metrics import ZERO_LOAD, metric_label, metric_title
from coop.views.common.motion import magnitude, team_of
from coop.views.common.wording import abridge

OVERLAY_SIZE = (7.5, 3.4)  # inches
ERRORS = {
    "position_error": ("position error", "m"),
    "orientation_error": ("orientation error", "rad"),
    "joint_error": ("largest joint error", ""),  # its unit depends on the joints
}
LOADS = {
    "torque": ("largest arm torque", "N·m"),
    "arm_force": ("largest force on a slide", "N"),
    "base_force": ("largest base force", "N"),
    "base_torque": ("largest base torque", "N·m"),
    "internal_force": ("largest internal force", "N"),
}

LEAST_LOAD_SPAN = 1.0  # N or N·m, of an axis
LEAST_PLOTTED_LOAD = 0.01  # on a logarithmic axis
LOG_RATIO = 30.0  # a metric whose values differ by more than this gets a logarithmic axis
MOST_DOTS = 200  # with more samples, only those beyond the whiskers are dots
WHISKER_REACH = 1.5  # interquartile ranges beyond the box, as Tukey has it
GOLDEN_RATIO = 0.618034  # its multiples spread evenly, modulo 1
# In units of the distance between two laws' rows:
BOX_HALF_HEIGHT = 0.3
DOT_SPREAD = 0.44
RATE_SPACING = 0.22


def overlay_charts(comparison: Comparison) -> dict[str, Chart]:
    """A chart of each quantity against time, with a line for each law."""
    count = len(comparison.results)
    lines: dict[str, list[Line]] = {}
    for i, (law, result) in enumerate(comparison.results.items()):
        width = 1.1 + 2.2 * (count - 1 - i) / count  # later lines are thinner, so that equal ones all show
        for quantity, values in _quantities(result).items():
            line = Line(result.t, values, series_colour(i), law, series_dash(i), width)
            lines.setdefault(quantity, []).append(scales.drawable(line))
    return {quantity: _overlay_chart(comparison, quantity, own) for quantity, own in lines.items()}


def _overlay_chart(comparison: Comparison, quantity: str, lines: list[Line]) -> Chart:
    values = scales.shown_values(lines)
    marks: list[Mark] = list(lines)
    note = ""
    name, unit = (ERRORS | LOADS)[quantity]
    if quantity == "joint_error":
        unit = unit_of("max_error", comparison.scenario)
    label = f"{name} ({unit})"
    if quantity in ERRORS:
        noise = error_noise(comparison.scenario)
        zero = zero_if_within(lines, noise, name, unit)
        y = scales.magnitude_axis(values, noise, label)
        if not zero and scales.hides_noise(values, noise):
            marks += scales.noise_band(y)
            note = scales.noise_note([f"{noise:.0e} {unit}"])
    else:
        zero = zero_if_within(lines, ZERO_LOAD, name, unit)
        y = _load_axis(lines, label)
    x = scales.time_axis(max(line.x[-1] for line in lines), comparison.scenario.duration)
    subplot = Subplot(marks, x, y, legend="beside", zero=zero)
    return Chart(quantity, name.capitalize(), [subplot], size=OVERLAY_SIZE, timed=True, note=note)


def _load_axis(lines: list[Line], label: str) -> ChartAxis:
    """It is logarithmic if a spike, or one law's loads, would press the rest flat."""
    own_values = [values for line in lines if len(values := scales.shown_values([line]))]
    peak = max((values.max() for values in own_values), default=0.0)
    least_typical = min((float(np.median(values)) for values in own_values), default=0.0)
    floor = max(least_typical / 10, LEAST_PLOTTED_LOAD)
    if peak > scales.LOG_RATIO * max(least_typical, LEAST_LOAD_SPAN):
        margin = (peak / floor) ** scales.MARGIN
        return ChartAxis(label, "log", (floor / margin, peak * margin), floor=floor / margin)
    return ChartAxis(label, limits=(0, max((1 + scales.MARGIN) * peak, LEAST_LOAD_SPAN)), least_span=1e-3)


def _quantities(result: Result) -> dict[str, np.ndarray]:
    if result.scenario.object is None:
        return {"joint_error": np.abs(result.error).max(axis=1), **_efforts(result)}
    return {
        "position_error": magnitude(result.error[:, :3]),
        "orientation_error": magnitude(result.error[:, 3:]),
        **_efforts(result),
        "internal_force": magnitude(result.internal_wrench[:, :, :3]).max(axis=1),
    }


def _efforts(result: Result) -> dict[str, np.ndarray]:
    """The team's largest at each time, of each kind that it has."""
    team = team_of(result)
    efforts: dict[str, list[np.ndarray]] = {"torque": [], "arm_force": [], "base_force": [], "base_torque": []}
    for robot, span in zip(team.robots, team.slices):
        tau = np.abs(result.tau[:, span]).T
        for slides, values in zip(robot.sliding[robot.arm], tau[robot.arm]):
            efforts["arm_force" if slides else "torque"].append(values)
        if robot.mobile:
            efforts["base_force"].append(np.hypot(tau[0], tau[1]))
            efforts["base_torque"].append(tau[2])
    return {kind: np.max(curves, axis=0) for kind, curves in efforts.items() if curves}


def box_chart(study: MonteCarlo, metric: str) -> Chart:
    marks: list[Mark] = []
    remarks = []
    shown: list[float] = []
    for row, law in enumerate(study.laws):
        values = study.values(law, metric)
        mean = study.mean(law, metric)
        remarks.append(f" ({mean.count} of {len(study)})" if mean.count < len(study) else "")
        if not np.isfinite(values).any():
            continue
        marks += _box(values, row, law)
        marks += _interval(mean, row, law, "mean, with its 95 % interval", INK, "D")
        shown.extend(values)
        # An interval that reaches below zero does not make the axis of a positive metric do so.
        shown.extend(end for end in (mean.low, mean.high) if end > 0 or np.nanmin(values) < 0)

    label = metric_label(metric, study.scenario)
    if metric == "growth_rate" and any(study.has_estimated_rates(law) for law in study.laws):
        label += ", with estimates"
    noise = metric_noise(metric, study.scenario)
    x = scales.scatter_axis(np.array(shown), label, LOG_RATIO, noise)
    zero = None
    if shown and not any(remarks) and np.nanmax(np.abs(shown)) <= noise:
        zero = Zero(f"{name_of(metric)} of every law", noise, unit_of(metric, study.scenario))
    return _chart_by_law(study, f"box_{metric}", metric_title(metric), marks, x, remarks, zero)


def failure_chart(study: MonteCarlo) -> Chart:
    lines: list[Line] = []
    for row, law in enumerate(study.laws):
        failed = rate(study.failures(law), len(study))
        off_target = rate(study.off_target(law), len(study))
        infeasible = rate(study.infeasible(law), len(study))
        lines += _interval(failed, row - RATE_SPACING, law, "failed", ALARM, "o", scale=100)
        lines += _interval(off_target, row, law, "off target", BLUE, "^", scale=100)
        lines += _interval(infeasible, row + RATE_SPACING, law, "not feasible", INK, "s", scale=100)
    most = max(line.x.max() for line in lines)
    x = ChartAxis(f"% of the {len(study)} samples, with a 95 % interval", limits=(-0.03 * most, 1.03 * most))
    return _chart_by_law(study, "failure_rates", "Failures", list(lines), x, remarks=[""] * len(study.laws))


def _chart_by_law(
    study: MonteCarlo,
    name: str,
    title: str,
    marks: list[Mark],
    x: ChartAxis,
    remarks: list[str],
    zero: Zero | None = None,
) -> Chart:
    """A row for each law, the first on top."""
    names = [abridge(study.marked(law)) + remark for law, remark in zip(study.laws, remarks)]
    y = ChartAxis(limits=(len(names) - 0.5, -0.5), ticks=list(range(len(names))), names=names)
    return Chart(name, title, [Subplot(marks, x, y, legend="above", zero=zero)], size=(6.4, 1.3 + 0.5 * len(names)))


def _interval(
    estimate: Estimate, row: float, law: str, label: str, colour: str, marker: Marker, scale: float = 1.0
) -> list[Line]:
    """A marker at an estimate, on a bar as long as its confidence interval."""
    name = f"{law}: {label.partition(',')[0]}"
    ends = scale * np.array([estimate.low, estimate.high])
    value = scale * np.array([estimate.value])
    return [
        Line(ends, np.full(2, row), colour, width=1.8, name=f"{name}, end of the 95 % interval", owner=label),
        Line(value, np.array([row]), colour, label, dash=None, marker=marker, size=5, name=name),
    ]


def _box(values: np.ndarray, row: int, law: str) -> list[Mark]:
    """A box, its whiskers, and dots. `values` has an entry for each draw."""
    colour = series_colour(row)
    finite = np.isfinite(values)
    low, median, high = np.quantile(values[finite], [0.25, 0.5, 0.75])
    reach = (0.5 + WHISKER_REACH) * (high - low) * (1 + 1e-9)  # from the box's middle
    within_whiskers = np.abs(values - (low + high) / 2) <= reach
    least = values[within_whiskers].min(initial=low)
    most = values[within_whiskers].max(initial=high)

    top = row - BOX_HALF_HEIGHT
    bottom = row + BOX_HALF_HEIGHT
    outline = np.array([(low, top), (high, top), (high, bottom), (low, bottom)])
    whiskers = np.array([least, low, np.nan, high, most])
    marks: list[Mark] = [
        Polygons([outline], colour, colour, opacity=0.22),
        Line(whiskers, np.full(len(whiskers), float(row)), colour, width=1.2, guide=True),
    ]
    for at, name, width in ((low, "lower quartile", 1.0), (median, "median", 2.2), (high, "upper quartile", 1.0)):
        marks.append(Line(np.full(2, at), np.array([top, bottom]), colour, width=width, name=f"{law}: {name}"))

    draws = np.flatnonzero(finite if len(values) <= MOST_DOTS else finite & ~within_whiskers)
    heights = row + DOT_SPREAD * (draws * GOLDEN_RATIO % 1 - 0.5)  # a draw lies at the same height in every box
    table_rows = row * len(values) + draws  # the page's table lists one law's draws after another's
    marks.append(Line(values[draws], heights, colour, dash=None, marker="o", size=3.2, name=law, rows=table_rows))
    return marks
