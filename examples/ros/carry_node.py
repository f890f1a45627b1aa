"""A ROS 2 node that drives two holonomic bases so that their load follows its desired position.

    coop ros carry.toml --wait 60
    python3 carry_node.py

It imports nothing of coop, and would drive real bases as it is.
"""

import contextlib
import functools
import math

import rclpy
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

ROBOTS = ("right", "left")
GAIN = 4.0  # 1/s


class Carry(Node):
    def __init__(self) -> None:
        super().__init__("carry")
        self.desired = None
        self.headings: dict[str, float] = {}
        self.bases = {name: self.create_publisher(TwistStamped, f"/{name}/cmd_vel", 10) for name in ROBOTS}
        for name in ROBOTS:
            self.create_subscription(Odometry, f"/{name}/odom", functools.partial(self.on_odometry, name), 1)
        self.create_subscription(PoseStamped, "/object/desired_pose", self.on_desired_pose, 1)
        self.create_subscription(PoseStamped, "/object/pose", self.on_pose, 1)

    def on_odometry(self, name: str, message: Odometry) -> None:
        orientation = message.pose.pose.orientation
        self.headings[name] = 2 * math.atan2(orientation.z, orientation.w)

    def on_desired_pose(self, message: PoseStamped) -> None:
        self.desired = message.pose.position

    def on_pose(self, message: PoseStamped) -> None:
        """Give every base the same velocity in the world, turned into its own frame."""
        if self.desired is None or len(self.headings) < len(ROBOTS):
            return
        vx = GAIN * (self.desired.x - message.pose.position.x)
        vy = GAIN * (self.desired.y - message.pose.position.y)
        for name, yaw in self.headings.items():
            command = TwistStamped()
            command.header.stamp = message.header.stamp
            command.twist.linear.x = math.cos(yaw) * vx + math.sin(yaw) * vy
            command.twist.linear.y = math.cos(yaw) * vy - math.sin(yaw) * vx
            self.bases[name].publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Carry())
