"""A base's twist on its way to the one that is asked for, within its acceleration limits."""

import math

import numpy as np

from coop.model.parameters.drives import SERVO_FREQUENCY
from coop.robot.robot import RobotModel
from coop.ros.twist_stream import RESPONSE_TIME, TwistRamp

LIMIT_SHARE = 0.99  # of a limit: halfway from the most that a plan uses, which leaves room to catch up
BANDWIDTH = 2 * SERVO_FREQUENCY  # 1/s: a critically damped servo's gain on an error of velocity
CATCHING_UP = BANDWIDTH / 4  # 1/s: with which a shortfall of distance is critically damped


class TwistFollower:
    """All its vectors are in the base's frame: ahead, to the left, and about z.

    It makes up the distance that it loses by learning of a change only as that happens. It does not make up what it
    loses to a command that its limits forbid.
    """

    def __init__(self, robot: RobotModel, period: float) -> None:
        self.asked = TwistRamp(np.zeros(3))
        self.twist = np.zeros(3)
        self._wheeled = robot.wheeled
        self._limits = robot.base.limits
        self._period = period
        self._gain = -math.expm1(-BANDWIDTH * period) / period
        self._rate = np.zeros(3)  # of the twist, in this period
        self._error = np.zeros(3)
        self._shortfall = np.zeros(3)  # the error's integral

    def ramp_time(self) -> float:
        """The least in which its limits let it reach the twist that is asked for."""
        ahead, left, turning = self.asked.twist - self.twist
        return max(math.hypot(ahead, left) / self._limits.acceleration, abs(turning) / self._limits.yaw_acceleration)

    def begin_period(self, t: float) -> np.ndarray:
        """Returns the acceleration for it."""
        asked, slope = self.asked(t)
        self._error = asked - self.twist
        if self.ramp_time() > RESPONSE_TIME:
            self._shortfall = np.zeros(3)
        ahead, left, turning = self.twist
        centripetal = np.array([-turning * left, turning * ahead, 0.0])
        feedback = self._gain * (self._made_up(asked) - self.twist)
        acceleration = self._within_limits(centripetal + slope + feedback)
        self._rate = acceleration - centripetal
        return acceleration

    def end_period(self) -> np.ndarray:
        """Returns the mean twist in it."""
        mean = self.twist + self._rate * self._period / 2
        self.twist = self.twist + self._rate * self._period
        self._shortfall = self._shortfall + self._error * self._period
        return mean

    def _made_up(self, asked: np.ndarray) -> np.ndarray:
        """The asked twist, and what makes up the shortfall unless that would pass a speed limit."""
        limits = self._limits
        accelerations = (limits.acceleration, limits.acceleration, limits.yaw_acceleration)
        twist = asked + list(map(_catching_up, self._shortfall.tolist(), accelerations))
        if math.hypot(*twist[:2]) > LIMIT_SHARE * limits.speed:
            twist[:2] = asked[:2]
        if abs(twist[2]) > LIMIT_SHARE * limits.yaw_speed:
            twist[2] = asked[2]
        return twist

    def _within_limits(self, acceleration: np.ndarray) -> np.ndarray:
        """A differential base cannot lessen the sideways part, which comes of its turning."""
        ahead, left, turning = acceleration.tolist()
        most = LIMIT_SHARE * self._limits.acceleration
        turning = _clipped(turning, LIMIT_SHARE * self._limits.yaw_acceleration)
        size = math.hypot(ahead, left)
        if size <= most:
            return np.array([ahead, left, turning])
        if not self._wheeled:
            return np.array([ahead * most / size, left * most / size, turning])
        room = math.sqrt(most**2 - left**2) if abs(left) < most else most  # past its limit, it can still brake
        return np.array([_clipped(ahead, room), left, turning])


def _catching_up(shortfall: float, acceleration_limit: float) -> float:
    """A speed that can be shed again over that distance, even by a base that follows a plan at its limit."""
    distance = abs(shortfall)
    if not distance:
        return 0.0
    room = (1 - LIMIT_SHARE) * acceleration_limit
    return math.copysign(min(CATCHING_UP * distance, math.sqrt(2 * room * distance)), shortfall)


def _clipped(value: float, most: float) -> float:
    return min(max(value, -most), most)
