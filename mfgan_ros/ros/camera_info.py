"""camera_info: passed on unchanged by the node, and read once for the SLAM settings."""

import time
from functools import partial

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo

from mfgan_ros.errors import MfganError
from mfgan_ros.ros.session import ros_node
from mfgan_ros.ros.subscription import DEPTH, MatchingSubscription


class InfoRelay:
    """Forwards one eye's camera_info, and remembers which image size it describes."""

    def __init__(self, node: Node, source: str, target: str) -> None:
        self._last: CameraInfo | None = None
        self._listeners = 0
        self._publisher = None
        # Some consumers read the very topic that the camera publishes.
        if node.resolve_topic_name(source) != node.resolve_topic_name(target):
            qos = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._publisher = node.create_publisher(CameraInfo, target, qos)
        self._source = MatchingSubscription(
            node, source, [CameraInfo], self._forward, follows_latching=True
        )
        self.topic = self._source.topic

    @property
    def size(self) -> tuple[int, ...]:
        """Of the images: camera_info gives the full sensor's, and the binned window read out."""
        if (info := self._last) is None:
            return ()
        return (
            (info.roi.width or info.width) // max(info.binning_x, 1),
            (info.roi.height or info.height) // max(info.binning_y, 1),
        )

    def refresh(self) -> None:
        """Also repeats a latched message for a new consumer, whose default QoS would miss it."""
        self._source.refresh()
        listeners = self._publisher.get_subscription_count() if self._publisher else 0
        if listeners > self._listeners and self._source.is_latched and self._last:
            self._forward(self._last)
        self._listeners = listeners

    def _forward(self, info: CameraInfo) -> None:
        self._last = info
        if self._publisher:
            self._publisher.publish(info)


def read_camera_infos(*topics: str, timeout_s: float = 10.0) -> list[CameraInfo]:
    """One message from each topic of a running camera."""
    found: dict[str, CameraInfo] = {}
    with ros_node("mfgan_settings") as node:
        subscriptions = [
            MatchingSubscription(
                node, t, [CameraInfo], partial(found.__setitem__, t), follows_latching=True
            )
            for t in topics
        ]
        deadline = time.monotonic() + timeout_s
        while missing := [topic for topic in topics if topic not in found]:
            if time.monotonic() > deadline:
                raise MfganError(f"no camera_info on {' or '.join(missing)} in {timeout_s:g} s")
            rclpy.spin_once(node, timeout_sec=0.1)
            for subscription in subscriptions:
                subscription.refresh()
    return [found[topic] for topic in topics]
