"""Running one point of a sweep."""

from typing import Any

import numpy as np

from coop.analysis.excitation import excite, has_start_error
from coop.analysis.growth import ErrorTrace, Growth, measure_growth
from coop.errors import CoopError
from coop.scenario.scenario import Scenario
from coop.scenario.schema import SimulationSpec
from coop.simulation.engine import Engine
from coop.simulation.loop import Loop
from coop.simulation.simulate import error_traces, has_diverged, summarise
from coop.sweeps.table import COLUMNS
from coop.team.team import Team

CURVE_POINTS = 200
TOLERANCE = 1e-7  # unless the scenario sets another than the default


def _finish(scenario: Scenario, flexible: bool) -> Engine:
    """A sweep saves no samples, so its steps need not land on them."""
    spec, default = scenario.simulation, SimulationSpec()
    loose = spec.tolerance == default.tolerance and not flexible  # faint ringing must be resolved
    tolerance = TOLERANCE if loose else spec.tolerance
    spacing = max(spec.output_step, scenario.duration / CURVE_POINTS)
    spec = spec.model_copy(update={"tolerance": tolerance, "output_step": spacing})
    engine = Engine(Loop(scenario.model_copy(update={"simulation": spec})), CURVE_POINTS + 2)
    engine.advance()
    return engine


def _judge(engine: Engine) -> Growth:
    """Where something drives the error and hides its own motion, a twin run with another start error uncovers it."""
    traces, flexible = error_traces(engine), bool(engine.loop.team.mode_names)
    if has_diverged(engine):
        return measure_growth(traces, diverged=True)
    if not flexible:
        growth, size = measure_growth(traces), traces[0].size
        died_away = growth.verdict == "stable" and size[len(size) // 2 :].max() < 0.03 * size[0]
        if died_away or (growth.exact and growth.verdict != "undecided"):
            return growth
    twin = _finish(excite(engine.loop.team), flexible)
    differences = [
        ErrorTrace(own.spacing, other.values - own.values[: len(other.values)])
        for own, other in zip(traces, error_traces(twin))
        if own.spacing == other.spacing
    ]
    return measure_growth(differences, free=True, flexible=flexible)


def _curve(engine: Engine) -> list[list[float]]:
    """Times, and the largest error since the time before."""
    trace = error_traces(engine)[0]
    starts = np.arange(0, len(trace.values), -(-len(trace.values) // CURVE_POINTS))
    return [(starts * trace.spacing).tolist(), np.maximum.reduceat(trace.size, starts).tolist()]


def failure(reason: str) -> dict[str, Any]:
    return {**dict.fromkeys(COLUMNS), "status": "failed", "verdict": "undecided", "reason": " ".join(reason.split())}


def run_point(base: Scenario, changes: dict[str, Any], keep_curve: bool) -> dict[str, Any]:
    """The point's row. Whatever goes wrong becomes its reason."""
    try:
        scenario = base.replace(changes)
        excited = not has_start_error(scenario)
        team = Team(scenario)
        engine = _finish(excite(team) if excited else scenario, bool(team.mode_names))
        summary = summarise(engine, _judge(engine))
    except CoopError as error:
        return failure(str(error).removeprefix(f"{base._source}: "))
    except Exception as error:
        return failure(f"{type(error).__name__}: {error}")
    row = {name: getattr(summary, name) for name in COLUMNS} | {"excited": excited}
    if summary.verdict == "unstable" and not summary.reason and summary.final_error < 0.5 * summary.max_error:
        row["reason"] = "its own error falls, but a run with another start error draws away; try coop stability"
    return row | {"curve": _curve(engine)} if keep_curve else row
