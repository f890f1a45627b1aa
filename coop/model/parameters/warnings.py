"""Input that is valid, but probably not what was meant."""

import math
from typing import Any

import numpy as np
import pinocchio as pin

from coop.control.laws.open_loop import OpenLoop, read_inputs
from coop.geometry.shapes import placement
from coop.model.motion.formulas import formulas_record, sample
from coop.model.motion.reference import SAME_START, pose_table
from coop.model.parameters.friction import friction_warnings
from coop.model.parts import grasp_keys
from coop.model.team import Team

MILLISECONDS_LIKELY = 100  # a table that lasts so many seconds, and so many times the run, may be in milliseconds
DEGREES_LIKELY = 2 * math.tau  # rad: a larger turn between two waypoints may be in degrees
ON_REFERENCE = 1e-6  # m or rad


def likely_mistakes(team: Team) -> list[str]:
    return [
        *_of_pose_table(team),
        *_of_waypoints(team),
        *_of_formulas(team),
        *_of_late_times(team),
        *friction_warnings(team),
        *_of_unmet_goal(team),
    ]


def input_table_notes(team: Team, law: type, gains: dict[str, Any]) -> list[str]:
    """What was assumed or repaired in reading an open loop's table."""
    if not issubclass(law, OpenLoop) or not gains.get("file"):
        return []
    table = read_inputs(team, gains["file"], gains.get("interpolation", law.interpolation))
    return [f"controller.file: {note}" for note in table.notes]


def _of_pose_table(team: Team) -> list[str]:
    table = pose_table(team)
    if table is None:
        return []
    duration = team.scenario.duration
    end = table.times[-1]
    found = []
    if table.ignored:
        found.append(f"reference.file: these columns are not used: {', '.join(table.ignored)}")
    found += [f"reference.file: {note}" for note in table.notes]
    if end < duration and (speed := table.final_speed()):
        found.append(f"reference.file ends at {speed:.2g} m/s, so it brakes hard at its last row; let it end at rest")
    if end > MILLISECONDS_LIKELY * max(duration, 1):
        found.append(f"reference.file lasts {end:g} s; if its times are milliseconds, head them 't (ms)'")
    return found


def _of_waypoints(team: Team) -> list[str]:
    spec = team.scenario.reference
    if not (spec.times and spec.rpy):
        return []
    turns = np.diff(spec.rpy, axis=0, prepend=0)
    if np.abs(turns).max() > DEGREES_LIKELY:
        return ["reference.rpy turns more than twice round between two waypoints: its angles are in radians"]
    return []


def _of_formulas(team: Team) -> list[str]:
    spec = team.scenario.reference
    formulas: list[Any] = []
    if spec.position:
        formulas += spec.position
    if spec.rpy and not spec.times:
        formulas += spec.rpy
    if spec.formulas:
        formulas += spec.formulas.values()
    if not formulas or team.scenario.start:
        return []
    away = np.abs(sample(formulas_record(formulas), 0.0)[0]).max()
    if away > ON_REFERENCE:
        return [
            f"a formula of the reference is {away:.3g} from zero at t = 0, so the run starts with that error; "
            "an empty [start] table starts it on the reference"
        ]
    return []


def _of_late_times(team: Team) -> list[str]:
    scenario = team.scenario
    times = {}
    for key, grasp in zip(grasp_keys(scenario).values(), scenario.grasps.values(), strict=True):
        times[f"{key}.time"] = grasp.time
        times[f"{key}.release_time"] = grasp.release_time
    for i, push in enumerate(scenario.plant.pushes):
        times[f"plant.pushes[{i}].start"] = push.start
    found = []
    for key, t in times.items():
        if t is not None and t >= scenario.duration:
            found.append(f"{key} = {t:g} comes too late to act: the run lasts {scenario.duration:g} s")
    end = scenario.metrics.end if scenario.metrics else None
    if end is not None and end > scenario.duration:
        found.append(f"metrics.end = {end:g} lies beyond the run, so the window ends at {scenario.duration:g} s")
    return found


def _of_unmet_goal(team: Team) -> list[str]:
    goal = team.scenario.goal
    if goal is None or team.body is None:
        return []
    if team.motion is None:
        return ["a run does not go to [goal]: coop plan finds the motion, and writes a scenario that does"]
    poses = team.motion.pose
    assert poses is not None
    last = poses[0, -1]
    R = pin.Quaternion(last[3:].copy()).matrix()
    R_goal = team.start.rotation if goal.rpy is None else placement(rpy=goal.rpy)[:3, :3]
    position = last[:3] - R @ team.body.centre
    miss = max(np.abs(position - goal.position).max(), np.abs(R - R_goal).max())
    if miss > SAME_START:
        return ["reference.motion does not end at [goal]: run coop plan again"]
    return []
