"""Coordinates for one robot that moves by itself, while all else stands still.

x, y, yaw     its base. z and the tilts stay zero
the posture   those of its joints that move no tool that holds
"""

import math

import numpy as np

from coop.model.team import Team
from coop.planning.failure import Blocked
from coop.planning.paths.coordinates import PLANAR, POSE_SIZE, YAW, Coordinates, Freedom, PlanView, rolled
from coop.planning.paths.grasp_solver import usable_range
from coop.planning.paths.path import Configuration

BEYOND_ENDS = math.pi  # rad or m: how far a search takes a coordinate beyond its values at the two ends


class LoneRobot(Coordinates):
    """Robot `number`, among the rest of the team as it is in `around`. `free` says which of its coordinates move.

    It sets out from its joints in `around`. They, and those of its `destination`, may lie at the ends of their ranges.
    """

    def __init__(
        self, team: Team, number: int, around: Configuration, free: np.ndarray, destination: np.ndarray
    ) -> None:
        robot = team.robots[number]
        self.team = team
        self.subject = robot.name
        self.roams = robot.mobile and bool(free[0])
        self.stands = not self.roams
        self.mobile = [number] if self.roams else []
        self.wheeled = self.mobile if robot.wheeled else []
        self.leader = number if self.wheeled else None
        self._number = number
        self._span = team.slices[number]
        self._around = around
        self._joints = np.flatnonzero(free[robot.arm]) + robot.arm.start
        first = around.q[self._span]
        lower, upper = usable_range(robot, [first, destination])
        self._lower = lower[self._joints]
        self._upper = upper[self._joints]
        self.start = self.state(first)

    def state(self, q: np.ndarray) -> np.ndarray:
        """Of the robot's own coordinates."""
        robot = self.team.robots[self._number]
        x = np.r_[np.zeros(POSE_SIZE), q[self._joints]]
        x[PLANAR] = q[:3] if robot.mobile else robot.spec.base.pose or 0.0
        return x

    def plan_view(self, x: np.ndarray) -> PlanView:
        centre = complex(x[0], x[1])
        return PlanView(centre, dict.fromkeys(self.mobile, centre), dict.fromkeys(self.mobile, float(x[YAW])))

    def turned(self, x: np.ndarray, headings: np.ndarray) -> np.ndarray:
        x = x.copy()
        if self.wheeled:
            x[YAW] = headings[0]
        return x

    def configuration(self, x: np.ndarray, headings: np.ndarray | None = None) -> Configuration:
        if headings is not None:
            x = self.turned(x, headings)
        posture = x[POSE_SIZE:]
        outside = (posture < self._lower - 1e-9) | (posture > self._upper + 1e-9)
        if outside.any():
            joint = self.team.joint_names[self._span.start + self._joints[outside.argmax()]]
            raise Blocked(f"{joint} is at the end of its range", [self._number])
        q = self._around.q.copy()
        own = q[self._span]
        own[self._joints] = posture
        if self.roams:
            own[:3] = x[PLANAR]
        return self._around._replace(q=q)

    def shifted(self, x: np.ndarray, shift: np.ndarray, driving: bool) -> np.ndarray:
        step = complex(*shift[:2])
        if self.wheeled:
            step = rolled(step, x[YAW])
        if not (driving and self.roams and abs(step) > 0.5 * math.hypot(*shift) - 1e-12):
            raise Blocked(f"{self.subject} cannot drive that way", [self._number])
        return np.r_[x[0] + step.real, x[1] + step.imag, x[2:]]

    def freedoms(self) -> list[Freedom]:
        return [Freedom(list(range(POSE_SIZE, len(self.start))))]

    def limits(self, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low = ends.min(axis=0)
        high = ends.max(axis=0)
        low[POSE_SIZE:] = np.maximum(low[POSE_SIZE:] - BEYOND_ENDS, self._lower)
        high[POSE_SIZE:] = np.minimum(high[POSE_SIZE:] + BEYOND_ENDS, self._upper)
        low[YAW] -= BEYOND_ENDS
        high[YAW] += BEYOND_ENDS
        return low, high
