"""Assembly: a start that puts a robot's tools on their grasp frames, and what there is to say of it."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from coop.errors import InputError
from coop.geometry.shapes import Shape
from coop.model.assembly.inverse_kinematics import GraspTarget, InverseKinematics
from coop.model.assembly.start_search import StartSearch, base_move
from coop.model.assembly.surroundings import StartSurroundings
from coop.model.world.shapes import Obstacle, object_shape
from coop.robot.robot import RobotModel
from coop.scenario.world import ObjectSpec

ATTEMPTS = 40

NARROW_ATTEMPTS = 10  # over so many, the guesses spread from what was asked to the joints' whole ranges
MOST_SOLUTIONS = 8
SOLVED = 1e-6  # m or rad
UNMOVED = 1e-3  # m or rad
REGULAR = 0.08  # a solution whose smallest singular value is above this is taken at once
NOTABLE = 0.15  # m or rad: a base that is moved further from its `base.pose` is reported
DETOUR = 0.25  # m: a start is not sound if another has its base so much nearer to `base.pose`

MOST_NAMED = 4


@dataclass(frozen=True, eq=False)
class Assembled:
    q: np.ndarray
    warnings: tuple[str, ...] = ()


def needs_assembly(robot: RobotModel) -> bool:
    return bool(_placed_arms(robot))


def _placed_arms(robot: RobotModel) -> list[int]:
    """Those whose tools have a place to be. A cable reaches to a robot whose start is written, wherever that is."""
    is_written = writes_joints(robot) or robot.spec.base.pose is not None
    placed = []
    for k, arm in enumerate(robot.arms):
        stays = arm.grasp.type == "cable" and (is_written or arm.grasp.length is None)
        if arm.grasp.position is not None and not stays:
            placed.append(k)
    return placed


def writes_joints(robot: RobotModel) -> bool:
    """Whether the scenario gives the start of its arms."""
    return robot.spec.q is not None or robot.spec.joints is not None


def takes_hold_later(robot: RobotModel) -> bool:
    """With any of its arms."""
    return any(arm.grasp.time for arm in robot.arms)


def is_on_grasps(robot: RobotModel, q: np.ndarray, X_WO: pin.SE3) -> bool:
    """Whether these joints put its tools where the scenario says that they hold."""
    return not needs_assembly(robot) or grasp_problem(robot, X_WO).distance(q) < SOLVED


def assemble(
    robot: RobotModel,
    X_WO: pin.SE3,
    cargo: ObjectSpec,
    neighbours: Sequence[tuple[RobotModel, np.ndarray]],
    obstacles: Sequence[Obstacle],
) -> Assembled:
    """Its `q` and `base.pose` are what is asked for. `neighbours` are the robots whose starts are settled."""
    others = tuple((other, q.tobytes()) for other, q in neighbours)
    return _assemble(robot, tuple(X_WO.homogeneous.flat), object_shape(cargo), others, tuple(obstacles))


@functools.lru_cache(maxsize=256)
def _assemble(
    robot: RobotModel,
    object_pose: tuple[float, ...],
    shape: Shape | None,
    neighbours: tuple[tuple[RobotModel, bytes], ...],
    obstacles: tuple[Obstacle, ...],
) -> Assembled:
    """The first solution stands if it is the one that was written, or if the search finds none that is sounder."""
    X_WO = np.reshape(object_pose, (4, 4))
    problem = grasp_problem(robot, pin.SE3(X_WO))
    q = _first_solution(problem)
    solved = problem.distance(q) < SOLVED
    moved = max(*base_move(robot, q), *np.abs(q - robot.start)[robot.arm])
    if solved and writes_joints(robot) and moved < UNMOVED:
        return Assembled(q)

    cargo = (shape, X_WO) if shape else None
    settled = [(other, np.frombuffer(start)) for other, start in neighbours]
    search = StartSearch(problem, StartSurroundings(robot, cargo, settled, obstacles))
    flaws = search.flaws(q) if solved else math.inf
    if flaws == 0 and search.distance(q) <= DETOUR:
        return Assembled(q, _warnings(search, q, NOTABLE))

    found = search.best(q if solved else None)
    if found is None:
        raise _unreachable(problem, q)
    if (search.flaws(found), search.distance(found) + DETOUR) < (flaws, search.distance(q)):
        q = found
    return Assembled(q, _warnings(search, q, UNMOVED))


def grasp_problem(robot: RobotModel, X_WO: pin.SE3) -> InverseKinematics:
    """Of putting its tools where the scenario says that they hold."""
    targets = [GraspTarget.as_written(robot, k, X_WO) for k in _placed_arms(robot)]
    return InverseKinematics(robot, targets, X_WO.translation)


def _warnings(search: StartSearch, q: np.ndarray, notable: float) -> tuple[str, ...]:
    """A singularity is not among them, since the run reports it."""
    found = []
    shift, turn = base_move(search.robot, q)
    drives_there = not search.robot.wheeled and all(arm.grasp.time for arm in search.robot.arms if arm.grasp.rows)
    if max(shift, turn) > notable and not drives_there:
        pose = ", ".join(f"{round(x, 3) + 0:g}" for x in q[:3])  # adding 0 turns −0 into 0
        found.append(
            f"to take hold, its base was moved {shift:.3f} m and turned {turn:.3f} rad from base.pose, to [{pose}]"
        )
    flaws = [f"{name} is on its limit" for name in search.on_limits(q)]
    flaws += search.surroundings.collisions(q)
    if flaws:
        found.append(f"at the best start that was found, {', and '.join(flaws)}; move its grasp or the object")
    if unread := search.surroundings.collision_model.unread:
        names = ", ".join(unread[:MOST_NAMED])
        found.append(f"its start is not checked for collisions of {names}, which cannot be read")
    return tuple(found)


def _first_solution(problem: InverseKinematics) -> np.ndarray:
    """The first that is regular, from guesses that begin at what was asked. If there is none, the nearest miss."""
    robot = problem.robot
    random = np.random.default_rng(0)
    movable = problem.movable()
    solutions = []
    misses = []
    for attempt in range(ATTEMPTS):
        spread = min(attempt / NARROW_ATTEMPTS, 1.0)
        guess = robot.start.copy()
        guess[movable] += spread * problem.random_offset(random)[movable]
        if robot.mobile and (not robot.base_is_placed or attempt >= ATTEMPTS / 2):
            guess = problem.with_base_placed(guess)
        q = problem.solve(guess)
        if problem.distance(q) < SOLVED:
            solutions.append(q)
            if robot.conditioning(q) > REGULAR or len(solutions) == MOST_SOLUTIONS:
                break
        else:
            misses.append(q)
    if solutions:
        return max(solutions, key=robot.conditioning)
    return min(misses, key=problem.distance)


def _unreachable(problem: InverseKinematics, nearest: np.ndarray) -> InputError:
    worst = max(problem.targets, key=lambda target: float(np.linalg.norm(target.miss(nearest))))
    miss = worst.miss(nearest)
    key = f"arms[{worst.arm}].grasp" if problem.robot.spec.arms else "grasp"
    position = problem.robot.arms[worst.arm].grasp.position
    message = f"{key}.position = {position} is unreachable within the joint limits"
    if len(problem.targets) > 1:
        message += ", together with the other arms"
    message += f": the tool misses it by {np.linalg.norm(miss[:3]):.3g} m"
    if worst.rows == 6:
        message += f" and {np.linalg.norm(miss[3:]):.3g} rad"
    return InputError(message)
