"""What a team's parts are called in ROS. The node and bags use the same names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coop.errors import InputError
from coop.model.motion.reaching import moving
from coop.model.team import Team
from coop.robot.robot import RobotModel

WORLD = "world"
OBJECT = "object"
CLOCK = "/clock"
BASE_LINK = "base_footprint"
LONGEST_NAME = 100  # characters: a topic has room for two such names


@dataclass(frozen=True, eq=False)
class ArmNames:
    namespace: str  # of its topics
    tool_frame: str
    joints: list[str]
    coordinates: np.ndarray  # of those joints, among the team's
    grasp: int | None  # its number in the team, unless it holds nothing


@dataclass(frozen=True, eq=False)
class RobotNames:
    name: str  # legal in ROS
    model: RobotModel
    span: slice  # of its coordinates, among the team's
    arms: list[ArmNames]

    @property
    def namespace(self) -> str:
        return f"/{self.name}"

    @property
    def base_coordinates(self) -> np.ndarray:
        """Among the team's: x, y and yaw, or none."""
        return self.span.start + np.arange(self.model.arm.start)

    @property
    def base_link(self) -> str:
        """A link on the floor at the base's x, y and yaw, to which the root of the robot's file is fixed."""
        link = BASE_LINK
        while link in self.model.links:
            link += "_"
        return link

    def frame(self, link: str) -> str:
        return f"{self.name}/{link}"

    @property
    def odometry_frame(self) -> str:
        return self.frame("odom_" if "odom" in self.model.links else "odom")


def name_team(team: Team) -> tuple[list[RobotNames], list[str]]:
    """The names of each robot, and a warning for each name that had to change.

    Raises:
        InputError: Two robots, or two arms of one robot, would have one name.
    """
    warnings: list[str] = []
    names = _legal_names([robot.name for robot in team.robots], "robot", "", warnings)
    robots = []
    for number, name in enumerate(names):
        arms = _name_arms(team, number, name, warnings)
        robots.append(RobotNames(name, team.robots[number], team.slices[number], arms))
    return robots, warnings


def _legal_names(given: Sequence[str], kind: str, namespace: str, warnings: list[str]) -> list[str]:
    owners = {} if namespace else {OBJECT: "the object"}
    names = []
    for text in given:
        name = _legal_name(text, kind)
        if name in owners:
            raise InputError(f"{owners[name]} and {text!r} would both be {namespace}/{name} in ROS; rename one")
        if name != text:
            warnings.append(f"{text!r} is no ROS name, so its topics are under {namespace}/{name}")
        owners[name] = repr(text)
        names.append(name)
    return names


def _legal_name(text: str, kind: str) -> str:
    """ROS allows ASCII letters, digits and single underscores, and no digit first."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    if not name[:1].isalpha():
        name = f"{kind}_{name}"
    return name[:LONGEST_NAME].strip("_")


def _name_arms(team: Team, number: int, name: str, warnings: list[str]) -> list[ArmNames]:
    """In ros2_control a joint has one controller. So a joint that moves several arms belongs to the first."""
    robot = team.robots[number]
    namespaces = [f"/{name}"]
    if len(robot.arms) > 1:
        given = [arm.name.partition("/")[2] for arm in robot.arms]
        namespaces = [f"/{name}/{own}" for own in _legal_names(given, "arm", f"/{name}", warnings)]

    arms = []
    unclaimed = np.arange(robot.size) >= robot.arm.start
    for k, (arm, namespace) in enumerate(zip(robot.arms, namespaces)):
        is_last = k == len(robot.arms) - 1
        own = np.flatnonzero(unclaimed if is_last else unclaimed & moving(robot, k))
        unclaimed[own] = False
        can_hold = team.body is not None and arm.grasp.rows > 0
        arms.append(
            ArmNames(
                namespace=namespace,
                tool_frame=f"{name}/{arm.tool}",
                joints=[robot.names[i] for i in own],
                coordinates=team.slices[number].start + own,
                grasp=team.grasp_slices[number].start + k if can_hold else None,
            )
        )
    return arms
