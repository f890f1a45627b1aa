"""The chart of errors inside their bounds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coop.errors import InputError, choices, located
from coop.result import Result
from coop.scenario.run import MetricsSpec
from coop.simulation.recording.metrics import LATE_SHARE
from coop.studies.rows.metrics import error_noise
from coop.views.charts import scales
from coop.views.charts.chart import Chart, ChartAxis, Line, Mark, Polygons, Subplot
from coop.views.common.bounds import (
    MAGNITUDES,
    POSITION_AXES,
    ROTATION_AXES,
    Bound,
    ErrorPart,
    error_parts,
    sampled_bound,
    signals_of,
)
from coop.views.common.colours import INK, MUTED
from coop.views.common.motion import HUGE
from coop.views.common.runs import LabelledRun
from coop.views.common.wording import abridge

MOST_ROWS = 3  # more panels than this are set in columns
COLUMN_WIDTH = 3.2  # inches
ROW_HEIGHT = 1.5
LONGEST_NAME = 18  # letters, of a joint beside its panel
SAME_BOUND = 1e-3  # of their size: two runs' bounds that differ by less are drawn as one
SHADE = 0.12  # the opacity between the bounds


class _Envelope(NamedTuple):
    """One run's bounds on one part of its error."""

    t: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    start: float = 0.0  # s: when they begin to apply


def bounds_chart(
    runs: list[LabelledRun], upper: Bound | None, lower: Bound | None, components: Sequence[str] | None
) -> Chart:
    """With no `upper` bound, it has the scenario's targets."""
    parts = [error_parts(run.result) for run in runs]
    if upper is None:
        if lower is not None:
            raise InputError("lower: needs `bound` too, which is the upper bound")
        names = _checked(components or [name for name in MAGNITUDES if name in parts[0]], parts)
        envelopes = [_targets(run.result, own, names) for run, own in zip(runs, parts)]
    else:
        signals = sorted({name for run in runs for name in signals_of(run.result)})
        uppers = _sampled("bound", upper, runs, signals)
        lowers = [None] * len(runs) if lower is None else _sampled("lower", lower, runs, signals)
        names = _checked(components or _bounded_by_default(uppers, parts[0]), parts)
        envelopes = []
        for run, own, high, low in zip(runs, parts, uppers, lowers):
            if high is None or (lower is not None and low is None):  # its law does not record the signal
                envelopes.append({})
            else:
                envelopes.append(_given(run.result, own, names, high, low))

    kind = "target" if upper is None else "bound"
    subplots = [
        _subplot(name, kind, runs, [own[name] for own in parts], [own.get(name) for own in envelopes]) for name in names
    ]
    columns = 1 if len(names) <= MOST_ROWS else MOST_ROWS
    rows = math.ceil(len(names) / columns)
    size = (COLUMN_WIDTH * max(columns, 2), 0.9 + ROW_HEIGHT * max(rows, 1.5))
    return Chart("error_bounds", "Errors and their bounds", subplots, columns, size, timed=True, shared_x=True)


def _sampled(argument: str, bound: Bound, runs: list[LabelledRun], signals: list[str]) -> list[np.ndarray | None]:
    with located(argument):
        sampled = [sampled_bound(bound, run.result, signals) for run in runs]
        if all(values is None for values in sampled):
            raise InputError("no one law records all of these signals")
    return sampled


def _bounded_by_default(uppers: list[np.ndarray | None], parts: dict[str, ErrorPart]) -> list[str]:
    """Every column of the error. But a single bound on an object is in metres, so it is on the position alone."""
    columns = [name for name, part in parts.items() if part.column is not None]
    width = max(values.shape[1] for values in uppers if values is not None)
    if POSITION_AXES[0] in columns and width != len(columns):
        return list(POSITION_AXES)
    return columns


def _checked(components: Sequence[str], parts: list[dict[str, ErrorPart]]) -> list[str]:
    names = [components] if isinstance(components, str) else list(components)
    for own in parts:
        for name in names:
            if name not in own:
                raise InputError(f"components: {name!r} is no part of the error; {choices(name, own)}")
    return names


def _targets(result: Result, parts: dict[str, ErrorPart], names: list[str]) -> dict[str, _Envelope]:
    """They hold over the last tenth of the run. A run from before there were targets has its scenario's defaults."""
    duration = result.scenario.duration
    metrics = result.scenario.metrics or MetricsSpec()
    t = np.array([0.0, duration])
    envelopes = {}
    for name in names:
        upper = np.full(2, metrics.target if parts[name].unit == "m" else metrics.target_angle)
        envelopes[name] = _Envelope(t, _mirrored(upper, parts[name]), upper, (1 - LATE_SHARE) * duration)
    return envelopes


def _given(
    result: Result, parts: dict[str, ErrorPart], names: list[str], upper: np.ndarray, lower: np.ndarray | None
) -> dict[str, _Envelope]:
    envelopes = {}
    for place, name in enumerate(names):
        with located("bound"):
            high = _column(upper, place, names, parts)
        with located("lower"):
            low = _mirrored(high, parts[name]) if lower is None else _column(lower, place, names, parts)
        if (low > high).any():
            when = result.t[np.argmax(low > high)]
            raise InputError(f"bound: on {name}, the upper bound is below the lower one at t = {when:g} s")
        envelopes[name] = _Envelope(result.t, low, high)
    return envelopes


def _mirrored(upper: np.ndarray, part: ErrorPart) -> np.ndarray:
    """The lower bound that goes with it."""
    return np.zeros_like(upper) if part.column is None else -upper


def _column(bounds: np.ndarray, place: int, names: list[str], parts: dict[str, ErrorPart]) -> np.ndarray:
    """The bounds are one for all, or one for each column of the error, or one for each of the `names`."""
    width = bounds.shape[1]
    error_width = sum(part.column is not None for part in parts.values())
    if width == 1:
        values = bounds[:, 0]
    elif width == error_width and all(parts[name].column is not None for name in names):
        values = bounds[:, parts[names[place]].column]
    elif width == len(names):
        values = bounds[:, place]
    else:
        raise InputError(f"has {width} entries; give one, or one for each of {', '.join(names)}")
    return np.where(np.isfinite(values), values, np.nan)


def _subplot(
    name: str, kind: str, runs: list[LabelledRun], parts: list[ErrorPart], envelopes: list[_Envelope | None]
) -> Subplot:
    marks = _envelope_marks(kind, runs, envelopes, is_signed=parts[0].column is not None)
    for rank, (run, part, envelope) in enumerate(zip(runs, parts, envelopes)):
        marks.append(scales.drawable(Line(run.result.t, part.values, run.colour, run.label, run.dash, rank=rank)))
        if envelope:
            marks += _first_exit(kind, run, part, envelope)
    end = max(run.result.t[-1] for run in runs)
    y = ChartAxis(_axis_label(name, parts[0], runs[0].result), limits=_limits(runs, parts, envelopes))
    return Subplot(marks, scales.time_axis(end, runs[0].result.scenario.duration), y, legend="shared")


def _axis_label(name: str, part: ErrorPart, result: Result) -> str:
    if result.scenario.object is None:
        joint = "largest joint" if part.column is None else abridge(name, LONGEST_NAME)
        return f"{joint}\nerror ({part.unit})"
    if name in ROTATION_AXES:
        return f"error about {name.removeprefix('r')} (rad)"
    return f"{name} error ({part.unit})"


def _envelope_marks(
    kind: str, runs: list[LabelledRun], envelopes: list[_Envelope | None], is_signed: bool
) -> list[Mark]:
    """One in grey if all the runs share it, and otherwise each run's in its colour."""
    own = [(run, envelope) for run, envelope in zip(runs, envelopes) if envelope]
    longest = max((envelope for _, envelope in own), key=lambda envelope: envelope.t[-1])
    if len(own) == len(runs) and all(_is_part_of(envelope, longest) for _, envelope in own):
        return _shaded(longest, kind, MUTED, is_signed)
    marks: list[Mark] = []
    for run, envelope in own:
        marks += _shaded(envelope, f"{kind} of {run.label}", run.colour, is_signed)
    return marks


def _is_part_of(envelope: _Envelope, longest: _Envelope) -> bool:
    pairs = ((envelope.lower, longest.lower), (envelope.upper, longest.upper))
    return envelope.start == longest.start and all(
        np.allclose(own, np.interp(envelope.t, longest.t, other), rtol=SAME_BOUND, atol=0, equal_nan=True)
        for own, other in pairs
    )


def _shaded(envelope: _Envelope, label: str, colour: str, is_signed: bool) -> list[Mark]:
    """Dashed lines, and shading between them where they apply."""
    t, lower, upper, start = envelope
    shaded_t = np.maximum(t, start)
    is_known = np.isfinite(lower) & np.isfinite(upper)
    stretches = np.flatnonzero(np.diff(np.r_[False, is_known, False])).reshape(-1, 2)
    top = np.column_stack([shaded_t, upper])
    bottom = np.column_stack([shaded_t, lower])
    outlines = [np.vstack([top[first:end], bottom[first:end][::-1]]) for first, end in stretches]
    marks: list[Mark] = [Polygons(outlines, colour, "none", SHADE), Line(t, upper, colour, label, "--", width=1.0)]
    if is_signed or lower.any():
        marks.append(Line(t, lower, colour, dash="--", width=1.0, owner=label))
    return marks


def _first_exit(kind: str, run: LabelledRun, part: ErrorPart, envelope: _Envelope) -> list[Mark]:
    """A cross on the bound, at the first sample that is outside it, if there is one."""
    t = run.result.t
    lower = np.interp(t, envelope.t, envelope.lower)
    upper = np.interp(t, envelope.t, envelope.upper)
    noise = error_noise(run.result.scenario)
    is_outside = (t >= envelope.start) & ((part.values > upper + noise) | (part.values < lower - noise))
    first = np.flatnonzero(is_outside)[:1]
    if not len(first):
        return []
    on_bound = np.fmin(np.fmax(part.values, lower), upper)
    return [Line(t[first], on_bound[first], INK, f"first outside its {kind}", dash=None, marker="x")]


def _limits(runs: list[LabelledRun], parts: list[ErrorPart], envelopes: list[_Envelope | None]) -> tuple[float, float]:
    """A run that ended early may leave the frame, or it would flatten the others and the bounds."""
    completed = [part.values for run, part in zip(runs, parts) if run.result.summary.status == "completed"]
    errors = completed if completed else [part.values for part in parts]
    starts = [part.values[:1] for part in parts]
    bounds = [side for envelope in envelopes if envelope for side in (envelope.lower, envelope.upper)]
    values = np.concatenate([*errors, *starts, *bounds])
    low, high = scales.value_range(values[np.abs(values) < HUGE], (0.0, 1.0))
    margin = scales.MARGIN * max(high - low, error_noise(runs[0].result.scenario))
    return low - margin, high + margin
