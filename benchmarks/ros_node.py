"""Whether `coop ros` runs two six-axis robots in real time at 250 Hz: `python benchmarks/ros_node.py`.

The figure is simulated time over the node's CPU time, on all its threads. A client in another process listens to every
sensor, and answers each state with a velocity for each base. It needs what the tests in tests/ros2 need.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.ros2 import isolation

ROBOTS = ("right", "left")
MEASURED = 8.0  # s
CHANGES = ("controller.rate=250", f"duration={MEASURED + 2}", "robots[*].actuators.mode=torque")


def measure() -> bool:
    from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import JointState

    from tests.ros2.clients import LOG, Client, forward

    settings = [word for change in CHANGES for word in ("--set", change)]
    client = Client(["servo_admittance", *settings, "--wait", "inf", "--no-report"])
    bases = [client.publisher(TwistStamped, f"/{name}/cmd_vel") for name in ROBOTS]
    client.record(PoseStamped, "/object/pose")
    for name in ROBOTS:
        for kind, topic in ((JointState, "joint_states"), (Odometry, "odom"), (WrenchStamped, "wrench")):
            client.record(kind, f"/{name}/{topic}")
    process = psutil.Process(client.plant.pid)
    readings = []

    def answer(t: float) -> None:
        for base in bases:
            base.publish(forward(0.0))
        if t <= MEASURED:
            readings.append((t, sum(process.cpu_times()[:2])))

    client.connect()
    client.answer_each_step(answer)
    (_, first), (t, last) = readings[0], readings[-1]
    speed = t / (last - first)
    pace = "it fell behind the wall clock" if "could not keep pace" in LOG.read_text() else "it kept pace"
    verdict = "met   " if speed >= 1 else "MISSED"
    print(f"{verdict} two six-axis robots at 250 Hz, times real time: {speed:.3g} (target ≥ 1); {pace}")
    return speed >= 1


if __name__ == "__main__":
    if sys.argv[1:] == ["isolated"]:
        sys.exit(not measure())
    with tempfile.TemporaryDirectory() as folder:
        command = isolation.isolated(sys.executable, Path(__file__).absolute(), "isolated")
        sys.exit(subprocess.run(command, cwd=folder, env=isolation.environment(folder)).returncode)
