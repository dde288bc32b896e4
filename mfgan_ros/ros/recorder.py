"""The demo's consumer: times the frames on both sides of the node, and keeps one of them."""

import time
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import Image

from mfgan_ros.camera import encodings
from mfgan_ros.ros.messages import input_eyes, output_eyes
from mfgan_ros.ros.subscription import DEPTH

_REMEMBERED_FRAMES = 16


class Recorder:
    """`sample` is the last frame up to number `sample_index`: its input and its output images."""

    def __init__(self, node: Node, rig: str, sample_index: int) -> None:
        self.played = 0
        self.sent_at: list[float] = []  # of the frames that came out
        self.latencies_s: list[float] = []
        self.sample: tuple[list[Image], list[Image]] | None = None
        self._sample_index = sample_index
        self._inputs = [f"{eye}/image" for eye in input_eyes(rig)]
        self._outputs = [f"enhanced/{eye}/image" for eye in output_eyes(rig)]
        self._frames: dict[int, dict[str, tuple[float, Image]]] = {}  # by stamp and topic
        for topic in self._outputs + self._inputs:  # the player starts once it is subscribed
            node.create_subscription(Image, topic, partial(self._receive, topic), DEPTH)

    def _receive(self, topic: str, message: Image) -> None:
        self.played += topic == self._inputs[0]
        stamp = encodings.stamp_ns(message)
        frame = self._frames.setdefault(stamp, {})
        frame[topic] = time.monotonic(), message
        if len(frame) == len(self._inputs + self._outputs):
            self._record(self._frames.pop(stamp))
        elif len(self._frames) > _REMEMBERED_FRAMES:  # the node dropped it
            del self._frames[next(iter(self._frames))]

    def _record(self, frame: dict[str, tuple[float, Image]]) -> None:
        sent, arrived = (max(frame[t][0] for t in side) for side in (self._inputs, self._outputs))
        if len(self.sent_at) <= self._sample_index:
            self.sample = [frame[t][1] for t in self._inputs], [frame[t][1] for t in self._outputs]
        self.sent_at.append(sent)
        self.latencies_s.append(arrived - sent)
