"""From a scenario to its Result."""

import dataclasses
import math
import os
from collections.abc import Callable

import numpy as np

from coop.analysis import lyapunov
from coop.analysis.alarms import raised_alarms
from coop.analysis.convergence import unconverged_peaks
from coop.analysis.events import contact_warnings, events
from coop.analysis.feasibility.assessment import Feasibility, judge_feasibility
from coop.analysis.feasibility.limit_warnings import limit_violations, limit_warnings
from coop.analysis.mobility import blocked_reference, disagreeing_joints, loose_object
from coop.analysis.target import judge_arrival
from coop.analysis.verdict.judge import run_and_judge
from coop.analysis.verdict.outcome import Verdict, unjudged
from coop.errors import ControllerError
from coop.model.contact.collision_scene import CollisionScene
from coop.model.from_python import Effects, Law, with_given
from coop.model.model import build
from coop.model.motion.reference import nominal_joints
from coop.model.team import Team
from coop.result import Result, versions
from coop.scenario.scenario import Scenario
from coop.simulation.lanes.spot_check import speed_notes
from coop.simulation.recording.metrics import finite, read_metrics
from coop.simulation.simulator import Simulator
from coop.simulation.stepping import failure
from coop.studies.idle_keys.search import IdleKeySearch
from coop.studies.idle_keys.wording import warnings_for
from coop.studies.laws.as_run import scenario_as_run
from coop.summary import Summary

TOO_SHORT = "the run ended before metrics.start, so its errors are those that it ended on, and it has no other metrics"


def simulate(
    scenario: Scenario | str | os.PathLike[str],
    *,
    controller: Law | str | None = None,
    effects: Effects | None = None,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Run a scenario. A run that diverges is a result too.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        controller: A law in the place of the scenario's: a class, an instance such as `MyLaw(kp=5.0)`, or a type.
            It passes over the parameters that only that law has, and any other that it lacks is an error.
        effects: Classes or instances of `coop.Effect`, to add to the scenario's.
        progress: Is called now and then with the fraction done.

    Returns:
        The Result.

    Raises:
        InputError: The scenario, the law or an effect is not valid.
        ControllerError: The law failed. The error's `result` is the run up to then.
    """
    with with_given(scenario, controller, effects) as given:
        return _simulate(given, progress)


def _simulate(scenario: Scenario, progress: Callable[[float], None] | None) -> Result:
    simulator = Simulator(build(scenario))
    try:
        verdict = run_and_judge(simulator, progress)
    except ControllerError as error:
        error.result = _result_up_to(error, simulator)
        raise
    result = collect(simulator, verdict)
    search = IdleKeySearch(simulator.model.team.scenario, simulator)
    result.summary.warnings[:0] = warnings_for(search.idle(search.given()))
    return result


def _result_up_to(error: ControllerError, simulator: Simulator) -> Result | None:
    if not simulator.monitor.samples.count:
        return None
    failure.save_last_instant(simulator.loop, simulator.run, simulator.take_steps)
    stopped = Verdict("undecided", "stopped", reason=str(error).splitlines()[0])
    return collect(simulator, stopped, repeatable=False)


def scene_to_check(team: Team) -> CollisionScene | None:
    return CollisionScene(team, team.scenario.plant.contact) if team.scenario.simulation.judge else None


def status_of(verdict: Verdict) -> str:
    return verdict.outcome if verdict.outcome in ("diverged", "stopped") else "completed"


def collect(simulator: Simulator, verdict: Verdict | None = None, *, repeatable: bool | None = None) -> Result:
    """The Result of a run of a Model under its own parameters. By default, one that was judged is `repeatable`."""
    model = simulator.model
    team = model.team
    scenario = team.scenario
    arrays = simulator.arrays()
    arrays["q_desired"] = nominal_joints(model.reference, arrays["t"])
    repeatable = verdict is not None if repeatable is None else repeatable
    verdict = verdict or unjudged(simulator, "it was not analysed")
    feasibility = judge_feasibility(simulator, status_of(verdict), scene_to_check(team), repeatable=repeatable)
    summary = summarise(simulator, verdict, feasibility)
    if lyapunov.has_own_function(model.law):
        summary = dataclasses.replace(summary, lyapunov_rises=lyapunov.rises(arrays))
    warnings = summary.warnings
    warnings += raised_alarms(model.law, arrays)
    if team.body is not None:
        warnings += disagreeing_joints(team, model.reference, scenario.duration)
        warnings += blocked_reference(team, arrays) + loose_object(model, summary.end_time)
    if scenario.simulation.judge:
        warnings += unconverged_peaks(simulator, arrays) + feasibility.warnings
    return Result(scenario_as_run(model, summary.notes), summary, arrays)


def _motor_peaks(simulator: Simulator) -> dict[str, float]:
    """A base's force is its size in the plane."""
    monitor = simulator.monitor
    peak = monitor.torque.peak
    base = np.isin(np.arange(len(peak)), [monitor.bases, monitor.bases + 1, monitor.bases + 2])
    sliding = simulator.model.team.sliding
    return {
        "peak_arm_torque": finite(peak[~base & ~sliding].max(initial=0)),
        "peak_arm_force": finite(peak[~base & sliding].max(initial=0)),
        "peak_base_force": finite(math.sqrt(monitor.base_force_square)),
        "peak_base_torque": finite(peak[base & ~sliding].max(initial=0)),
    }


def summarise(simulator: Simulator, verdict: Verdict, feasibility: Feasibility) -> Summary:
    monitor = simulator.monitor
    team = simulator.model.team
    end = monitor.t
    feasibility = feasibility.given(verdict.verdict)
    saturation = simulator.parameters.plant.saturation
    tipping = monitor.tipping.peak.max()
    happened = events(simulator)
    metrics = read_metrics(simulator.loop, monitor)
    warnings = simulator.parameters.warnings + contact_warnings(simulator, happened)
    warnings += simulator.progress.warnings + limit_warnings(team, monitor, saturation)
    if metrics["effort"] is None:
        warnings.append(TOO_SHORT)
    return Summary(
        status=status_of(verdict),
        end_time=end,
        **verdict.summary_fields(),
        **metrics,
        **vars(judge_arrival(simulator, status_of(verdict))),
        final_error=finite(monitor.distance),
        max_grasp_gap=finite(monitor.gap.peak.max()),
        settling_time=monitor.settling_time if verdict.verdict != "unstable" and monitor.settling_time < end else None,
        peak_grasp_force=finite(monitor.grasp_force.peak.max()),
        peak_internal_force=finite(monitor.internal_force.peak.max()),
        min_tip_margin=-float(tipping) if math.isfinite(tipping) else None,
        peak_deflection=finite(monitor.peak_deflection),
        limit_violations=sum(map(len, limit_violations(team, monitor, saturation))),
        open_loop=simulator.loop.open,
        method=simulator.progress.method.name if simulator.progress.method else "",
        steps=simulator.run.steps,
        messages_sent=simulator.loop.messages_sent,
        warnings=warnings,
        events=happened,
        versions=versions(),
        feasible=feasibility.feasible,
        feasible_caveat=feasibility.feasible_caveat,
        checks=feasibility.checks,
        notes=[*feasibility.notes, *failure.retry_notes(simulator.run), *speed_notes(simulator.loop)],
        **_motor_peaks(simulator),  # type: ignore[arg-type]
    )
