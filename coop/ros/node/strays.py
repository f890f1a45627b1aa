"""Publishers that would spoil a run without any error: commands on a topic that nobody takes, and a second clock."""

from collections.abc import Collection

from rclpy.node import Node

from coop.ros.names import CLOCK

COMMAND_KINDS = ("cmd_vel", "joint_trajectory", "commands", "base_commands", "grip")


def stray_warnings(node: Node, taken: Collection[str]) -> list[str]:
    """Of the graph as it is now, for a node that subscribes to the topics `taken`."""
    warnings = []
    for topic, _ in node.get_topic_names_and_types():
        kind = _kind(topic)
        if kind not in COMMAND_KINDS or topic in taken:
            continue
        if node.count_publishers(topic) and not node.count_subscribers(topic):
            alike = [name for name in taken if _kind(name) == kind]
            warnings.append(f"nothing listens to {topic}; the node takes {', '.join(alike or taken)}")
    if node.count_publishers(CLOCK) > 1:
        warnings.append(f"another node publishes {CLOCK} too, so a controller on simulated time gets two times")
    return warnings


def _kind(topic: str) -> str:
    return topic.rpartition("/")[2]
