"""The Team: a scenario's robots, object and grasps, in their start state."""

import copy
import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pinocchio as pin

from coop.errors import InputError, choices, located
from coop.geometry.shapes import placement
from coop.model.assembly.assemble import assemble, is_on_grasps, needs_assembly, takes_hold_later
from coop.model.cables import cable_warnings, grasp_point, tied
from coop.model.copied import copied_property
from coop.model.coupling import Coupling
from coop.model.dynamics import Dynamics
from coop.model.layout import consecutive
from coop.model.parts import ArmGrasp, RigidBody, State
from coop.model.world.beliefs import believed_body, believed_grasps, believed_robots
from coop.model.world.object_mass import object_centre, object_inertia, object_warnings
from coop.model.world.shapes import read_obstacles
from coop.reference.planned_motion import PlannedMotion, read_trajectory
from coop.robot.beams.flexure import Flexure, flexure_of
from coop.robot.description import Joint, RobotLink
from coop.robot.held import held_rows
from coop.robot.inertias import pinocchio_inertia
from coop.robot.limits import MimicJoint
from coop.robot.loading import load_robot
from coop.robot.robot import RobotModel
from coop.scenario.scenario import Scenario
from coop.scenario.world import ObjectSpec

EXACT = 1e-9  # m or rad
ABOVE_FLOOR = 0.1  # m: a point so high is clear of a room's own floor


class Team:
    """The mechanics of a scenario: its robots, its object, and the grasps that join them, one for each arm.

    Args:
        scenario: A Scenario, as `load_scenario` gives it.

    Attributes:
        robots: The robots, in the scenario's order.
        bodies: A list that holds the object, or is empty.
        grasps: The l grasps; none if there is no object.
        start: The State at t = 0, at rest, with every arm on its grasp, even one that takes hold later.
        motion: The planned motion that the scenario's reference names, or None.
        joint_names: The names of the n coordinates. `slices[i]` picks out robot i's.
        grasp_names: The names of the l arms. `grasp_slices[i]` picks out robot i's.
        mode_names: The names of the modes of any flexible links. `mode_slices[i]` picks out robot i's.
        beam_names: The names of those links.
        lower: The least value of each coordinate, n, in m or rad. Like the other limits, it allows for mimic joints'
            own, and is infinite where there is none.
        upper: The largest, n.
        speed_limit: n, in m/s or rad/s.
        acceleration_limit: n, in m/s² or rad/s².
        torque_limit: n, in N or N·m.
        torque_range: The least and the most torque, 2 × n.

    Raises:
        InputError: A file cannot be read, or a robot cannot reach its grasp.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.resources = scenario.origin.resources
        with located(scenario.origin.name):
            self.robots = [_build_robot(scenario, i) for i in range(len(scenario.robots))]
            self.slices = consecutive([robot.size for robot in self.robots])
            self.grasp_slices = consecutive([len(robot.arms) for robot in self.robots])
            self.joint_names = [f"{robot.name}/{name}" for robot in self.robots for name in robot.names]
            self.bodies = _bodies(scenario)
            self.motion = _read_motion(scenario)
            self.obstacles, self._obstacle_warnings = read_obstacles(scenario, self._occupants)
            _check_allowed_overlaps(scenario, self.robots)
            self._start_warnings: dict[str, tuple[str, ...]] = {}
            self.start = self._start()
            self.grasps = self._grasps(self.start.q)
            self.flexures = [self._flexure(i) for i in range(len(self.robots))]
        self.mode_slices = consecutive([flexure.size for flexure in self.flexures])
        self.mode_names = [f"{flexure.robot.name}/{name}" for flexure in self.flexures for name in flexure.names]
        self.beam_names = [f"{flexure.robot.name}/{span.link}" for flexure in self.flexures for span in flexure.spans]
        self.grasp_names = [arm.name for robot in self.robots for arm in robot.arms]

    @copied_property
    def lower(self) -> np.ndarray:
        return np.concatenate([robot.lower for robot in self.robots])

    @copied_property
    def upper(self) -> np.ndarray:
        return np.concatenate([robot.upper for robot in self.robots])

    @copied_property
    def speed_limit(self) -> np.ndarray:
        return np.concatenate([robot.speed_limit for robot in self.robots])

    @copied_property
    def acceleration_limit(self) -> np.ndarray:
        return np.concatenate([robot.acceleration_limit for robot in self.robots])

    @copied_property
    def torque_limit(self) -> np.ndarray:
        return np.concatenate([robot.torque_limit for robot in self.robots])

    @copied_property
    def torque_range(self) -> np.ndarray:
        return np.hstack([robot.torque_range for robot in self.robots])

    @property
    def sliding(self) -> np.ndarray:
        """For each of the n coordinates, whether it is in metres and not in radians."""
        return np.concatenate([robot.sliding for robot in self.robots])

    @property
    def followers(self) -> list[MimicJoint]:
        """The mimic joints, each with its leader's place among the team's coordinates."""
        return [
            dataclasses.replace(follower, coordinate=span.start + follower.coordinate)
            for robot, span in zip(self.robots, self.slices)
            for follower in robot.followers
        ]

    @functools.cached_property
    def moving_joints(self) -> list[tuple[str, Joint]]:
        """The name and the joint of each coordinate, and then of each of the `followers`."""
        coordinates = [joint for robot in self.robots for joint in robot.coordinates]
        joints = list(zip(self.joint_names, coordinates))
        for robot in self.robots:
            joints += [(f"{robot.name}/{follower.joint.name}", follower.joint) for follower in robot.followers]
        return joints

    @property
    def unsimulated_friction(self) -> np.ndarray:
        """For each coordinate, the dry friction that the plant lacks, but that torque checks and plans allow for."""
        if self.scenario.plant.joint_friction is not None:
            return np.zeros(len(self.joint_names))
        return np.concatenate([robot.drives("file_friction") for robot in self.robots])

    @property
    def has_contact(self) -> bool:
        """Whether the object can rest on the floor and the obstacles."""
        return self.scenario.plant.contact

    @property
    def body(self) -> RigidBody | None:
        """The object, if there is one."""
        return self.bodies[0] if self.bodies else None

    @property
    def internal_force_limit(self) -> float | None:
        """The largest internal force that the object bears, in N, if the scenario gives one."""
        return self.scenario.object.internal_force_limit if self.scenario.object else None

    @property
    def warnings(self) -> list[str]:
        """About the robots' files, their starts, the object and the obstacles."""
        own = {}
        for robot in self.robots:
            own[robot.name] = [*robot.warnings, *robot.base.notes, *self._start_warnings.get(robot.name, ())]
        found = warnings_by_robot(own)
        if self.scenario.object is not None:
            found += object_warnings(self.scenario.object)
        found += cable_warnings(self.grasps)
        return found + self._obstacle_warnings

    def grasps_of(self, robot: int) -> list[ArmGrasp]:
        """Those of the robot with this index."""
        return self.grasps[self.grasp_slices[robot]]

    def dynamics(self, robot: int = 0) -> Dynamics:
        """The compiled dynamics of one robot, its flexible links included.

        Args:
            robot: Its index in `robots`.

        Returns:
            Its Dynamics.
        """
        return Dynamics.of(self.robots[robot], self.flexures[robot])

    def coupling(self, state: State | None = None, holding: Sequence[bool] | None = None) -> Coupling:
        """The matrices of the rigid model.

        Args:
            state: Where they are taken. By default, at the start.
            holding: A boolean for each of the l grasps. By default, all hold.

        Returns:
            A Coupling, which computes each matrix when it is first read.

        Raises:
            InputError: The state's `q` or `v` does not have n numbers.
        """
        return Coupling(self.robots, self.body, self.grasps, state or self.start, holding)

    def reweighed(self, scenario: Scenario) -> "Team":
        """For a scenario with the same robots and grasps, whose object may differ in inertia. Nothing is rebuilt."""
        team = copy.copy(self)
        team.scenario = scenario
        team.bodies = _bodies(scenario)
        return team

    def holding_with(self, q: np.ndarray) -> "Team":
        """The same team, with other joints (n) that hold the object at its start. Its beams keep their modes."""
        team = copy.copy(self)
        team.start = dataclasses.replace(self.start, q=q)
        team.grasps = self._grasps(q)
        return team

    def believed(self) -> "Team":
        """The team as the controller believes it to be. What it believes rightly is shared with this team."""
        beliefs = self.scenario.controller.model
        team = copy.copy(self)
        with located(self.scenario.origin.name):
            team.robots = believed_robots(self.robots, beliefs)
            team.bodies = [believed_body(body, beliefs) for body in self.bodies]
            team.grasps = believed_grasps(self.grasps, beliefs)
        return team

    # Building

    def _occupants(self) -> np.ndarray:
        """P × 3: the places that the scenario gives the object, and the bases and tools of its robots."""
        object_position = self.scenario.object.position if self.scenario.object else None
        points: list[Any] = []
        if object_position is not None:
            points.append(object_position)
        for robot in self.robots:
            if needs_assembly(robot) and object_position is not None:
                continue  # its start is still to be found, near the object
            X_WB = placement((*robot.start[:2], 0.0)) if robot.mobile else robot.base_frame[1]
            points.append(X_WB[:3, 3])
            points += [robot.tool_pose(robot.start, k).translation for k in range(len(robot.arms))]
        return np.maximum(points, [-math.inf, -math.inf, ABOVE_FLOOR])

    def _start(self) -> State:
        spec = self.scenario.object
        if spec is None:
            q = np.concatenate([robot.start for robot in self.robots])
            return State(q, np.zeros(len(q)))
        position = self._between_tools() if spec.position is None else spec.position
        X_WO = pin.SE3(placement(position, spec.rpy))
        X_WC = X_WO * pin.SE3(placement(self.bodies[0].centre))
        q = self._assembled(spec, X_WO)
        return State(q, np.zeros(len(q)), X_WC.translation.copy(), X_WC.rotation.copy())

    def _between_tools(self) -> np.ndarray:
        """The mean position of the tools that hold, or of all if none does. A cable's counts as its length lower."""
        tools = []
        holding = []
        for robot in self.robots:
            for k, arm in enumerate(robot.arms):
                tools.append(grasp_point(arm.grasp, robot.tool_pose(robot.start, k).translation))
                if arm.grasp.rows:
                    holding.append(tools[-1])
        return np.mean(holding if holding else tools, axis=0)

    def _assembled(self, spec: ObjectSpec, X_WO: pin.SE3) -> np.ndarray:
        """The team's q. The robots are assembled in turn, each clear of those whose starts are settled."""
        starts = {i: robot.start for i, robot in enumerate(self.robots) if not needs_assembly(robot)}
        starts |= self._planned_starts(X_WO)
        for i, robot in enumerate(self.robots):
            if i in starts:
                continue
            neighbours = [(self.robots[k], q) for k, q in starts.items()]
            with located(f"robots[{i}] ({robot.name})"):
                found = assemble(robot, X_WO, spec, neighbours, self.obstacles)
            starts[i] = found.q
            self._start_warnings[robot.name] = found.warnings
        return np.concatenate([starts[i] for i in range(len(self.robots))])

    def _planned_starts(self, X_WO: pin.SE3) -> dict[int, np.ndarray]:
        """How a plan has each robot hold the object, if the scenario writes the very start from which it sets out."""
        motion = self.motion
        if motion is None or motion.joint_names != self.joint_names:
            return {}
        starts = {}
        for i, (robot, span) in enumerate(zip(self.robots, self.slices)):
            holding = motion.holding_joints[span]
            first = motion.joints[0, 0, span] if takes_hold_later(robot) else holding
            if np.abs(first - robot.start).max() < EXACT and is_on_grasps(robot, holding, X_WO):
                starts[i] = holding
        return starts

    def _grasps(self, q: np.ndarray) -> list[ArmGrasp]:
        """Each but a cable is where these joints put its tool."""
        if self.body is None:
            return []
        X_WC = pin.SE3(self.start.rotation, self.start.position)
        grasps = []
        for i, robot in enumerate(self.robots):
            for k, arm in enumerate(robot.arms):
                X_CG = X_WC.actInv(robot.tool_pose(q[self.slices[i]], k))
                grasp = ArmGrasp(arm.name, i, k, 0, arm.grasp, X_CG.translation.copy(), X_CG.rotation.copy())
                grasps.append(tied(grasp, X_WC, self.body.centre) if grasp.is_cable else grasp)
        return grasps

    def _flexure(self, i: int) -> Flexure:
        """A beam's modes are shaped for the whole object, or through a ball joint for its mass."""
        robot = self.robots[i]
        carried = np.zeros((len(robot.arms), 6, 6))  # the spatial inertia on each tool
        if not any(link.beam for link in robot.links.values()):
            return flexure_of(robot, robot.start, carried, math.inf)
        for grasp in self.grasps_of(i):
            body = self.bodies[grasp.body]
            inertia = pinocchio_inertia(RobotLink("object", body.mass, np.zeros(3), body.inertia))
            at_tool = inertia.se3ActionInverse(pin.SE3(grasp.rotation, grasp.position)).matrix()
            H = held_rows(grasp.spec, np.eye(3))
            carried[grasp.arm] = H.T @ H @ at_tool @ H.T @ H
        with located(f"robots[{i}] ({robot.name})"):
            return flexure_of(robot, self.start.q[self.slices[i]], carried, self.scenario.plant.stiffness_scale)


def warnings_by_robot(warnings: Mapping[str, Iterable[str]]) -> list[str]:
    """From each robot's warnings. Each is given once, after the names of all the robots that have it."""
    robots: dict[str, list[str]] = {}
    for name, own in warnings.items():
        for warning in own:
            robots.setdefault(warning, []).append(name)
    return [f"{', '.join(names)}: {warning}" for warning, names in robots.items()]


def _read_motion(scenario: Scenario) -> PlannedMotion | None:
    file = scenario.reference.motion
    if file is None:
        return None
    with located("reference.motion"):
        return scenario.origin.resources.get(file, lambda: read_trajectory(Path(file)), "motion")


def _bodies(scenario: Scenario) -> list[RigidBody]:
    spec = scenario.object
    if spec is None:
        return []
    return [RigidBody(spec.mass, object_inertia(spec), np.zeros(3), object_centre(spec))]


def _build_robot(scenario: Scenario, index: int) -> RobotModel:
    spec = scenario.robots[index]
    with located(f"robots[{index}] ({spec.name})"):
        robot = load_robot(spec, scenario.origin.resources)
    return robot.damped(0.0) if scenario.plant.joint_friction is False else robot


def _check_allowed_overlaps(scenario: Scenario, robots: list[RobotModel]) -> None:
    for i, (robot, spec) in enumerate(zip(robots, scenario.robots)):
        links = [*robot.links, "base"]
        for pair in spec.allowed_overlaps or ():
            for link in pair:
                if link not in links:
                    raise InputError(f"robots[{i}].allowed_overlaps: no link {link!r}; {choices(link, links)}")
