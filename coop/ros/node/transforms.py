"""Publishing what RViz needs: each robot's description, and the transforms of its links."""

import importlib.util
import math

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from coop.kernel.constants import INSTANT
from coop.ros.description import object_urdf, robot_urdf
from coop.ros.frames import FrameTree, Transform
from coop.ros.names import OBJECT
from coop.ros.node.geometry import set_rotation, set_vector
from coop.ros.plant import DrivenPlant

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DEPTH = 100  # messages, as in tf2's own broadcaster
PERIOD = 0.02  # s


def publish_descriptions(node: Node, plant: DrivenPlant) -> None:
    descriptions = {names.name: robot_urdf(names) for names in plant.robots}
    if plant.team.body is not None:
        descriptions[OBJECT] = object_urdf(plant.team)
    for name, urdf in descriptions.items():
        node.create_publisher(String, f"/{name}/robot_description", LATCHED).publish(String(data=urdf))


def has_transforms() -> bool:
    return importlib.util.find_spec("tf2_msgs") is not None


class TransformTopics:
    def __init__(self, node: Node, plant: DrivenPlant) -> None:
        from tf2_msgs.msg import TFMessage

        self._plant = plant
        self._tree = FrameTree(plant)
        self._message_type = TFMessage
        self._published_at = -math.inf
        self._moving = node.create_publisher(TFMessage, "/tf", DEPTH)
        fixed = [_stamped(transform, Time()) for transform in self._tree.fixed()]
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=fixed))

    def publish(self, stamp: Time) -> None:
        """Every PERIOD; and each time, while the clock stands at zero."""
        t = self._plant.t
        if t and t < self._published_at + PERIOD - INSTANT:
            return
        self._published_at = t
        transforms = [_stamped(transform, stamp) for transform in self._tree.moving()]
        self._moving.publish(self._message_type(transforms=transforms))


def _stamped(transform: Transform, stamp: Time) -> TransformStamped:
    message = TransformStamped(child_frame_id=transform.child)
    message.header.frame_id = transform.parent
    message.header.stamp = stamp
    set_vector(message.transform.translation, transform.X[:3, 3])
    set_rotation(message.transform.rotation, transform.X[:3, :3])
    return message
