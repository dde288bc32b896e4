"""The node's image topics: SLAM's at once, and those for people and radio links on demand."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CompressedImage, Image

from mfgan_ros.errors import MfganError
from mfgan_ros.live.pipeline import Enhanced
from mfgan_ros.live.preview import preview
from mfgan_ros.ros.messages import COMPRESSED, image_message, jpeg_message
from mfgan_ros.ros.subscription import DEPTH

_WAITING_PAIRS = 4  # for the encoder; if it falls further behind, it skips the oldest

logger = logging.getLogger(__name__)


class ImageTopics:
    """A raw topic and its /compressed companion, as in image_transport. Either may be remapped."""

    def __init__(self, node: Node, name: str) -> None:
        topic = node.resolve_topic_name(name)
        base = topic.removesuffix(COMPRESSED)
        # A name that is resolved already would be remapped a second time.
        self.raw = _advertise(node, Image, name if base == topic else base)
        self.compressed = _advertise(node, CompressedImage, base + COMPRESSED)


class Outputs:
    def __init__(self, node: Node, eyes: Sequence[str]) -> None:
        self.eyes = [ImageTopics(node, f"enhanced/{eye}/image") for eye in eyes]
        self._preview = ImageTopics(node, "enhanced/preview")
        self._on_demand = [self._preview.raw, self._preview.compressed]
        self._on_demand += [eye.compressed for eye in self.eyes]
        self.topics = [each.topic_name for each in [eye.raw for eye in self.eyes] + self._on_demand]
        self._waiting: deque[tuple[Enhanced, int]] = deque(maxlen=_WAITING_PAIRS)
        self._changed = threading.Condition()
        threading.Thread(target=self._work, daemon=True).start()

    def publish(self, pair: Enhanced, jpeg_quality: int) -> None:
        for eye, source, image in zip(self.eyes, pair.sources, pair.after, strict=True):
            eye.raw.publish(image_message(image, source.header, source))
        if any(publisher.get_subscription_count() for publisher in self._on_demand):
            with self._changed:
                self._waiting.append((pair, jpeg_quality))
                self._changed.notify()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                pair, jpeg_quality = self._waiting.popleft()
            try:
                self._publish_on_demand(pair, jpeg_quality)
            except Exception as error:  # whatever one pair causes, the next must go through
                logger.warning("a compressed image or a preview was left out: %r", error)

    def _publish_on_demand(self, pair: Enhanced, quality: int) -> None:
        for eye, source, image in zip(self.eyes, pair.sources, pair.after, strict=True):
            if eye.compressed.get_subscription_count():
                eye.compressed.publish(jpeg_message(image, source.header, quality))
        raw, compressed = self._preview.raw, self._preview.compressed
        if raw.get_subscription_count() or compressed.get_subscription_count():
            picture, header = preview(pair.before[0], pair.after[0]), pair.sources[0].header
            raw.publish(image_message(picture, header))
            compressed.publish(jpeg_message(picture, header, quality))


def _advertise(node: Node, kind: Any, name: str) -> Any:
    overrides = QoSOverridingOptions.with_default_policies()
    try:
        return node.create_publisher(kind, name, DEPTH, qos_overriding_options=overrides)
    except (RuntimeError, ParameterException) as error:
        raise MfganError(f"cannot publish {name}: {error}") from None
