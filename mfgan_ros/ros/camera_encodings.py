"""The encodings of a running camera's images, which its camera_info does not give."""

import time
from functools import partial

import rclpy
from sensor_msgs.msg import Image

from mfgan_ros.ros.session import ros_node
from mfgan_ros.ros.subscription import MatchingSubscription

DISCOVERY_S = 5.0


def read_encodings_beside(info_topic: str) -> dict[str, str]:
    """By topic, of the images in the same namespace that send one within a few seconds."""
    found: dict[str, str] = {}
    subscriptions: dict[str, MatchingSubscription] = {}

    def note(topic: str, image: Image) -> None:
        found[topic] = image.encoding

    with ros_node("mfgan_settings") as node:
        namespace = node.resolve_topic_name(info_topic).rpartition("/")[0]
        deadline = time.monotonic() + DISCOVERY_S
        while time.monotonic() < deadline and not (found and len(found) == len(subscriptions)):
            for topic, types in node.get_topic_names_and_types():
                is_beside = topic.rpartition("/")[0] == namespace
                if is_beside and "sensor_msgs/msg/Image" in types and topic not in subscriptions:
                    subscriptions[topic] = MatchingSubscription(
                        node, topic, [Image], partial(note, topic)
                    )
            for subscription in subscriptions.values():
                subscription.refresh()
            rclpy.spin_once(node, timeout_sec=0.1)
    return found
