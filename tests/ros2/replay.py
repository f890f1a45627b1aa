"""A bag's commands, given to a DrivenPlant with no ROS in between."""

from pathlib import Path

import numpy as np
import pytest

from coop.formats.ros.commands import LEAD_IN
from coop.ros.plant import DrivenPlant
from coop.ros.trajectory import Waypoint

AnyReader = pytest.importorskip("rosbags.highlevel").AnyReader


def read(bag):
    """The time, the topic and the message of each entry, in order."""
    with AnyReader([Path(bag)]) as reader:
        return [(stamp / 1e9, c.topic, reader.deserialize(data, c.msgtype)) for c, stamp, data in reader.messages()]


def seconds(time):
    return time.sec + time.nanosec / 1e9


def replay(scenario, bag):
    plant = DrivenPlant(scenario)
    grasps = {arm.namespace: arm.grasp for robot in plant.robots for arm in robot.arms}
    waiting = read(bag)[::-1]
    warnings = []
    while not plant.done:
        while waiting and waiting[-1][0] <= LEAD_IN + plant.t + 0.5 / plant.rate:
            time, topic, message = waiting.pop()
            namespace, _, kind = topic.rpartition("/")
            if kind == "joint_trajectory":
                points = [
                    Waypoint(seconds(p.time_from_start), p.positions, p.velocities, p.accelerations)
                    for p in message.points
                ]
                plant.arms[namespace].take_trajectory(message.joint_names, points, plant.t, plant.t)
            elif kind == "cmd_vel":
                twist = message.twist
                velocity = [twist.linear.x, twist.linear.y, twist.angular.z]
                plant.bases[namespace].take_twist(velocity, plant.t, arrival=time - LEAD_IN)
            elif kind == "grip":
                (plant.grippers.grip if message.data else plant.grippers.release)(grasps[namespace])
        warnings += plant.tick()
    return plant.finish(warnings)


def largest_gap(replayed, original):
    """Between the two runs' objects, in m, at the samples of the shorter."""
    count = min(len(replayed.t), len(original.t))
    assert np.allclose(replayed.t[:count], original.t[:count], atol=0.01)
    return np.linalg.norm(replayed.object_position[:count] - original.object_position[:count], axis=1).max()
