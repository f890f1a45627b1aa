"""Which of a robot's tiny numbers are really zeros.

An angle within 1e-10 of a right angle is rounded to one, if that changes no entry of the equations by more than an
estimated 6e-10.
"""

import math

import numpy as np

from coop.robot.robot import RobotModel

NOISE = 4e-15  # what floating point leaves of cos(π/2) and its like
LEAST_NOISE = 1e-16  # among values that are all tiny
NEARLY = 1e-10  # what a right angle typed with eleven decimals leaves
ALLOWED = 6e-10  # the estimated change of any entry of M, C, G or J, from all roundings together


class Rounding:
    """Drops floating-point noise always, and a nearly zero entry while the equations change by less than ALLOWED."""

    def __init__(self, robot: RobotModel) -> None:
        self.spent = 0.0
        model = robot.model
        self._gravity = float(np.linalg.norm(model.gravity.linear))
        self._bodies = list(model.inertias)[1:]
        ends = [X.translation for X in list(model.jointPlacements)[2:]]
        ends.append(model.frames[robot.tool_frame].placement.translation)
        self._lengths = [np.linalg.norm(end) + slides for end, slides in zip(ends, robot.prismatic)]
        self._slides = robot.prismatic

    def leverage(self, joint: int) -> float:
        """Roughly the largest change of an entry per radian by which a joint is tilted, at unit speeds and strokes."""
        reach = 0.0
        leverage = 1.0
        for body, length, slides in zip(self._bodies[joint:], self._lengths[joint:], self._slides[joint:]):
            arm = reach + slides + np.linalg.norm(body.lever)
            leverage += body.mass * arm * (self._gravity + 2 * arm) + np.trace(body.inertia)
            reach += length
        return float(leverage + reach)

    def clean(self, values: np.ndarray, leverage: float) -> np.ndarray:
        """`leverage` is the change of the equations per unit change of these values."""
        sizes = np.abs(values)
        noise = sizes <= max(NOISE * sizes.max(), LEAST_NOISE)
        nearly = ~noise & (sizes <= NEARLY * sizes.max())
        cost = float(sizes[nearly].max(initial=0.0)) * leverage
        if self.spent + cost > ALLOWED:
            return np.where(noise, 0.0, values)
        self.spent += cost
        return np.where(noise | nearly, 0.0, values)


def quarter_turns(angle: float) -> int | None:
    """How many right angles this is, if a whole number."""
    count = round(angle / (math.pi / 2))
    return count if abs(angle - count * math.pi / 2) <= NOISE else None


def roll_pitch_yaw(R: np.ndarray) -> tuple[float, float, float]:
    """Accurate in gimbal lock too. The yaw is within a right angle of 0, so a pure pitch is always one angle."""
    if R[0, 0]:
        yaw = math.atan(R[1, 0] / R[0, 0])
    elif R[1, 0]:
        yaw = math.pi / 2
    else:
        yaw = 0.0
    c, s = math.cos(yaw), math.sin(yaw)
    rest = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]]) @ R
    roll = math.atan2(-rest[1, 2], rest[1, 1])
    pitch = math.atan2(-rest[2, 0], rest[0, 0])
    return roll, pitch, yaw
