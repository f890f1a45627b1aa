"""From a scenario to its Result."""

import math
import os
from collections.abc import Callable

from coop.analysis.collisions import collisions
from coop.analysis.freedom import blocked_reference, disagreeing_joints, loose_object
from coop.analysis.growth import ErrorTrace, Growth, measure_growth
from coop.analysis.limits import limit_violations, limit_warnings
from coop.control.interface import Controller
from coop.kernel import run as kernel
from coop.result import Result, Summary, versions
from coop.scenario.scenario import Scenario, as_scenario
from coop.scenario.schema import ControllerSpec
from coop.simulation.engine import Engine
from coop.simulation.loop import Loop
from coop.simulation.recording import read_arrays


def simulate(
    scenario: Scenario | str | os.PathLike[str],
    *,
    controller: type[Controller] | None = None,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Run a scenario. A run that diverges is a result too.

    `controller` is a law to use in the place of the scenario's; it takes those of the scenario's parameters that it
    knows. `progress` is called now and then with the fraction done.
    """
    engine = Engine(Loop(as_scenario(scenario), controller))
    engine.advance(progress=progress)
    return collect(engine)


def error_traces(engine: Engine) -> list[ErrorTrace]:
    return [ErrorTrace(trace.clock.period, trace.values[: trace.clock.count]) for trace in engine.run.traces]


def has_diverged(engine: Engine) -> bool:
    return engine.status not in (kernel.PAUSED, kernel.FINISHED)


def _growth(engine: Engine) -> Growth:
    """What follows the last push shows the loop's own motion best, if there is enough of it."""
    traces, diverged = error_traces(engine), has_diverged(engine)
    last = max((t for push in engine.loop.scenario.plant.pushes if (t := push.end) and t < 0.8 * engine.t), default=0)
    flexible = bool(engine.loop.team.mode_names)
    if last and not diverged and not flexible:
        after = measure_growth([ErrorTrace(t.spacing, t.values[math.ceil(last / t.spacing) :]) for t in traces])
        if after.verdict != "undecided":
            return after
    return measure_growth(traces, diverged, flexible=flexible)


def collect(engine: Engine) -> Result:
    loop = engine.loop
    arrays = read_arrays(loop, engine.monitor.samples)
    summary = summarise(engine, _growth(engine))
    team, warnings = loop.team, summary.warnings
    if team.body is not None:
        warnings += disagreeing_joints(team) + blocked_reference(team, arrays) + loose_object(team, summary.end_time)
    warnings += collisions(team, arrays["t"], arrays["q"])
    common = {key: getattr(loop.scenario.controller, key) for key in ControllerSpec.model_fields}
    resolved = ControllerSpec(
        **common, **(loop.parameters if loop.named_law else loop.scenario.controller.model_extra or {})
    )
    return Result(loop.scenario.model_copy(update={"controller": resolved}), summary, arrays)


def _reason(engine: Engine) -> str | None:
    monitor, run = engine.monitor, engine.run
    if engine.status == kernel.ERROR_LIMIT:
        if not engine.loop.plant.has_load:
            return f"a joint's error passed {run.max_distance:g}"
        return "the error passed " + (
            f"{run.max_distance:g} m" if monitor.distance > run.max_distance else f"{run.max_angle:g} rad"
        )
    if engine.status == kernel.BENT:
        return f"a link bent by over {kernel.FOLDED:.0%} of its length"
    if engine.status == kernel.RUNAWAY:
        return "the joints' speeds or accelerations ran away"
    return "the state stopped being finite" if engine.status == kernel.NOT_FINITE else None


def summarise(engine: Engine, growth: Growth) -> Summary:
    monitor, team, end = engine.monitor, engine.loop.team, engine.monitor.t
    growth = Growth("undecided", None) if engine.loop.open and not has_diverged(engine) else growth
    reason = _reason(engine)
    if growth.verdict == "stable" and team.mode_names and team.scenario.simulation.implicit:
        growth, reason = Growth("undecided"), "simulation.implicit can damp a vibration that would grow"
    diverged, tipping = has_diverged(engine), monitor.tipping.peak.max()
    return Summary(
        status="diverged" if diverged else "completed",
        end_time=end,
        verdict=growth.verdict,
        growth_rate=None if growth.rate is None else float(growth.rate),
        max_error=_finite(monitor.max_distance),
        final_error=_finite(monitor.distance),
        max_grasp_gap=_finite(monitor.gap.peak.max()),
        peak_torque=_finite(monitor.torque.peak.max()),
        max_angle_error=monitor.max_angle,
        rms_error=_finite(math.sqrt(monitor.square_error / end) if end else monitor.distance),
        settling_time=monitor.settling_time if growth.verdict != "unstable" and monitor.settling_time < end else None,
        effort=_finite(monitor.effort),
        peak_grasp_force=_finite(monitor.grasp_force.peak.max()),
        peak_internal_force=_finite(monitor.internal_force.peak.max()),
        min_tip_margin=-float(tipping) if math.isfinite(tipping) else None,
        peak_deflection=_finite(monitor.peak_deflection),
        limit_violations=sum(map(len, limit_violations(team, monitor))),
        reason=reason,
        open_loop=engine.loop.open,
        method=engine.method.name if engine.method else "",
        steps=engine.run.steps,
        warnings=engine.loop.warnings + limit_warnings(team, monitor),
        versions=versions(),
    )


def _finite(size: float) -> float:
    """JSON has no infinity, which the last step of a blow-up can reach."""
    return min(max(float(size), 0.0), 1e300) if size == size else 1e300
