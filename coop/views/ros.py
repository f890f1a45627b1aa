"""A run as commands for ros2_control: each arm's joint trajectory, each base's velocity, and the grips."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coop import folders
from coop.formats import files
from coop.formats.ros.commands import LEAD_IN, ArmCommands, BagCommands, BaseCommands, GripCommand, write_commands
from coop.model.team import Team
from coop.result import Result
from coop.ros.motion import BagMotion, bag_motion, base_twists, needed_points
from coop.ros.names import WORLD, RobotNames, name_team
from coop.ros.odometry_error import SCALE_ERROR, drift_force
from coop.views.common.motion import team_of

NO_DRIFT = 1e-5  # m
NO_FORCE = 0.05  # N
UNBOUNDED_FORCE = 1e6  # N


class BagAdvice(NamedTuple):
    """For whoever means to play a bag on robots."""

    warnings: list[str]
    note: str  # that a replay is open loop, and what an error of odometry would then do


def write_bag(result: Result, path: str | os.PathLike[str], unstamped: bool = False) -> BagAdvice:
    """Write the topics that docs/ros.md lists.

    Args:
        result: A run, from `coop.simulate` or `coop.load_result`.
        path: The bag, which is a folder.
        unstamped: Whether cmd_vel is a Twist, and not a TwistStamped.

    Returns:
        Its warnings, and a note.

    Raises:
        InputError: The motion is not finite, two robots would have one name in ROS, or the bag cannot be written.
    """
    team = team_of(result)
    robots, renamed = name_team(team)
    motion = bag_motion(result, team)
    force = drift_force(team, motion.t, motion.states[0])
    note = _open_loop_note(team, motion, force)
    commands = BagCommands(
        about=f"The commands begin in {LEAD_IN:g} s. Note that {note}.",
        t=motion.t,
        arms=_arm_commands(robots, motion),
        bases=_base_commands(robots, motion),
        grips=_grip_commands(robots, team, result, motion),
        unstamped=unstamped,
    )
    bag = Path(os.path.abspath(path))
    files.make_folder(folders.check_file(bag, is_folder=True).parent)
    with folders.single_file(bag, is_folder=True) as scratch:
        write_commands(scratch, commands)
    return BagAdvice([*_run_warnings(result, team, force), *motion.warnings, *renamed], note)


def _arm_commands(robots: list[RobotNames], motion: BagMotion) -> list[ArmCommands]:
    commands = []
    for arm in (arm for robot in robots for arm in robot.arms if arm.joints):
        states = motion.states[..., arm.coordinates]
        kept = needed_points(motion.t, states)
        commands.append(ArmCommands(arm.namespace, arm.joints, motion.t[kept], states[:, kept]))
    return commands


def _base_commands(robots: list[RobotNames], motion: BagMotion) -> list[BaseCommands]:
    commands = []
    for robot in robots:
        if robot.model.mobile:
            poses = motion.states[0][:, robot.base_coordinates]
            twists = base_twists(poses, robot.model.wheeled)
            commands.append(BaseCommands(robot.namespace, robot.frame(robot.base_link), twists, WORLD, poses))
    return commands


def _grip_commands(robots: list[RobotNames], team: Team, result: Result, motion: BagMotion) -> list[GripCommand]:
    """Those that the scenario has within the motion. A plan's motion goes on beyond a run that ended early."""
    end = max(result.t[-1], motion.run_times[-1])
    commands = []
    for arm in (arm for robot in robots for arm in robot.arms):
        if arm.grasp is None:
            continue
        spec = team.grasps[arm.grasp].spec
        for time, holding in ((spec.time or None, True), (spec.release_time, False)):
            if time is not None and time < end:
                commands.append(GripCommand(arm.namespace, motion.bag_time(time), holding))
    return commands


def _run_warnings(result: Result, team: Team, force: float) -> list[str]:
    summary = result.summary
    warnings = []
    if not (summary.feasible and summary.verdict == "stable"):
        warnings.append(f"about this run: {summary.sentence()}")
    if any(grasp.spec.type == "friction" for grasp in team.grasps):
        warnings.append("a bag holds motions and no forces: the robots' own control must squeeze with the pads")
    if team.internal_force_limit is not None and force > team.internal_force_limit:
        warnings.append(
            f"with {SCALE_ERROR * 100:g} % of odometry error a replay would pass object.internal_force_limit, "
            f"{team.internal_force_limit:g} N"
        )
    return warnings


def _open_loop_note(team: Team, motion: BagMotion, force: float) -> str:
    note = "a replay is open loop, and each robot must stand at the motion's start"
    q = motion.states[0]
    travels = [q[:, span][:, :2] - q[0, span][:2] for robot, span in zip(team.robots, team.slices) if robot.mobile]
    drift = SCALE_ERROR * max((np.linalg.norm(travel, axis=1).max() for travel in travels), default=0.0)
    if drift < NO_DRIFT:
        return note
    note += f". With {SCALE_ERROR * 100:g} % of odometry error a base strays by {1e3 * drift:.3g} mm"
    if force > UNBOUNDED_FORCE:
        note += ", and since no servo yields, the internal force grows until a motor saturates or something gives way"
    elif force > NO_FORCE:
        note += f", which adds about {float(f'{force:.2g}'):g} N of internal force on these servos"
    return note
