"""What a robot's driver does with its commands: each arm and each base turns the latest into a desired motion.

A driver passes `direct` commands to the actuators as they are. While it has none, its own servo follows `desired`.
"""

import abc
import math
from collections.abc import Sequence

import numpy as np

from coop.control.observation import Observation
from coop.errors import InputError
from coop.kernel.constants import INSTANT
from coop.model.parameters.drives import SERVO_FREQUENCY
from coop.robot.robot import RobotModel
from coop.ros.trajectory import JointMotion, Waypoint, checked_numbers, joint_motion, read_waypoints
from coop.ros.twist_follower import TwistFollower
from coop.ros.twist_stream import TwistRamp, TwistStream

TIMEOUT = 0.5  # s: an older velocity or torque is stale. It is diff_drive_controller's default
USUAL_BRAKING = 1.0  # m/s² or rad/s²: of a base that has no limit
BRAKING_SHARE = 0.7  # of a base's acceleration limit, which leaves room for its servo's overshoot
LONGEST_LEAD = 0.1  # m or rad: a base that is held back does not make up more than this afterwards
TWIST_NAMES = ("linear.x", "linear.y", "angular.z")


class Driver(abc.ABC):
    """Of some of the team's `coordinates`, which have these `names`."""

    def __init__(self, namespace: str, names: Sequence[str], coordinates: np.ndarray, s: Observation) -> None:
        self.namespace = namespace
        self.names = names
        self.coordinates = coordinates
        self.direct: np.ndarray | None = None
        self.stale_at = math.inf
        self._s = s

    def measured(self) -> np.ndarray:
        """3 × coordinates: positions, velocities, and no accelerations."""
        own = self.coordinates
        return np.array([self._s.q[own], self._s.v[own], np.zeros(len(own))])

    def take_direct(self, values: Sequence[float], t: float) -> None:
        """Torques or set-points, as the actuators' mode has it. A position never goes stale."""
        self.direct = checked_numbers(values, self.names, "data")
        takes_positions = self._s.servos.by_position[self.coordinates].all()
        self.stale_at = math.inf if takes_positions else t + TIMEOUT

    @abc.abstractmethod
    def desired(self, t: float) -> np.ndarray:
        """3 × coordinates: positions, velocities and accelerations."""


class ArmDriver(Driver):
    def __init__(self, namespace: str, names: Sequence[str], coordinates: np.ndarray, s: Observation) -> None:
        super().__init__(namespace, names, coordinates, s)
        self._motion = JointMotion(self.measured()[0])

    def take_trajectory(self, names: Sequence[str], points: Sequence[Waypoint], start: float, t: float) -> None:
        """It replaces any earlier command. The points' times count from `start`."""
        times, states = read_waypoints(self.names, names, points)
        if start + times[-1] < t - INSTANT:
            raise InputError(f"by its stamp it ended in the past, at t = {start + times[-1]:g} s")
        self._motion = joint_motion(start + times, states, t, self.desired(t))
        self.direct = None
        self.stale_at = math.inf

    def desired(self, t: float) -> np.ndarray:
        return self._motion.at(t) if self.direct is None else self.measured()

    def is_on_trajectory(self, t: float) -> bool:
        spline = self._motion.spline
        return self.direct is None and spline is not None and t < spline.x[-1]

    def stop(self) -> None:
        """At once, to the nearest place at which a critically damped servo need not back up."""
        q, v, _ = self.measured()
        self._motion = JointMotion(q + v / SERVO_FREQUENCY)
        self.direct = None
        self.stale_at = math.inf


class BaseDriver(Driver):
    """It ramps its twist to the commanded one within the base's acceleration limits, as diff_drive_controller does.

    That twist is integrated into a desired pose, in the odometry's frame.
    """

    def __init__(
        self, namespace: str, robot: RobotModel, coordinates: np.ndarray, s: Observation, period: float
    ) -> None:
        super().__init__(namespace, robot.names[:3], coordinates, s)
        self.wheeled = robot.wheeled
        self._limits = robot.base.limits
        self._period = period
        self._pose = self.measured()[0]
        self._stream = TwistStream()
        self.follower = TwistFollower(robot, period)

    def take_twist(self, twist: Sequence[float], stamp: float, arrival: float) -> None:
        """In the base's own frame. A differential base ignores the sideways part.

        Its `arrival` may lie between two ticks. At 3 m/s, a stream that is taken to be 1 ms late lags by 3 mm.
        """
        checked = checked_numbers(twist, TWIST_NAMES, "the twist")
        if arrival - stamp >= TIMEOUT:
            raise InputError(f"it is stale: its stamp is {arrival - stamp:.3g} s old, and the limit is {TIMEOUT:g} s")
        self._take_over()
        if self.wheeled:
            checked[1] = 0.0
        self.follower.asked = self._stream.take(checked, arrival)
        self.stale_at = min(stamp, arrival) + TIMEOUT if checked.any() else math.inf

    def _take_over(self) -> None:
        """From direct commands, at the base's present motion."""
        if self.direct is not None:
            self._pose, velocity, _ = self.measured()
            self.follower.twist = turned(velocity, -self._pose[2])
            self.direct = None

    def braking_time(self) -> float:
        """In which it can stop within its limits."""
        velocity = self.follower.twist if self.direct is None else self.measured()[1]
        linear = math.hypot(*velocity[:2]) / _braking_rate(self._limits.acceleration)
        angular = abs(velocity[2]) / _braking_rate(self._limits.yaw_acceleration)
        return max(linear, angular)

    def stop(self, t: float, braking_time: float) -> None:
        self._take_over()
        rests_at = t + braking_time
        braking = -self.follower.twist / max(braking_time, INSTANT)
        self.follower.asked = TwistRamp(np.zeros(3), braking, at=rests_at, end=rests_at)
        self.stale_at = math.inf

    def desired(self, t: float) -> np.ndarray:
        measured = self.measured()
        if self.direct is not None:
            return measured
        pose = measured[0]
        lead = turned(self._pose - pose, -pose[2]).clip(-LONGEST_LEAD, LONGEST_LEAD)
        if self.wheeled:  # its wheels cannot mend a sideways error
            lead[1] = 0.0
        self._pose = pose + turned(lead, pose[2])

        acceleration = self.follower.begin_period(t)
        yaw = pose[2] if self.wheeled else self._pose[2]
        return np.array([self._pose, turned(self.follower.twist, yaw), turned(acceleration, yaw)])

    def advance(self) -> None:
        """Through the period that `desired` began, by the midpoint rule."""
        step = self.follower.end_period() * self._period
        self._pose = self._pose + turned(step, self._pose[2] + step[2] / 2)


def _braking_rate(limit: float) -> float:
    return BRAKING_SHARE * limit if limit < math.inf else USUAL_BRAKING


def turned(planar: np.ndarray, yaw: float) -> np.ndarray:
    """x, y and a turn, rotated about z."""
    c, s = math.cos(yaw), math.sin(yaw)
    return np.array([c * planar[0] - s * planar[1], s * planar[0] + c * planar[1], planar[2]])
