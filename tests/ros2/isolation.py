"""Running ROS programs where they can reach nothing: in namespaces of their own, whose only interface is loopback."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
TEST_BUILD = Path(sysconfig.get_path("purelib", vars={"base": f"{sys.prefix}/ros"}))  # where .ci/run puts rclpy
PREPARE = 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec "$@"'  # DDS also talks through shared memory


def isolated(*command):
    """Whatever the command starts ends with it."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return ["unshare", *as_root, *namespaces, "sh", "-c", PREPARE, "sh", *map(str, command)]


def environment(home):
    """With the test build of rclpy, if there is one, or else the ROS that is sourced. ROS's logs go to `home`."""
    found = {key: value for key, value in os.environ.items() if not key.startswith("ROS_") or key == "ROS_DISTRO"}
    added = {"PYTHONPATH": [ROOT], "PATH": [Path(sys.executable).parent, "/usr/sbin"]}
    if TEST_BUILD.exists():
        added["PYTHONPATH"].append(TEST_BUILD)
        added["LD_LIBRARY_PATH"] = [Path(sys.prefix, "ros", "lib"), *TEST_BUILD.glob("ros_*.libs")]
    for key, folders in added.items():
        found[key] = os.pathsep.join(filter(None, [*map(str, folders), found.get(key)]))
    return found | {"ROS_HOME": str(home)}


def obstacle(home):
    """Why ROS programs cannot be run so, or None."""
    try:
        command = isolated(sys.executable, "-c", "import rclpy")
        done = subprocess.run(command, env=environment(home), capture_output=True, text=True)
    except FileNotFoundError as error:
        return str(error)
    return done.stderr.strip().splitlines()[-1] if done.returncode else None
