"""What the node needs of its surroundings: rclpy, and discovery that stays on this machine."""

import importlib
from collections.abc import MutableMapping

from coop.errors import InputError

PACKAGES = ("rclpy", "geometry_msgs", "nav_msgs", "rosgraph_msgs", "sensor_msgs", "std_msgs", "trajectory_msgs")
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"  # from Iron on
LOCALHOST_ONLY = "ROS_LOCALHOST_ONLY"  # Humble's


def check_ros_is_installed() -> None:
    """Raises InputError if it is not."""
    for package in PACKAGES:
        try:
            importlib.import_module(package)
        except ImportError as error:
            raise InputError(
                f"coop ros needs ROS 2's {package}, which cannot be imported ({error}). Install ROS 2, Humble or "
                "later, source its setup.bash, and install coop for the version of Python that it was built for: "
                "use an environment made by python3 -m venv --system-site-packages"
            ) from None


def confine_discovery(environment: MutableMapping[str, str]) -> str | None:
    """To this machine, unless the environment chooses otherwise. Then it returns a notice of that."""
    variable, local = (LOCALHOST_ONLY, "1") if environment.get("ROS_DISTRO") == "humble" else (RANGE, "LOCALHOST")
    if not environment.get(variable):
        environment[variable] = local
    if environment[variable] in (local, "OFF") or environment.get(LOCALHOST_ONLY) == "1":
        return None
    return (
        f"{variable} is {environment[variable]}, so other machines can see and command this node; "
        f"set it to {local} to prevent that"
    )
