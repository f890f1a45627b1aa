"""Publishing the clock, and what the robots and a tracker measure."""

from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from coop.model.contact.touch import object_pose
from coop.ros.drivers import turned
from coop.ros.frames import planar_pose
from coop.ros.names import CLOCK, OBJECT, WORLD, RobotNames
from coop.ros.node.geometry import set_pose, set_vector
from coop.ros.plant import DrivenPlant

DEPTH = 10  # messages. Topics are reliable, which suits subscribers of either kind


class _Outlet:
    """A publisher with one message, which is filled in again for each instant."""

    def __init__(self, node: Node, message_type: Any, topic: str, frame: str = "") -> None:
        self.message = message_type()
        self.message.header.frame_id = frame
        self._publisher = node.create_publisher(message_type, topic, DEPTH)

    def send(self, stamp: Time) -> None:
        self.message.header.stamp = stamp
        self._publisher.publish(self.message)


class _RobotSensors:
    def __init__(self, node: Node, names: RobotNames, has_object: bool) -> None:
        self._names = names
        self._robot = robot = names.model
        self._joints = _Outlet(node, JointState, f"{names.namespace}/joint_states")
        self._joints.message.name = robot.names[robot.arm]
        self._odometry = None
        if robot.mobile:
            self._odometry = _Outlet(node, Odometry, f"{names.namespace}/odom", names.odometry_frame)
            self._odometry.message.child_frame_id = names.frame(names.base_link)
        arms = names.arms if has_object else []
        self._wrists = [_Outlet(node, WrenchStamped, f"{arm.namespace}/wrench", arm.tool_frame) for arm in arms]

    def publish(self, stamp: Time, q: np.ndarray, v: np.ndarray, torque: np.ndarray, wrenches: np.ndarray) -> None:
        """The robot's own part of each. Its `wrenches` are on the object, in world axes."""
        for k, wrist in enumerate(self._wrists):
            R = self._robot.tool_pose(q, k).rotation
            set_vector(wrist.message.wrench.force, -wrenches[k, :3] @ R)
            set_vector(wrist.message.wrench.torque, -wrenches[k, 3:] @ R)
            wrist.send(stamp)

        if self._odometry:
            odometry = self._odometry.message
            set_pose(odometry.pose.pose, planar_pose(q))
            twist = odometry.twist.twist
            twist.linear.x, twist.linear.y, twist.angular.z = turned(v, -q[2]).tolist()
            self._odometry.send(stamp)

        arm = self._robot.arm
        self._joints.message.position = q[arm].tolist()
        self._joints.message.velocity = v[arm].tolist()
        self._joints.message.effort = torque[arm].tolist()
        self._joints.send(stamp)


class SensorTopics:
    def __init__(self, node: Node, plant: DrivenPlant) -> None:
        self._plant = plant
        self._body = plant.team.body
        self._robots = [_RobotSensors(node, names, self._body is not None) for names in plant.robots]
        if self._body is not None:
            self._desired_pose = _Outlet(node, PoseStamped, f"/{OBJECT}/desired_pose", WORLD)
            self._pose = _Outlet(node, PoseStamped, f"/{OBJECT}/pose", WORLD)
        self._clock = node.create_publisher(Clock, CLOCK, DEPTH)

    def publish(self, stamp: Time) -> None:
        plant = self._plant
        s = plant.observe()
        self._clock.publish(Clock(clock=stamp))
        q = s.q
        v = s.v
        wrenches = s.wrench
        for robot, span, grasps in zip(self._robots, plant.team.slices, plant.team.grasp_slices):
            robot.publish(stamp, q[span], v[span], plant.torque[span], wrenches[grasps])
        if self._body is None:
            return
        for outlet, source in ((self._desired_pose, s.reference), (self._pose, s)):
            set_pose(outlet.message.pose, object_pose(source.position, source.rotation, self._body.centre))
            outlet.send(stamp)
