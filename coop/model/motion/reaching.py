"""The joint motion with which an arm reaches for its grasp pose, and backs away from it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from coop.control.interface import pose_error
from coop.errors import InputError
from coop.geometry.faces import Face, nearest_face
from coop.kernel.constants import INSTANT
from coop.model.assembly.assemble import writes_joints
from coop.model.contact.pads import pad_size
from coop.model.parts import ArmGrasp
from coop.model.team import Team
from coop.model.world.shapes import object_shape
from coop.robot.held import held_rows
from coop.robot.robot import RobotModel

USUAL_APPROACH = 0.1  # m

BASE_WEIGHT = 0.02  # how readily a base moves, beside a joint
STEPS = 12  # in which a tool is led off its grasp
EXTRA_STEPS = 4  # in which it then catches up
DAMPING = 1e-4  # of the least-squares steps
MARGIN = 1e-3  # m or rad


@dataclass(frozen=True, eq=False)
class Approach:
    """How an arm that takes hold late comes to its grasp."""

    grasp: int
    owned: np.ndarray  # the robot's coordinates that it moves
    points: np.ndarray  # of its Bézier curve: the start, twice the pose from which it closes in, and the grasp pose
    is_planned: bool = False  # then it follows the plan's joints from that start, and not the curve


def moving(robot: RobotModel, arm: int) -> np.ndarray:
    """Which coordinates move an arm's tool."""
    general_pose = robot.start + robot.general_poses(1)[0]
    return np.count_nonzero(robot.jacobian(general_pose, arm), axis=0) > 0


def own_joints(robot: RobotModel, arm: int) -> np.ndarray:
    """Those that move no other tool."""
    others = [other for other in range(len(robot.arms)) if other != arm]
    return moving(robot, arm) & free_joints(robot, others)


def free_joints(robot: RobotModel, holding: Iterable[int]) -> np.ndarray:
    """Those that move none of these arms' tools."""
    free = np.ones(robot.size, bool)
    for arm in holding:
        free &= ~moving(robot, arm)
    return free


def has_planned_approach(team: Team) -> bool:
    return team.motion is not None and team.motion.held is not None and team.motion.held[0] > 0


def has_planned_retreat(team: Team, grasp: ArmGrasp) -> bool:
    """Whether it lets go at the time at which a plan's retreat begins."""
    if team.motion is None or team.motion.held is None or grasp.spec.release_time is None:
        return False
    return abs(grasp.spec.release_time - team.motion.held[1]) < INSTANT


def _face(team: Team, point: np.ndarray) -> Face | None:
    """The nearest to a point, if the object is a box or a cylinder."""
    assert team.scenario.object is not None and team.body is not None
    shape = object_shape(team.scenario.object)
    if shape is None or shape.mesh:
        return None
    return nearest_face(shape, team.body.centre, point, team.start.rotation[2])


def outward(team: Team, grasp: ArmGrasp) -> np.ndarray:
    """In the object's axes: out of the grasp's face; or with none, away from the centre of mass, or up."""
    if face := _face(team, grasp.position):
        return -face.axes[:, 2]
    size = np.linalg.norm(grasp.position)
    return grasp.position / size if size > 1e-6 else team.start.rotation[2]


def depth_in_object(team: Team, grasp: ArmGrasp) -> float | None:
    """Of a grasp's point, negative outside; None unless the object is a box or a cylinder."""
    face = _face(team, grasp.position)
    return None if face is None else math.copysign(face.distance, face.depth)


def backed_off(robot: RobotModel, grasp: ArmGrasp, q: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The tool is moved by about `shift` without turning, as far as its own joints can within their ranges."""
    weights = own_joints(robot, grasp.arm).astype(float)
    weights[: robot.arm.start] *= BASE_WEIGHT
    if robot.wheeled:
        weights[2] = 0.0
    start = robot.tool_pose(q, grasp.arm)
    H = held_rows(grasp.spec, start.rotation)
    for k in range(1, STEPS + EXTRA_STEPS + 1):
        target = start.translation + min(k / STEPS, 1.0) * shift
        tool = robot.tool_pose(q, grasp.arm)
        miss = H @ pose_error(target, start.rotation, tool.translation, tool.rotation)
        J = H @ robot.jacobian(q, grasp.arm) @ robot.allowed(q)
        step = weights * (J.T @ np.linalg.solve(J * weights @ J.T + DAMPING * np.eye(len(J)), miss))
        q = np.where(weights > 0, np.clip(q + step, robot.lower + MARGIN, robot.upper - MARGIN), q)
    return q


def plan_reaches(team: Team) -> tuple[list[Approach], list[str]]:
    """One for each arm that takes hold late; and the warnings. An arm moves only the joints that no earlier one has."""
    approaches = []
    warnings: list[str] = []
    for i, robot in enumerate(team.robots):
        taken = np.zeros(robot.size, bool)
        for grasp in team.grasps_of(i):
            if grasp.holds_at(0):
                taken |= moving(robot, grasp.arm)
        late = [grasp for grasp in team.grasps_of(i) if grasp.spec.time]
        for grasp in sorted(late, key=lambda grasp: grasp.spec.time or 0):
            if team.flexures[i].size:
                raise InputError(f"{grasp.name}: grasp.time cannot be used on a robot with flexible links")
            owned = moving(robot, grasp.arm) & ~taken
            if has_planned_approach(team):
                points = np.tile(robot.start, (4, 1))
                approaches.append(Approach(team.grasps.index(grasp), owned, points, is_planned=True))
            else:
                approaches.append(_approach(team, grasp, owned, warnings))
            taken |= owned
    return approaches, warnings


def _approach(team: Team, grasp: ArmGrasp, owned: np.ndarray, warnings: list[str]) -> Approach:
    """A robot starts at its written joints and base pose. Where those only say how it holds, it starts backed off."""
    robot = team.robots[grasp.robot]
    holding = team.start.q[team.slices[grasp.robot]]
    direction = team.start.rotation @ outward(team, grasp)
    distance = grasp.spec.approach or USUAL_APPROACH
    near = backed_off(robot, grasp, holding, distance * direction)
    if _tool_travel(robot, grasp, holding, near) @ direction < distance / 2:
        raise InputError(f"{grasp.name}: it cannot stand {distance:g} m off its grasp; shorten grasp.approach")

    start = _written_start(robot, grasp, owned, near)
    if not _is_clear(team, grasp, start):
        if not np.allclose(start, holding, atol=MARGIN):
            warnings.append(f"{grasp.name}: as written it would start in the object, so it starts {distance:g} m off")
        start = near
    return Approach(team.grasps.index(grasp), owned, np.array([start, near, near, holding]))


def _tool_travel(robot: RobotModel, grasp: ArmGrasp, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return robot.tool_pose(after, grasp.arm).translation - robot.tool_pose(before, grasp.arm).translation


def _written_start(robot: RobotModel, grasp: ArmGrasp, owned: np.ndarray, near: np.ndarray) -> np.ndarray:
    """`near`, but for what the scenario gives. A holonomic base that it does not place keeps the tool over `near`'s."""
    written = np.full(robot.size, writes_joints(robot))
    written[: robot.arm.start] = robot.base_is_placed and not robot.wheeled
    start = near.copy()
    if grasp.spec.position is not None:
        start = np.where(written & owned, robot.start, near)
    if robot.mobile and not robot.wheeled and owned[0] and not written[0]:
        start[:2] += _tool_travel(robot, grasp, start, near)[:2]
    return start


def _is_clear(team: Team, grasp: ArmGrasp, q: np.ndarray) -> bool:
    """Whether a start leaves a pad outside the object, and any other tool something to reach for."""
    tool = team.robots[grasp.robot].tool_pose(q, grasp.arm)
    R_WO = team.start.rotation
    point = R_WO.T @ (tool.translation - team.start.position)
    nearest = _face(team, point)
    own = _face(team, grasp.position)
    if grasp.spec.type != "friction" or nearest is None or own is None:
        return bool(np.linalg.norm(point - grasp.position) > MARGIN)
    pad_normal = R_WO.T @ tool.rotation @ grasp.rotation.T @ own.axes[:, 2]
    pad_radius = math.hypot(*pad_size(grasp)) / 2
    tilt = np.linalg.norm(np.cross(pad_normal, nearest.axes[:, 2]))
    needed = pad_radius * tilt + max(-own.depth, 0) + MARGIN
    return bool(nearest.depth < 0 and nearest.distance > needed)
