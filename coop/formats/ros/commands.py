"""A ROS 2 bag of commands, through `rosbags`."""

import math
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np

from coop.errors import missing_extra

FORMAT_VERSION = 1
MARK = "coop_format_version"  # in the bag's custom data
BAG_VERSION: Final = 8  # of its metadata
NANOSECONDS = 10**9  # in a second
LEAD_IN = 2.0  # s from the bag's first message to its first command, in which the robots discover the player
PATH_STRIDE = 10  # samples between two poses of a path

Types = Mapping[str, Any]


class ArmCommands(NamedTuple):
    namespace: str
    joint_names: list[str]
    t: np.ndarray
    joints: np.ndarray  # positions, velocities and perhaps accelerations: 2 or 3 × times × joints


class BaseCommands(NamedTuple):
    namespace: str
    frame: str  # the base's own
    twists: np.ndarray  # times × 3: ahead, to the left, and about z
    path_frame: str
    poses: np.ndarray  # times × 3: x, y and yaw


class GripCommand(NamedTuple):
    namespace: str
    time: float
    holding: bool


@dataclass(frozen=True, eq=False)
class BagCommands:
    about: str  # the first message, with which the lead-in begins
    t: np.ndarray  # of the bases' commands
    arms: list[ArmCommands]
    bases: list[BaseCommands]
    grips: list[GripCommand]
    unstamped: bool


def _nanoseconds(time: float) -> int:
    return round(time * NANOSECONDS)


def _header(types: Types, frame: str = "", time: float = 0.0) -> Any:
    """A controller takes the time zero as now."""
    stamp = types["builtin_interfaces/msg/Time"](*divmod(_nanoseconds(time), NANOSECONDS))
    return types["std_msgs/msg/Header"](stamp, frame)


def _trajectory(types: Types, arm: ArmCommands) -> Any:
    empty = np.zeros(0)
    by_time = np.ascontiguousarray(np.swapaxes(arm.joints, 0, 1), float)
    points = []
    for time, rows in zip(arm.t.tolist(), by_time):
        point = types["trajectory_msgs/msg/JointTrajectoryPoint"](
            positions=rows[0],
            velocities=rows[1],
            accelerations=rows[2] if len(rows) > 2 else empty,
            effort=empty,
            time_from_start=types["builtin_interfaces/msg/Duration"](*divmod(_nanoseconds(time), NANOSECONDS)),
        )
        points.append(point)
    return types["trajectory_msgs/msg/JointTrajectory"](_header(types), arm.joint_names, points)


def _path(types: Types, t: np.ndarray, base: BaseCommands) -> Any:
    """Each pose is stamped with its time in the motion."""
    poses = []
    for k in [*range(0, len(t) - 1, PATH_STRIDE), -1]:
        x, y, yaw = base.poses[k].tolist()
        position = types["geometry_msgs/msg/Point"](x, y, 0.0)
        orientation = types["geometry_msgs/msg/Quaternion"](0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
        pose = types["geometry_msgs/msg/Pose"](position, orientation)
        poses.append(types["geometry_msgs/msg/PoseStamped"](_header(types, base.path_frame, t[k]), pose))
    return types["nav_msgs/msg/Path"](_header(types, base.path_frame), poses)


def _velocity(types: Types, base: BaseCommands, k: int, unstamped: bool) -> Any:
    vector = types["geometry_msgs/msg/Vector3"]
    ahead, left, turning = base.twists[k].tolist()
    twist = types["geometry_msgs/msg/Twist"](vector(ahead, left, 0.0), vector(0.0, 0.0, turning))
    return twist if unstamped else types["geometry_msgs/msg/TwistStamped"](_header(types, base.frame), twist)


def _messages(types: Types, bag: BagCommands) -> Iterator[tuple[float, str, Any]]:
    """The time in the bag, the topic and the message. The lead-in has nothing that a robot would obey."""
    yield 0.0, "/coop/about", types["std_msgs/msg/String"](bag.about)
    for base in bag.bases:
        yield LEAD_IN / 2, f"{base.namespace}/path", _path(types, bag.t, base)
    for arm in bag.arms:
        yield LEAD_IN, f"{arm.namespace}/joint_trajectory", _trajectory(types, arm)
    for grip in bag.grips:
        yield LEAD_IN + grip.time, f"{grip.namespace}/grip", types["std_msgs/msg/Bool"](grip.holding)
    for k, time in enumerate(bag.t.tolist()):
        for base in bag.bases:
            yield LEAD_IN + time, f"{base.namespace}/cmd_vel", _velocity(types, base, k, bag.unstamped)


def write_commands(path: Path, bag: BagCommands) -> None:
    """`path` becomes a new folder."""
    try:
        from rosbags.rosbag2 import Writer
        from rosbags.typesys import Stores, get_typestore
    except ImportError:
        raise missing_extra("a ROS bag", "rosbags", "ros") from None
    store = get_typestore(Stores.ROS2_HUMBLE)
    connections = {}
    try:
        with Writer(path, version=BAG_VERSION) as writer:
            writer.set_custom_data(MARK, str(FORMAT_VERSION))
            for time, topic, message in sorted(_messages(store.types, bag), key=lambda entry: entry[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
                writer.write(connections[topic], _nanoseconds(time), store.serialize_cdr(message, message.__msgtype__))
    except sqlite3.OperationalError as error:  # which is how SQLite reports a full disk
        raise OSError(str(error)) from None
