"""One robot's hold on the object: its joints as a function of the object's pose and of where its base stands."""

import math
from collections.abc import Hashable

import numpy as np
import pinocchio as pin

from coop.model.team import Team
from coop.planning.failure import Blocked
from coop.robot.held import held_rows, hinge_axis
from coop.robot.robot import RobotModel

LIMIT_ROOM = 0.01  # of a joint's range, or of 2 rad, is kept free at each end
WEAK = 0.02  # an arm that starts with a smaller singular value needs its base's help
BASE_WEIGHT = 0.5  # how readily a base that helps moves, beside a joint
ABOVE_DAMPING = 1.1  # a wary solver keeps its singular values so many times above controller.damping_threshold,
BELOW_START = 0.7  # or above this share of the start's least, if that is less
MOST_KNOWN = 2000  # holds whose joints are remembered

# Newton's method
LONGEST_STEP = 0.7  # rad or m
CLOSED = 1e-20  # the square of a grasp's gap
PROGRESS = 0.8  # a step makes progress if it leaves less than this share of the least square so far
MOST_STALLS = 4  # steps in a row without progress
DAMPING = 0.01  # Levenberg-Marquardt's, as a multiple of the square of the gap
LEAST_DAMPING = 1e-13
MOST_ACTIVE_SETS = 6  # that are tried for one step

Range = tuple[np.ndarray, np.ndarray]  # the least and the most of each coordinate
Targets = list[tuple[np.ndarray, np.ndarray]]  # each grasp frame's position, and the inverse of its rotation


def usable_range(robot: RobotModel, given: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most of each coordinate in a plan: a little within its range, unless it is `given` beyond."""
    room = LIMIT_ROOM * np.minimum(robot.upper - robot.lower, 2.0)
    return np.min([robot.lower + room, *given], axis=0), np.max([robot.upper - room, *given], axis=0)


def readiness(robot: RobotModel) -> np.ndarray:
    """The weight of each coordinate in Newton's method. One with a short range moves less readily."""
    return np.minimum((robot.upper - robot.lower) / 2, 1.0)


class GraspSolver:
    """Newton's method always sets out from the start posture, so the joints do not depend on the way there.

    A holonomic base gives way if its arms cannot hold the object alone, or with `yielding`. `self_motions` has a
    column for each way in which the arms can move while the base and the object stand still. While it is `wary`, it
    keeps a little way from the ends of the joints' ranges and from singularities.
    """

    def __init__(self, team: Team, index: int, yielding: bool = False) -> None:
        robot = team.robots[index]
        self.robot = robot
        self.start = team.start.q[team.slices[index]]
        self.grasps = [grasp for grasp in team.grasps[team.grasp_slices[index]] if grasp.rows]
        self.wary = True
        self.self_motions = np.zeros((robot.size, 0))

        self._index = index
        self._known: dict[Hashable, np.ndarray] = {}
        self._lower, self._upper = usable_range(robot, [self.start])
        self._weights = readiness(robot)
        self._weights[: robot.arm.start] = 0.0
        self._swivel = np.zeros(robot.size)
        self._swivels_exactly = False
        self._rank = 0
        self._least_singular_value = 0.0  # of the whole robot's Jacobian, which its law inverts
        self._least_of_arms = 0.0  # of the columns that this solver moves
        if not self.grasps:
            return

        J = self._jacobian(self.start)
        self._weights *= np.abs(J).max(axis=0) > 1e-9
        _, values, Vt = np.linalg.svd(J[:, self._weights > 0])
        self.self_motions = np.eye(robot.size)[:, self._weights > 0] @ Vt[len(J) :].T
        if robot.mobile and not robot.wheeled and (yielding or len(values) < len(J) or values[-1] < WEAK):
            self._weights[:3] = BASE_WEIGHT

        values = np.linalg.svd(J[:, self._weights > 0], compute_uv=False)
        self._rank = int(np.count_nonzero(values > 1e-6))
        if self._rank:
            undamped = ABOVE_DAMPING * team.scenario.controller.damping_threshold
            self._least_singular_value = min(undamped, BELOW_START * robot.conditioning(self.start))
            self._least_of_arms = min(WEAK, BELOW_START * values[self._rank - 1])
        if robot.mobile:
            self._swivel, self._swivels_exactly = _swivel(
                [robot.jacobian(self.start, grasp.arm) for grasp in self.grasps]
            )

    def joints(
        self,
        position: np.ndarray,
        R: np.ndarray,
        base: np.ndarray,
        turn: float,
        lean: np.ndarray,
        hold: Hashable = None,
    ) -> np.ndarray:
        """`turn` is how far the base has turned on the spot, and `lean` how far to go along each self-motion.

        Calls that name the same `hold` must place the object alike as seen from the base, but for that turn. Newton's
        method then sets out from the earlier answer, and has nothing to do. None is no name.
        """
        if not self._swivels_exactly:
            hold = hold and (hold, turn)
        known = self._known.get(hold)
        q = (self.start + self.self_motions @ lean if known is None else known) + self._swivel * turn
        q[: len(base)] = base
        targets = [(position + R @ grasp.position, (R @ grasp.rotation).T) for grasp in self.grasps]
        if targets:
            solved = self._solve(q, targets)
            if solved is None:
                raise Blocked(f"{self.robot.name} cannot reach its grasp", [self._index])
            q = solved
        outside = (q < self._lower - 1e-9) | (q > self._upper + 1e-9)
        if outside.any():
            return self._within_range(q, targets, int(outside.argmax()))
        if hold and not self._weights[: len(base)].any():
            self._remember(hold, q - self._swivel * turn)
        return q

    def _within_range(self, q: np.ndarray, targets: Targets, culprit: int) -> np.ndarray:
        """For joints that hold the object, but of which some pass their limits. Spare joints make up for those."""
        ranges = [(self._lower, self._upper)]
        if not self.wary:
            ranges.append((np.minimum(self._lower, self.robot.lower), np.maximum(self._upper, self.robot.upper)))
        for lower, upper in ranges:
            if (lower <= q).all() and (q <= upper).all():
                return q
            if (
                self.self_motions.size
                and (found := self._solve(q.clip(lower, upper), targets, (lower, upper))) is not None
            ):
                return found
        raise Blocked(f"{self.robot.name}/{self.robot.names[culprit]} is at the end of its range", [self._index])

    def _remember(self, hold: Hashable, q: np.ndarray) -> None:
        if len(self._known) == MOST_KNOWN:
            self._known.clear()
        self._known[hold] = q

    def _jacobian(self, q: np.ndarray) -> np.ndarray:
        blocks = []
        for grasp in self.grasps:
            J = self.robot.jacobian(q, grasp.arm)
            if grasp.spec.type == "hinge":
                J = held_rows(grasp.spec, self.robot.tool_pose(q, grasp.arm).rotation) @ J
            blocks.append(J[: grasp.rows])
        return np.concatenate(blocks)

    def _miss(self, q: np.ndarray, targets: Targets) -> np.ndarray:
        misses = []
        for grasp, (position, inverse) in zip(self.grasps, targets):
            tool = self.robot.tool_pose(q, grasp.arm)
            misses.append(tool.translation - position)
            if grasp.rows == 6:
                misses.append(pin.log3(tool.rotation @ inverse))
            elif grasp.spec.type == "hinge":
                axis = hinge_axis(grasp.spec)
                tilt = np.cross(axis @ inverse, tool.rotation @ axis)
                misses.append(held_rows(grasp.spec, tool.rotation)[3:, 3:] @ tilt)
        return np.concatenate(misses)

    def _is_near_singularity(self, q: np.ndarray, J: np.ndarray) -> bool:
        if not self._rank:
            return False
        own = np.linalg.svd(J[:, self._weights > 0], compute_uv=False)[self._rank - 1]
        if own < self._least_of_arms:
            return True
        return own < self._least_singular_value and self.robot.conditioning(q) < self._least_singular_value

    def _solve(self, q: np.ndarray, targets: Targets, within: Range | None = None) -> np.ndarray | None:
        """None if it cannot reach."""
        J = None
        least = math.inf
        stalls = 0
        while stalls < MOST_STALLS:
            miss = self._miss(q, targets)
            square = miss @ miss
            if square < CLOSED:
                if self.wary and J is not None and self._is_near_singularity(q, J):
                    raise Blocked(f"{self.robot.name} is near a singularity", [self._index])
                return q
            if square < PROGRESS * least:
                least = square
                stalls = 0
            else:
                stalls += 1
            J = self._jacobian(q)
            damping = DAMPING * square + LEAST_DAMPING
            if within is None:
                step = self._weights * (_multipliers(J, self._weights, -miss, damping) @ J)
            else:
                step = _bounded_step(J, self._weights, -miss, damping, (within[0] - q, within[1] - q))
            q = q + step / math.sqrt(1 + step @ step / LONGEST_STEP**2)
        return None


def _multipliers(J: np.ndarray, weights: np.ndarray, wanted: np.ndarray, damping: float) -> np.ndarray:
    """μ, for which W Jᵀ μ is the damped least-squares step that moves the tools as `wanted`."""
    gram = J * weights @ J.T
    gram.flat[:: len(J) + 1] += damping  # its diagonal
    return np.linalg.solve(gram, wanted)


def _bounded_step(J: np.ndarray, weights: np.ndarray, wanted: np.ndarray, damping: float, bounds: Range) -> np.ndarray:
    """That step within bounds, by an active set.

    A joint is held at its bound only while it presses on it. So the step is continuous in all that is given, and the
    joints do not jump as one of them reaches the end of its range.
    """
    step = np.zeros(len(weights))
    held = np.zeros(len(weights), bool)
    for _ in range(MOST_ACTIVE_SETS):
        free_step = weights * (_multipliers(J, weights * ~held, wanted - J @ (step * held), damping) @ J)
        step = free_step.clip(*bounds)
        pressing = step != free_step
        if (pressing == held).all():
            break
        held = pressing
    return step


def _swivel(jacobians: list[np.ndarray]) -> tuple[np.ndarray, bool]:
    """The change of q that undoes a radian of the base's turn, from the Jacobians of the tools that hold.

    It is that of the first joint which turns them all about the vertical. It is exact if that is on the base's axis.
    """
    J = np.array(jacobians)
    swivel = np.zeros(J.shape[2])
    for i in range(3, J.shape[2]):
        sense = J[0, 5, i]
        if np.allclose(np.abs(sense), 1) and np.allclose(J[:, 5, i], sense):
            swivel[i] = -np.sign(sense)
            return swivel, bool(np.allclose(J @ swivel, -J[:, :, 2], rtol=0, atol=1e-12))
    return swivel, False
