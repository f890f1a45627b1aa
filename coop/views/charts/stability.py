"""The charts of a linearisation: the poles, and the Bode plots."""

import re
import textwrap

import numpy as np
from matplotlib.axes import Axes

from coop.analysis.linear.input_margins import Margins
from coop.analysis.linear.sensitivity import frequency_grid
from coop.analysis.linear.state_space import StateSpace
from coop.analysis.stability import Stability
from coop.errors import InputError
from coop.views.charts.chart import Band, Chart, ChartAxis, Line, Mark, Marker, Rule, Subplot, lines_among
from coop.views.charts.static.figures import new_figure, plain
from coop.views.charts.static.layout import draw
from coop.views.common.colours import ALARM, series_colour, series_dash
from coop.views.common.stability_text import no_margins

POLE_MARKERS: dict[str, Marker] = {
    "object": "x",
    "joint": "x",
    "self-motion": "o",
    "sensor": "s",
    "controller": "^",
    "bending": "+",
    "actuator": "D",
    "effect": "*",
}
LOAD_NAME = re.compile(r"^(force|torque)_([xyz])$")  # on the object; a joint keeps its own name
POLES_SIZE = (6.5, 4.2)  # inches
LONGEST_LINEAR_AXIS = 50  # 1/s: beyond this, an axis of the poles is symlog
UNSTABLE_OPACITY = 0.08  # of the shading where poles grow
RIGID = 1e-9  # of the largest response: a direction with less does not move, and is left out
LEAST_LOOP_GAIN = 1e-3
LOWEST_PHASE = -315  # degrees; the loop gain's phase is shown over one turn from here
MOST_PHASE_INTERVALS = 6  # between ticks


def draw_poles(stability: Stability, ax: Axes | None = None) -> Axes:
    """The chart of the poles, or else why there are none."""
    if len(stability.poles):
        return draw(poles_chart(stability), ax)
    if ax is None:
        _, axes = new_figure(size=POLES_SIZE)
        ax = axes[0, 0]
    ax.text(0.5, 0.5, plain("No poles:\n" + textwrap.fill(stability.notes[0], 50)), ha="center", va="center")
    ax.set_axis_off()
    return ax


def draw_bode(stability: Stability) -> np.ndarray:
    """The response and the loop gain, side by side in a new figure."""
    if stability.linear is None:
        raise InputError(f"there is no Bode plot: {'; '.join(stability.notes)}")
    figure, axes = new_figure(2, 2, (11.0, 6.4), sharex="col")
    figure.suptitle(f"Frequency response: {'stable' if stability.stable else 'not stable, so it is never reached'}")
    draw(response_chart(stability.linear), axes[:, 0])
    if stability.margins:
        draw(loop_gain_chart(stability.margins), axes[:, 1])
    else:
        axes[0, 1].text(0.5, 0.0, no_margins(stability), ha="center", transform=axes[0, 1].transAxes)
        for ax in axes[:, 1]:
            ax.set_axis_off()
    return axes


def poles_chart(stability: Stability) -> Chart:
    poles = stability.poles
    kinds = np.array(stability.kinds)
    marks: list[Mark] = []
    for i, kind in enumerate(dict.fromkeys([*POLE_MARKERS, *stability.kinds])):
        own = poles[kinds == kind]
        if len(own):
            colour = series_colour(max(i - 1, 0))  # the object's poles and the joints' share the first
            marker = POLE_MARKERS.get(kind, "o")
            label = f"{kind} ({len(own)})"
            marks.append(Line(own.real, own.imag, colour, label, dash=None, marker=marker, size=9, hollow=True))
    x = _real_axis(poles.real)
    assert x.limits is not None
    marks += [Band("x", 0, x.limits[1], ALARM, UNSTABLE_OPACITY), Rule("x", 0)]
    title = f"Poles at t = {stability.time:g} s: {'stable' if stability.stable else 'not stable'}"
    return Chart("poles", "Poles", [Subplot(marks, x, _imaginary_axis(poles.imag), title)], size=POLES_SIZE)


def _real_axis(parts: np.ndarray) -> ChartAxis:
    """It always shows some of each half plane."""
    label = "real part (1/s)"
    largest = max(np.abs(parts).max(), 1.0)
    if largest > LONGEST_LINEAR_AXIS:
        return ChartAxis(label, "symlog", (min(2.5 * parts.min(), -1.0), max(2.5 * parts.max(), 1.0)))
    return ChartAxis(label, "linear", (min(1.25 * parts.min(), -1.0), max(1.25 * parts.max(), 0.15 * largest)))


def _imaginary_axis(parts: np.ndarray) -> ChartAxis:
    label = "imaginary part (rad/s)"
    largest = max(np.abs(parts).max(), 1.0)
    if largest > LONGEST_LINEAR_AXIS:
        return ChartAxis(label, "symlog", (-2.5 * largest, 2.5 * largest))
    return ChartAxis(label, "linear", (-1.25 * largest, 1.25 * largest))


def growth_chart(stability: Stability) -> Chart:
    """The growth rate at each time along the motion."""
    growth = np.array(stability.growth)
    low = min(growth.min(), 0)
    high = max(growth.max(), 0)
    margin = 0.15 * max(high - low, 1e-3)
    marks: list[Mark] = [
        Line(np.array(stability.times), growth, series_colour(0), dash=":", marker="o"),
        Band("y", 0, high + margin, ALARM, UNSTABLE_OPACITY),
        Rule("y", 0),
    ]
    y = ChartAxis("real part (1/s)", limits=(low - margin, high + margin))
    subplot = Subplot(marks, ChartAxis("time (s)"), y, "The pole that grows fastest, or else the error's slowest")
    return Chart("growth", "Along the motion", [subplot], size=POLES_SIZE)


def response_chart(linear: StateSpace) -> Chart:
    """From a load in each direction to the motion in that direction."""
    omegas = frequency_grid(np.linalg.eigvals(linear.A), 60)
    responses = -np.einsum("kii->ik", linear.response(omegas))  # the diagonal; the motion is minus the error
    peaks = np.abs(responses).max(axis=1)
    gains: list[Mark] = []
    phases: list[Mark] = []
    for i in np.flatnonzero(peaks > RIGID * peaks.max()).tolist():
        style = (series_colour(i), LOAD_NAME.sub(r"\1 \2", linear.inputs[i]), series_dash(i))
        gains.append(Line(omegas, _decibels(responses[i]), *style))
        phases.append(Line(omegas, np.degrees(np.unwrap(np.angle(responses[i]))), *style))
    heading = f"From a load to the motion along it (−error)\nat t = {linear.time:g} s, under continuous control"
    return _bode_chart("response", "Response to a load", heading, "gain (dB of m/N, or rad/N·m)", gains, phases)


def loop_gain_chart(margins: Margins) -> Chart:
    """Dots, since eigenvalues have no order by which to join them."""
    shown = np.abs(margins.loop_gains) > LEAST_LOOP_GAIN
    omegas = np.broadcast_to(margins.frequencies[:, None], shown.shape)[shown]
    eigenvalues = margins.loop_gains[shown]
    highest_phase = LOWEST_PHASE + 360
    degrees = (np.degrees(np.angle(eigenvalues)) - highest_phase) % 360 + LOWEST_PHASE

    def dots(values: np.ndarray) -> Line:
        return Line(omegas, values, series_colour(0), dash=None, marker=".", size=2.5)

    gains: list[Mark] = [dots(_decibels(eigenvalues)), Rule("y", 0)]
    phases: list[Mark] = [dots(degrees), Rule("y", -180)]
    if margins.crossover:
        crossover = Rule("x", margins.crossover, ALARM, width=1.0, label=f"phase margin {margins.phase_degrees:.3g}°")
        gains.append(crossover)
        phases.append(crossover)
    heading = f"Eigenvalues of the loop gain at the plant's input\nat t = {margins.time:.3g} s, under {margins.timing}"
    return _bode_chart("loop_gain", "Loop gain", heading, "gain (dB)", gains, phases)


def _decibels(values: np.ndarray) -> np.ndarray:
    return 20 * np.log10(np.abs(values))


def _bode_chart(name: str, title: str, heading: str, gain_label: str, gains: list[Mark], phases: list[Mark]) -> Chart:
    omegas = np.concatenate([np.zeros(0), *(line.x for line in lines_among(gains))])
    limits = (omegas.min() / 1.2, 1.2 * omegas.max()) if len(omegas) else None
    x = ChartAxis("frequency (rad/s)", "log", limits)
    subplots = [
        Subplot(gains, x, ChartAxis(gain_label), heading),
        Subplot(phases, x, ChartAxis("phase (°)", ticks=_phase_ticks(phases)), legend="none"),
    ]
    return Chart(name, title, subplots, size=(5.5, 6.4), shared_x=True)


def _phase_ticks(marks: list[Mark]) -> list[float]:
    """Multiples of 90°, from zero to the phases or to within a tenth of a step of them."""
    phases = np.concatenate([[0.0], *(line.y for line in lines_among(marks))])
    step = 90 * np.ceil(np.ptp(phases) / (90 * MOST_PHASE_INTERVALS) + 1e-9)
    first = np.floor(phases.min() / step + 0.1)
    last = np.ceil(phases.max() / step - 0.1)
    return list(step * np.arange(first, last + 1))
