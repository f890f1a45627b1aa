"""The topics that the node takes, and what a message on each does to the plant."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import Bool, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from coop.errors import InputError
from coop.ros.drivers import TIMEOUT, ArmDriver, BaseDriver, Driver
from coop.ros.motion import STEP
from coop.ros.names import WORLD
from coop.ros.plant import DrivenPlant
from coop.ros.trajectory import Waypoint, checked_numbers

NEGLIGIBLE = 1e-6  # m/s or rad/s
NOTICEABLE_RAMP = 0.1  # s
FIXED_FRAMES = (WORLD, "map", "odom")
SIM_TIME_ADVICE = "give its node use_sim_time:=true, or leave the stamp zero"


@dataclass(frozen=True, eq=False)
class CommandTopic:
    """`obey` takes a message and the simulated time of its arrival, which may lie between two ticks.

    It raises InputError to refuse the message, and may return warnings about one that it takes.
    """

    name: str
    message_type: type
    obey: Callable[[Any, float], list[str] | None]
    is_stream: bool = False  # whether a controller sends it in every period


def command_topics(plant: DrivenPlant, unstamped: bool) -> list[CommandTopic]:
    topics = []
    for namespace, arm in plant.arms.items():
        follow = functools.partial(_follow, plant, arm)
        topics.append(CommandTopic(f"{namespace}/joint_trajectory", JointTrajectory, follow))
        topics.append(_direct_topic(f"{namespace}/commands", plant, arm))
    for namespace, base in plant.bases.items():
        drive = functools.partial(_drive, plant, base)
        topics.append(CommandTopic(f"{namespace}/cmd_vel", Twist if unstamped else TwistStamped, drive, is_stream=True))
        topics.append(_direct_topic(f"{namespace}/base_commands", plant, base))
    for robot in plant.robots:
        for names in robot.arms:
            if names.grasp is not None:
                topics.append(
                    CommandTopic(f"{names.namespace}/grip", Bool, functools.partial(_grip, plant, names.grasp))
                )
    return topics


def _direct_topic(name: str, plant: DrivenPlant, driver: Driver) -> CommandTopic:
    return CommandTopic(name, Float64MultiArray, lambda message, _: driver.take_direct(message.data, plant.t), True)


def _seconds(time: Time | Duration) -> float:
    return time.sec + time.nanosec / 1e9


def _follow(plant: DrivenPlant, arm: ArmDriver, message: JointTrajectory, _: float) -> list[str]:
    start = _seconds(message.header.stamp) or plant.t
    if start >= plant.scenario.duration:
        raise InputError(f"its stamp, {start:.0f} s, is after the end of the run; {SIM_TIME_ADVICE}")
    if any(point.effort for point in message.points):
        raise InputError("its points have efforts; send torques to the topic commands")
    points = [
        Waypoint(_seconds(point.time_from_start), point.positions, point.velocities, point.accelerations)
        for point in message.points
    ]
    arm.take_trajectory(message.joint_names, points, start, plant.t)
    end = start + points[-1].time
    if end > plant.scenario.duration + STEP:  # a bag's trajectory is rounded up to a whole step
        return [f"it lasts until t = {end:g} s, so duration = {plant.scenario.duration:g} cuts it short"]
    return []


def _drive(plant: DrivenPlant, base: BaseDriver, message: Twist | TwistStamped, arrival: float) -> list[str]:
    twist = message
    stamp = plant.t
    frame = ""
    if isinstance(message, TwistStamped):
        twist = message.twist
        frame = message.header.frame_id
        stamp = _seconds(message.header.stamp) or plant.t
    impossible = {"linear.z": twist.linear.z, "angular.x": twist.angular.x, "angular.y": twist.angular.y}
    checked_numbers(list(impossible.values()), list(impossible), "the twist")
    base.take_twist((twist.linear.x, twist.linear.y, twist.angular.z), stamp, arrival)

    warnings = []
    if base.wheeled:
        impossible["linear.y"] = twist.linear.y
    if ignored := [name for name, value in impossible.items() if abs(value) > NEGLIGIBLE]:
        warnings.append(f"this base cannot follow {' or '.join(ignored)}, and ignores it")
    if frame.rpartition("/")[2] in FIXED_FRAMES:
        warnings.append(f"its frame_id is {frame}, but a twist is always taken in the base's own frame")
    if stamp > plant.t + TIMEOUT:
        warnings.append(f"its stamp lies in the future, and is taken as now; {SIM_TIME_ADVICE}")
    if base.follower.ramp_time() > NOTICEABLE_RAMP:
        warnings.append("it changes faster than the base's acceleration limit allows, so the base lags behind it")
    return warnings


def _grip(plant: DrivenPlant, grasp: int, message: Bool, _: float) -> None:
    if message.data:
        plant.grippers.grip(grasp)
    else:
        plant.grippers.release(grasp)
