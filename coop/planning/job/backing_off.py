"""The straight move of tools away from their grasps. It is the retreat, and backwards the end of the approach."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
import pinocchio as pin

from coop.geometry.solids import TOUCH
from coop.model.assembly.inverse_kinematics import GraspTarget, InverseKinematics
from coop.model.contact.collision_scene import CollisionScene
from coop.model.motion.reaching import USUAL_APPROACH, depth_in_object, free_joints, moving, outward
from coop.model.parts import ArmGrasp
from coop.model.team import Team
from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import rolled
from coop.planning.paths.grasp_solver import BASE_WEIGHT, readiness, usable_range
from coop.planning.paths.path import Configuration, PathPiece
from coop.planning.search.validity import ValidityChecker
from coop.robot.collision_parts import collision_model_of
from coop.robot.held import held_rows

SHORTER = (1.0, 0.5, 0.25)  # of USUAL_APPROACH, if the scenario gives no distance
CLEARANCES = (1.0, 0.1)  # shares of the full clearance, tried in turn
SHORTEST_TOOL = 0.02  # m from a joint to the tool, for that line to say which way the tool points
SAMPLES = np.linspace(0, 1, 5)

Distances = dict[int, float | None]  # by the number of each arm that moves off; None for the usual one
Joints = Callable[[float], np.ndarray]  # of one robot, from 0 on its grasps to 1


def movable_joints(team: Team, number: int, arms: list[int]) -> np.ndarray:
    """Which of a robot's coordinates may move, if of the team's arms just these do not hold."""
    robot = team.robots[number]
    own = [(team.grasps.index(grasp), grasp) for grasp in team.grasps_of(number)]
    holding = [grasp.arm for k, grasp in own if grasp.rows and k not in arms]
    serving = np.any([moving(robot, grasp.arm) for k, grasp in own if k in arms], axis=0)
    return serving & free_joints(robot, holding)


def with_open_hands(checker: ValidityChecker, arms: list[int]) -> ValidityChecker:
    """For robots that bear nothing and move round a still object, which the grippers of these arms must not meet."""
    scene = CollisionScene(checker.team, open_handed=[checker.team.grasps[k] for k in arms])
    robots = np.array([piece.kind == "robot" for piece in scene.pieces])
    demands = checker.demands._replace(bounds=None)
    return ValidityChecker(checker.dynamics.empty_handed(), scene, demands, checker.budget, robots)


def backing_off(checker: ValidityChecker, held: Configuration, distances: Distances, key: str) -> list[PathPiece]:
    """Of all those arms at once; none if no arm moves. `key` is that of the distances. Raises Blocked.

    `checker` is from `with_open_hands`.
    """
    team = checker.team
    checker = checker.only(checker.gaps(held) > -TOUCH)  # a gripper that is drawn closed overlaps what it holds
    confined = [checker.confined(held, share * checker.demands.clearance) for share in CLEARANCES]
    moves = {}
    for number in dict.fromkeys(team.grasps[k].robot for k, distance in distances.items() if distance != 0):
        moves[number] = _own_move(confined, held, number, distances, key)
    if not moves:
        return []
    piece = _piece(team, held, moves)
    if len(moves) > 1:
        confined[-1].motion(piece)
    return [piece]


def _piece(team: Team, held: Configuration, moves: dict[int, Joints]) -> PathPiece:
    def at(u: float) -> Configuration:
        q = held.q.copy()
        for number, joints in moves.items():
            q[team.slices[number]] = joints(u)
        return held._replace(q=q)

    return PathPiece(at, SAMPLES)


def _own_move(
    checkers: list[ValidityChecker], held: Configuration, number: int, distances: Distances, key: str
) -> Joints:
    team = checkers[0].team
    own = {team.grasps[k]: distance for k, distance in distances.items() if team.grasps[k].robot == number}
    free = movable_joints(team, number, list(distances))
    refusals = []
    for share in SHORTER if None in own.values() else (1.0,):
        lengths = {grasp: share * USUAL_APPROACH if asked is None else asked for grasp, asked in own.items()}
        for ways in zip(*(_ways_off(team, grasp, held) for grasp in own)):
            shifts = {grasp: lengths[grasp] * way for grasp, way in zip(own, ways)}
            for checker, joints in itertools.product(checkers, _ways_to_move(team, held, number, shifts, free)):
                try:
                    checker.motion(_piece(team, held, {number: joints}))
                except Blocked as why:
                    refusals.append(why)
                else:
                    return joints
    name = team.robots[number].name
    length = max(lengths.values())
    raise Blocked(f"{name} cannot stand {length:g} m off its grasp (grasp.{key}): {refusals[0]}", [number])


def _ways_off(team: Team, grasp: ArmGrasp, held: Configuration) -> list[np.ndarray]:
    """The directions to try: out of the object's face if the tool lies on it, and back along the tool."""
    out_of_face = held.rotation @ outward(team, grasp)
    robot = team.robots[grasp.robot]
    q = held.q[team.slices[grasp.robot]]
    tool = robot.tool_pose(q, grasp.arm).translation
    joints = collision_model_of(robot).joint_poses(q)[:, :3, 3]
    chain = robot.model.supports[robot.frames[robot.arms[grasp.arm].tool][0]].tolist()
    backwards = (joints[joint] - tool for joint in reversed(chain) if joint > robot.base_frame[0])
    back = next((way / math.hypot(*way) for way in backwards if math.hypot(*way) > SHORTEST_TOOL), out_of_face)
    depth = depth_in_object(team, grasp)
    if grasp.spec.type == "friction":
        return [out_of_face, out_of_face]
    if depth is None or depth > TOUCH:
        return [back, out_of_face]
    return [out_of_face, back if back @ out_of_face > 0 else out_of_face]


def _ways_to_move(
    team: Team, held: Configuration, number: int, shifts: dict[ArmGrasp, np.ndarray], free: np.ndarray
) -> Iterator[Joints]:
    """By the arms alone; with the base driving along; and with a holonomic base that helps as it can."""
    robot = team.robots[number]
    q = held.q[team.slices[number]]
    poses = {grasp: robot.tool_pose(q, grasp.arm) for grasp in shifts}
    lower, upper = usable_range(robot, [q])

    def move(base_step: complex, base_weight: float) -> Joints:
        weights = free * readiness(robot)
        weights[: robot.arm.start] *= base_weight

        def joints(u: float) -> np.ndarray:
            targets = []
            for grasp, pose in poses.items():
                target = pin.SE3(pose.rotation, pose.translation + u * shifts[grasp])
                targets.append(GraspTarget(robot, grasp.arm, target, held_rows(grasp.spec, pose.rotation)))
            guess = q.copy()
            if base_step:
                guess[:2] += (u * base_step.real, u * base_step.imag)
            found = InverseKinematics(robot, targets, held.position).project(guess, weights, lower, upper)
            if found is None:
                raise Blocked("it cannot reach so far", [number])
            return found

        return joints

    yield move(0j, 0.0)
    if not (robot.mobile and free[0]):
        return
    step = complex(*np.mean(list(shifts.values()), axis=0)[:2])
    if robot.wheeled:
        step = rolled(step, q[2])
    if not math.isclose(abs(step), 0, abs_tol=1e-6):
        yield move(step, 0.0)
    if not robot.wheeled:
        yield move(0j, BASE_WEIGHT)
