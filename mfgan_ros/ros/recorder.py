"""The demo's consumer: times the pairs on both sides of the node, and keeps one of them."""

import time
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import Image

from mfgan_ros.camera import encodings
from mfgan_ros.camera.pairing import LEFT, RIGHT, Pairer
from mfgan_ros.ros.messages import EYES
from mfgan_ros.ros.subscription import DEPTH

Messages = tuple[Image, Image]
_REMEMBERED_PAIRS = 16


class Recorder:
    """`sample` is the last pair up to number `sample_index`, before and after enhancement."""

    def __init__(self, node: Node, sample_index: int) -> None:
        self.played = 0
        self.sent_at: list[float] = []  # of the pairs that came out
        self.latencies_s: list[float] = []
        self.sample: tuple[Messages, Messages] | None = None
        self._sample_index = sample_index
        self._unmatched: dict[tuple[str, int], tuple[float, Messages]] = {}
        for prefix in ("enhanced/", ""):  # the player starts once its topics are subscribed
            pairer: Pairer[Image] = Pairer()
            for eye in (LEFT, RIGHT):
                receive = partial(self._receive, prefix, pairer, eye)
                node.create_subscription(Image, f"{prefix}{EYES[eye]}/image", receive, DEPTH)

    def _receive(self, prefix: str, pairer: Pairer[Image], eye: int, message: Image) -> None:
        for pair in pairer.add(eye, encodings.stamp_ns(message), message):
            self._record(prefix, pair)

    def _record(self, prefix: str, pair: Messages) -> None:
        stamp, now = encodings.stamp_ns(pair[LEFT]), time.monotonic()
        self._unmatched[prefix, stamp] = now, pair
        self.played += not prefix
        if ("", stamp) in self._unmatched and ("enhanced/", stamp) in self._unmatched:
            sent, before = self._unmatched.pop(("", stamp))
            arrived, after = self._unmatched.pop(("enhanced/", stamp))
            if len(self.sent_at) <= self._sample_index:
                self.sample = before, after
            self.sent_at.append(sent)
            self.latencies_s.append(arrived - sent)
        if len(self._unmatched) > _REMEMBERED_PAIRS:  # the node dropped it
            del self._unmatched[next(iter(self._unmatched))]
