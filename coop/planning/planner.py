"""`coop.plan`: choose the grasps, find a path, time it, and simulate it."""

import dataclasses
import math
import os

import numpy as np

from coop.errors import InputError, located
from coop.model.from_python import Effects, Law, with_given
from coop.model.model import Model, build
from coop.model.team import Team
from coop.planning.budget import Progress, WorkBudget
from coop.planning.failure import NoPlan
from coop.planning.grasp_choice import choose_grasps
from coop.planning.job.request import Request
from coop.planning.job.timeline import Timings, time_parts
from coop.planning.job.whole_path import whole_path
from coop.planning.plan import Plan, is_only_reported
from coop.planning.trial import PlanTrial, try_out
from coop.reference.planned_motion import PlannedMotion
from coop.scenario.reference import PlanSpec
from coop.scenario.scenario import Scenario

NEAR = 0.01  # m or rad from the plan's end: a run that ends further has a warning
CLEARANCE_SLACK = 1e-3  # m by which a run may miss plan.clearance without a warning
STANDING = 1e-3  # m/s


def plan(
    scenario: Scenario | str | os.PathLike[str],
    *,
    controller: Law | str | None = None,
    effects: Effects | None = None,
    progress: Progress | None = None,
) -> Plan:
    """The quickest motion of the whole team to the scenario's `[goal]`, or else along its own reference.

    An arm with a `grasp.time` first comes from where its robot is parked, and one with a `release_time` retreats.

    Args:
        scenario: A Scenario, a built-in name or a TOML file.
        controller: A law in the place of the scenario's: a class, an instance such as `MyLaw(kp=5.0)`, or a type.
        effects: Classes or instances of `coop.Effect`, to add to the scenario's.
        progress: Called now and then with what is going on, and the share of that which is done.

    Returns:
        A Plan. It is `found` only if its simulation keeps every limit; otherwise `reason` says what stood in the way.

    Raises:
        InputError: The scenario is wrong or has nothing to plan, or a search needs OMPL and that is not installed.
    """
    with with_given(scenario, controller, effects) as given:
        return _plan(given, progress)


def _plan(scenario: Scenario, progress: Progress | None) -> Plan:
    outcome = Plan(scenario)
    try:
        with located(scenario.origin.name):
            _fill_in(outcome, scenario.plan or PlanSpec(), progress)
    except NoPlan as why:
        outcome.reason = str(why)
    if outcome.result is not None:  # what the planner changed is no override of the user's
        ran = outcome.result.scenario
        ran.with_origin(dataclasses.replace(ran.origin, overrides=scenario.origin.overrides))
    return outcome


def _fill_in(outcome: Plan, spec: PlanSpec, progress: Progress | None) -> None:
    """What has been found out stays in `outcome`, even if a later step raises NoPlan."""
    scenario = _to_be_planned(outcome.scenario, spec, outcome.notes)
    if any(grasp.type == "cable" for grasp in scenario.grasps.values()):
        raise InputError('grasp.type = "cable": a plan does not allow for the swing of a load; give a [reference]')
    request = Request(scenario)
    model = build(request.carry_alone())
    if model.team.body is not None and not any(grasp.rows for grasp in model.team.grasps):
        raise InputError('every grasp.type is "free", so nothing can carry the object')
    request.check(model)

    if spec.grasps or spec.postures:
        budget = WorkBudget(spec.time_limit, progress)
        budget.begin("Choosing where to hold it")
        outcome.choice = choose_grasps(model, spec, budget)
        chosen = outcome.choice.changes | {"plan.grasps": None, "plan.postures": 0}
        request = request.after_choice(chosen, model.team)
        model = build(model.team.scenario.replace(chosen))

    budget = WorkBudget(spec.time_limit, progress)
    path = whole_path(model, request, spec, budget)
    outcome.notes += path.notes
    outcome.warnings += path.warnings
    scenario = request.scenario.replace(path.changes)
    if (request.picks_up or request.puts_down) and not scenario.plant.contact:
        scenario = scenario.replace({"plant.contact": True})
        outcome.notes.append("plant.contact is switched on, so that the object rests while no arm holds it")

    budget.begin("Timing")
    timings = time_parts(path, spec)
    if any(timing.assumed for own in timings.values() for timing in own):
        outcome.warnings.append(
            "where no limit bounds the acceleration, 1 m/s² and 2 rad/s² are assumed, and with them 1 m/s and 2 rad/s "
            "if there is no speed limit; give torque_limits and the bases' limits"
        )
    if unknown := _left_out(model):
        outcome.notes.append(f"the path and its timing leave out what only the simulation has: {', '.join(unknown)}")

    trial = _confirm(outcome, scenario, timings, request, budget)
    outcome.warnings += _doubts(trial) + _too_near(outcome, spec)
    outcome.warnings += _unlimited_bases(model.team, trial.timeline.motion)


def _to_be_planned(scenario: Scenario, spec: PlanSpec, notes: list[str]) -> Scenario:
    """Without its reference, if it has a goal. What is passed over is added to `notes`."""
    if scenario.controller.type == "open_loop":
        raise InputError('controller.type = "open_loop" follows no reference, so it cannot follow a plan')
    for i, obstacle in enumerate(scenario.obstacles or ()):
        if obstacle.moves:
            advice = 'plan without it, and follow the plan with controller.type = "mpc"'
            raise InputError(f"obstacles[{i}] ({obstacle.name}) moves, but coop plan takes only fixed ones; {advice}")
    if not scenario.goal:
        if spec.bounds:
            notes.append("plan.bounds are for the search for a [goal], and a written path is not held to them")
        return scenario
    if scenario.reference.type == "hold" and not _has_offset(scenario):
        return scenario
    if scenario.reference.type != "plan":
        notes.append("the plan goes to [goal], and takes the place of the scenario's [reference]")
    return scenario.replace({"reference": {}})


def _confirm(outcome: Plan, scenario: Scenario, timings: Timings, request: Request, budget: WorkBudget) -> PlanTrial:
    """Simulate the motion, and put it in `outcome` if it passes."""
    first, trial = try_out(scenario, timings, request, budget)
    outcome.result = trial.result
    names = {name: f"the {name}" if len(timings) > 1 else "it" for name in trial.slowing}
    if trial.fault:
        slower = [f"{names[name]} {factor:.3g} times as slow" for name, factor in trial.slowing.items()]
        even = f", even with {' and '.join(slower)}" if slower else ""
        raise NoPlan(f"when the motion is simulated under {scenario.controller.type}{even}, {trial.fault}")
    outcome.scenario = trial.scenario
    outcome.trajectory = trial.timeline.motion
    outcome.binding = trial.timeline.binding
    outcome.parts = trial.timeline.parts
    if scenario.metrics and scenario.metrics.start >= trial.scenario.duration:
        outcome.warnings.append(
            f"metrics.start = {scenario.metrics.start:g} comes after its run, which lasts "
            f"{trial.scenario.duration:g} s, so it is measured as a whole"
        )
    if first.fault:
        slowed = [f"{names[name]} is slowed by {factor - 1:.0%}" for name, factor in trial.slowing.items()]
        outcome.notes.append(f"{' and '.join(slowed)}, since in its first simulation {first.fault}")
    return trial


def _left_out(model: Model) -> list[str]:
    scenario = model.team.scenario
    plant = model.parameters.plant
    present = {
        "the bending of flexible links": model.team.mode_names,
        "the give of compliant grasps": any(grasp.type == "compliant" for grasp in scenario.grasps.values()),
        "the actuators' lag, servos and springs": any(
            robot.actuators or robot.base_mode != "torque" for robot in scenario.robots
        ),
        "base.odometry": any(robot.base.odometry for robot in scenario.robots),
        "[network]": scenario.network,
        "plant.pushes": plant.pushes,
        "plant.effects": plant.effects,
        "plant.noise": plant.noisy,
        "[start]": scenario.start and (scenario.start.moves_object or scenario.start.moves_joints),
        "the reference's offset": _has_offset(scenario),
    }
    return [name for name, given in present.items() if given]


def _doubts(trial: PlanTrial) -> list[str]:
    summary = trial.result.summary
    warnings = list(summary.warnings)
    warnings += [
        f"{check.sentence()}; on a grasp that cannot slip that is only reported, but its run is not feasible"
        for check in summary.checks
        if not check.ok and is_only_reported(check, trial.scenario)
    ]
    if summary.feasible_caveat:
        warnings.append(f"not all is checked: {summary.feasible_caveat}")
    if summary.verdict != "stable":
        warnings.append(f"the stability of its run is undecided, since {summary.reason}")
    if trial.miss > NEAR:
        warnings.append(f"its run ends {trial.miss:.3g} m or rad from the plan's end")
    return warnings


def _too_near(outcome: Plan, spec: PlanSpec) -> list[str]:
    """A warning, if the run keeps less than the clearance. What the start or the goal puts near has a note already."""
    distances = [] if outcome.scenario.goal or outcome.clearance is None else [outcome.clearance]
    if outcome.clearances and outcome.clearances.on_the_way:
        distances.append(outcome.clearances.on_the_way.distance)
    if min(distances, default=math.inf) >= spec.clearance - CLEARANCE_SLACK:
        return []
    gap = f"{min(distances):.3f} m of an obstacle"
    return [f"its run comes within {gap}, which is less than plan.clearance = {spec.clearance:g}"]


def _unlimited_bases(team: Team, trajectory: PlannedMotion) -> list[str]:
    """A warning, if a base that has no speed limit moves."""
    velocities = trajectory.joints[1]
    speeds = {}
    for robot, span in zip(team.robots, team.slices):
        limits = robot.base.limits
        if robot.mobile and min(limits.speed, limits.wheel_speed, robot.speed_limit[0]) == math.inf:
            speeds[robot.name] = np.linalg.norm(velocities[:, span][:, :2], axis=1).max()
    fastest = max(speeds.values(), default=0.0)
    if fastest <= STANDING:
        return []
    return [f"{', '.join(speeds)}: with no base.speed_limit, the plan drives at up to {fastest:.3g} m/s"]


def _has_offset(scenario: Scenario) -> bool:
    return any(scenario.reference.offset) or any(scenario.reference.offset_rpy)
