"""Assembly: inverse kinematics that puts a robot's tool on its grasp frame, within its joint limits."""

import functools
import math

import numpy as np
import pinocchio as pin

from coop.errors import InputError
from coop.robot.description import placement
from coop.robot.robot import Robot

ATTEMPTS = 40
REGULAR = 0.08  # a solution whose smallest singular value is above this is taken at once


class _Problem:
    """The orientation counts only if the scenario gives one, and the grasp can hold it."""

    def __init__(self, robot: Robot, X_WO: pin.SE3) -> None:
        grasp = robot.spec.grasp
        self.robot, self.centre = robot, X_WO.translation
        self.target = X_WO * pin.SE3(placement(grasp.position, grasp.rpy or (0, 0, 0)))
        self.rows = 3 if grasp.rpy is None or grasp.type == "ball" else 6
        self.lower, self.upper = robot.lower - 1e-12, robot.upper + 1e-12

    def miss(self, q: np.ndarray) -> np.ndarray:
        tool = self.robot.tool_pose(q)
        turn = pin.log3(tool.rotation @ self.target.rotation.T)
        return np.concatenate([tool.translation - self.target.translation, turn])[: self.rows]

    def jacobian(self, q: np.ndarray) -> np.ndarray:
        J = self.robot.jacobian(q)
        J[3:] = pin.Jlog3(self.target.rotation @ self.robot.tool_pose(q).rotation.T) @ J[3:]
        return J[: self.rows]

    def with_base_placed(self, q: np.ndarray) -> np.ndarray:
        """Stand the base where the arm, as it is, comes nearest: turned to the grasp frame, or facing the object."""
        q = np.concatenate([np.zeros(3), q[3:]])
        tool = self.robot.tool_pose(q)
        E, inward = self.target.rotation @ tool.rotation.T, self.centre - self.target.translation
        if self.rows == 6:
            q[2] = math.atan2(E[1, 0] - E[0, 1], E[0, 0] + E[1, 1])
        else:
            q[2] = math.atan2(inward[1], inward[0]) - math.atan2(tool.translation[1], tool.translation[0])
        q[:2] = (self.target.translation - self.robot.tool_pose(q).translation)[:2]
        return q

    def solve(self, guess: np.ndarray) -> np.ndarray:
        """First with a pull to the guess, so that redundant joints stay near it; then without."""
        from scipy.optimize import least_squares

        q = guess = np.clip(guess, self.robot.lower, self.robot.upper)
        for pull in (0.1, 1e-3, 1e-6, 1e-6):
            anchor = guess if pull > 1e-5 else q
            q = least_squares(
                lambda q, pull, anchor: np.concatenate([self.miss(q), pull * (q - anchor)]),
                q,
                lambda q, pull, _: np.vstack([self.jacobian(q), pull * np.eye(len(q))]),
                (self.lower, self.upper),
                args=(pull, anchor),
                gtol=1e-15,
                max_nfev=60,
            ).x
        return np.clip(q, self.robot.lower, self.robot.upper)


def assemble(robot: Robot, X_WO: pin.SE3) -> np.ndarray:
    """The robot's coordinates with its tool on its grasp. Its `q` and `base.pose` are the first guess."""
    return _assemble(robot, tuple(X_WO.homogeneous.flat))


@functools.lru_cache(maxsize=256)
def _assemble(robot: Robot, object_pose: tuple[float, ...]) -> np.ndarray:
    problem, random = _Problem(robot, pin.SE3(np.reshape(object_pose, (4, 4)))), np.random.default_rng(0)
    low, high = np.maximum(robot.lower, robot.start - math.pi), np.minimum(robot.upper, robot.start + math.pi)
    solutions, misses = [], []
    for attempt in range(ATTEMPTS):
        guess = robot.start.copy()
        spread = min(attempt / 10, 1.0)
        guess[robot.arm] += spread * (low + (high - low) * random.random(robot.size) - robot.start)[robot.arm]
        if robot.mobile and (robot.spec.base.pose is None or attempt >= ATTEMPTS / 2):
            guess = problem.with_base_placed(guess)
        q = problem.solve(guess)
        misses.append(problem.miss(q))
        if np.linalg.norm(misses[-1]) < 1e-6:
            solutions.append(q)
            if robot.conditioning(q) > REGULAR or len(solutions) == 8:
                break
    if solutions:
        return max(solutions, key=robot.conditioning)
    miss = min(misses, key=lambda miss: float(miss @ miss))
    angle = f" and {np.linalg.norm(miss[3:]):.3g} rad" if problem.rows == 6 else ""
    raise InputError(
        f"grasp.position = {robot.spec.grasp.position} is unreachable within the joint limits: "
        f"the tool misses it by {np.linalg.norm(miss[:3]):.3g} m{angle}"
    )
