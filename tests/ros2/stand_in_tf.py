"""Prints what the node would send on /tf and /tf_static. The test build of ROS has no tf2_msgs, so that is a stub."""

import json
import sys
from types import SimpleNamespace

from builtin_interfaces.msg import Time

import coop
from coop.ros.node.transforms import TransformTopics
from coop.ros.plant import DrivenPlant
from tests.ros2.clients import listed

sent = {}


def create_publisher(kind, topic, qos):
    def publish(message):
        sent[topic] = [
            [
                own.header.frame_id,
                own.child_frame_id,
                listed(own.transform.translation) + listed(own.transform.rotation),
            ]
            for own in message.transforms
        ]

    return SimpleNamespace(publish=publish)


sys.modules["tf2_msgs.msg"] = SimpleNamespace(TFMessage=SimpleNamespace)
plant = DrivenPlant(coop.load_scenario("wheeled_corner"))
TransformTopics(SimpleNamespace(create_publisher=create_publisher), plant).publish(Time())
print(json.dumps(sent))
