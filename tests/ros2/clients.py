"""Programs that talk to `coop ros`, inside `isolated`: `python -m tests.ros2.clients NAME ARGUMENT ...`.

Each starts the node with those arguments, waits for events and never for a time, and prints what it saw as JSON.
"""

import json
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from tests.ros2.isolation import ROOT

LOG = Path("node.log")
SURVEYED = 30  # messages of the waiting node, by which it has looked at who publishes
LOCAL = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
BAG_TYPES = {"joint_trajectory": JointTrajectory, "cmd_vel": TwistStamped, "grip": Bool}


class Client:
    def __init__(self, arguments):
        with LOG.open("w") as log:
            self.plant = subprocess.Popen([sys.executable, "-m", "coop", "ros", *arguments], stdout=log, stderr=log)
        os.environ.update(LOCAL)
        rclpy.init()
        self.node = rclpy.create_node("client")
        self.publishers = []
        self.clock = []

    def publisher(self, kind, topic, qos=100):
        self.publishers.append(self.node.create_publisher(kind, topic, qos))
        return self.publishers[-1]

    def record(self, kind, topic, qos=10):
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def until(self, condition):
        while not condition():
            has_ended = self.plant.poll() is not None
            rclpy.spin_once(self.node, timeout_sec=0.05)
            assert not has_ended or condition(), f"the node has ended:\n{LOG.read_text()}"

    def until_logged(self, text):
        self.until(lambda: text in LOG.read_text())

    def connect(self):
        self.clock = self.record(Clock, "/clock")
        self.until(lambda: all(publisher.get_subscription_count() for publisher in self.publishers))
        self.clock.clear()
        self.until(lambda: len(self.clock) >= SURVEYED)

    @property
    def t(self):
        return seconds(self.clock[-1].clock)

    def answer_each_step(self, answer, latest=None):
        """Until the node ends. `latest` gives the time of the newest state."""
        latest = latest or (lambda: self.t)
        answered = -1.0
        while True:
            self.until(lambda answered=answered: latest() > answered or self.plant.poll() is not None)
            if self.plant.poll() is not None:
                return
            answered = latest()
            answer(answered)


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def listed(vector):
    return [getattr(vector, axis) for axis in "xyzw" if hasattr(vector, axis)]


def forward(speed, stamp=0):
    message = TwistStamped()
    message.header.stamp = Time(sec=stamp)
    message.twist.linear.x = speed
    return message


def trajectory(names, positions, duration=1, stamp=0):
    point = JointTrajectoryPoint(positions=positions, time_from_start=Duration(sec=duration))
    message = JointTrajectory(joint_names=names, points=[point])
    message.header.stamp = Time(sec=stamp)
    return message


def example(client):
    """It runs as a program of its own."""
    controller = subprocess.Popen([sys.executable, ROOT / "examples/ros/carry_node.py"])
    while client.plant.poll() is None:
        assert controller.poll() is None
        time.sleep(0.05)
    controller.send_signal(signal.SIGINT)
    return {"controller": controller.wait()}


def bag(client):
    """Plays the bytes in ./bag by the node's clock, and then repeats each base's last command."""
    from rosbags.rosbag2 import Reader

    with Reader("bag") as reader:
        entries = [(stamp / 1e9, connection.topic, bytes(data)) for connection, stamp, data in reader.messages()]
    entries = [entry for entry in entries if entry[1].rpartition("/")[2] in BAG_TYPES]
    topics = {topic: BAG_TYPES[topic.rpartition("/")[2]] for _, topic, _ in entries}
    publishers = {topic: client.publisher(kind, topic) for topic, kind in topics.items()}
    last_twists = {topic: data for _, topic, data in entries if topics[topic] is TwistStamped}
    start = entries[0][0]

    def play(t):
        if not entries:
            entries.extend((start + t, topic, data) for topic, data in last_twists.items())
        while entries and entries[0][0] <= start + t + 1e-6:
            _, topic, data = entries.pop(0)
            publishers[topic].publish(data)

    client.connect()
    client.answer_each_step(play)


def careless(client):
    """Sends what must be refused, then one good velocity, and presses Ctrl-C once the base has stopped."""
    cmd_vel = client.publisher(TwistStamped, "/solo/cmd_vel", qos_profile_sensor_data)
    commands = client.publisher(Float64MultiArray, "/solo/commands")
    trajectories = client.publisher(JointTrajectory, "/solo/joint_trajectory")
    client.node.create_publisher(String, "/solo/grip", 10)
    client.node.create_publisher(TwistStamped, "/cmd_vel", 10)
    client.node.create_publisher(Clock, "/clock", 10)
    joints = client.record(JointState, "/solo/joint_states", qos_profile_sensor_data)
    odometry = client.record(Odometry, "/solo/odom")
    wrenches = client.record(WrenchStamped, "/solo/wrench")
    poses = client.record(PoseStamped, "/object/pose")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    client.connect()
    descriptions = client.record(String, "/solo/robot_description", latched)
    client.until(lambda: joints and odometry and wrenches and poses and descriptions)

    names = joints[0].name
    for publisher, message, answer in (
        (commands, Float64MultiArray(data=[1.0]), "data has 1 numbers"),
        (commands, Float64MultiArray(data=[0.0, math.nan]), "data has nan"),
        (trajectories, trajectory(["elbow", names[1]], [0.0, 0.0]), "no joint 'elbow'"),
        (trajectories, trajectory(names, [0.0, 0.0], stamp=1_800_000_000), "use_sim_time"),
    ):
        publisher.publish(message)
        client.until_logged(answer)
    client.until(lambda: cmd_vel.publish(forward(math.inf)) or "the twist has inf" in LOG.read_text())
    client.until_logged("cannot hear std_msgs/msg/String")
    client.until_logged("nothing listens to /cmd_vel; the node takes /solo/cmd_vel")
    client.until_logged("another node publishes /clock")
    clock_before = client.t

    cmd_vel.publish(forward(0.2, stamp=1_800_000_000))
    client.until(lambda: client.t > 1.5 and seconds(odometry[-1].header.stamp) > 1.5)
    still = forward(0.0)
    still.header.frame_id = "solo/odom"
    client.until(lambda: cmd_vel.publish(still) or "its frame_id is solo/odom" in LOG.read_text())
    trajectories.publish(trajectory(names, list(joints[0].position), duration=4000))
    client.until_logged("duration = 3000 cuts it short")
    client.plant.send_signal(signal.SIGINT)
    return {
        "clock before": clock_before,
        "joints": [names, list(joints[0].position)],
        "odometry frames": [odometry[0].header.frame_id, odometry[0].child_frame_id],
        "odometry": [
            [seconds(m.header.stamp), *listed(m.pose.pose.position), *listed(m.twist.twist.linear)] for m in odometry
        ],
        "wrench": [wrenches[0].header.frame_id, listed(wrenches[0].wrench.force)],
        "pose": [poses[0].header.frame_id, listed(poses[0].pose.position), listed(poses[0].pose.orientation)],
        "description": descriptions[0].data,
    }


def two_arms(client):
    """Raises the lift by a trajectory, drives by a bare Twist, and lets the right arm go limp and let go."""
    cmd_vel = client.publisher(Twist, "/robot_2_arms/cmd_vel")
    left = client.publisher(JointTrajectory, "/robot_2_arms/left/joint_trajectory")
    right = client.publisher(Float64MultiArray, "/robot_2_arms/right/commands")
    grip = client.publisher(Bool, "/robot_2_arms/right/grip")
    joints = client.record(JointState, "/robot_2_arms/joint_states")
    client.connect()
    client.until(lambda: joints)
    start = dict(zip(joints[0].name, joints[0].position))
    start["lift"] += 0.05
    names = [name for name in start if not name.startswith("right")][::-1]
    grip.publish(Bool(data=False))
    left.publish(trajectory(names, [start[name] for name in names]))

    def answer(_):
        cmd_vel.publish(forward(0.1).twist)
        right.publish(Float64MultiArray(data=[0.0] * (len(start) - len(names))))

    client.answer_each_step(answer)


def silent(client):
    """Sends nothing."""


if __name__ == "__main__":
    client = Client(sys.argv[2:])
    seen = globals()[sys.argv[1]](client) or {}
    print(json.dumps(seen | {"code": client.plant.wait(), "log": LOG.read_text()}))
