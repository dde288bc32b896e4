"""Publishes a recording as its camera, and the rest of its vehicle, would."""

import heapq
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from sensor_msgs.srv import SetCameraInfo
from std_msgs.msg import Header

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import Camera, Message, Recording, StereoFrame, Topic
from mfgan_ros.ros.messages import (
    COMPRESSED,
    PREPARE,
    header_at,
    image_message,
    input_eyes,
    output_eyes,
    png_message,
)
from mfgan_ros.ros.subscription import DEPTH

_FRAME_ID = "left_camera"  # for both eyes: image_geometry measures the baseline in one frame
_TICK_S = 0.01
_SETTLED_S = 0.5  # without a new subscriber; DDS cannot say when discovery is complete
_LOOP_PAUSE_S = 0.1
_LONGEST_PAUSE_S = 2.0  # RobotCar's chunks lie minutes apart
_OTHER_DEPTH = 1000  # seconds of an IMU
_OF_THE_RECORDING_SYSTEM = ("/rosout", "/rosout_agg", "/parameter_events", "/clock")

logger = logging.getLogger(__name__)


class Player:
    def __init__(
        self, node: Node, recording: Recording, speed: float, clock: bool, images_only: bool
    ) -> None:
        self._node, self._recording, self._speed = node, recording, speed
        self._images = [self._advertise_images(eye) for eye in input_eyes(recording.rig)]
        self._infos = [
            node.create_publisher(CameraInfo, f"{eye}/camera_info", DEPTH)
            for eye in (output_eyes(recording.rig) if recording.calibration else ())
        ]
        self._others = dict(self._advertise([] if images_only else recording.other_topics()))
        self._publishers = [*self._images, *self._infos, *self._others.values()]
        self._clock = node.create_publisher(Clock, "/clock", 1) if clock else None
        self._last_ns: int | None = None
        self._due = 0.0

    def wait_until_ready(self, subscribers: int, needs_node: bool) -> None:
        """What is published before discovery is lost, and a node must compile for the size."""
        left = self._images[0]  # a monocular consumer reads no other
        service = left.topic_name + PREPARE

        def has_node() -> bool:
            return service in dict(self._node.get_service_names_and_types())

        if needs_node:
            _wait_until(has_node, "the node")
        subscriber = f"a subscriber to {left.topic_name} (--wait-for 0 does not)"
        _wait_until(lambda: left.get_subscription_count() >= subscribers, subscriber)
        if subscribers:
            self._let_discovery_settle()
        if needs_node and len(self._images) == 1:
            self._refuse_stereo_node()
        if has_node():
            self._prepare_node(service)

    def play(self, frames: Iterable[StereoFrame]) -> None:
        messages = self._recording.other_messages() if self._others else ()
        items: Iterable[Any] = heapq.merge(messages, frames, key=lambda item: item.stamp_ns)
        for item in items:
            if not isinstance(item, Message):
                self._play_frame(item)
            elif publisher := self._others.get((item.topic, item.type)):
                if publisher.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL:
                    self._sleep_until(item.stamp_ns)  # a latched one may be from long before
                publisher.publish(item.data)

    def finish(self) -> None:
        for publisher in self._publishers:
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _advertise_images(self, eye: str) -> Any:
        is_compressed = self._node.resolve_topic_name(f"{eye}/image").endswith(COMPRESSED)
        kind = CompressedImage if is_compressed else Image
        return self._node.create_publisher(kind, f"{eye}/image", DEPTH)

    def _advertise(self, topics: Iterable[Topic]) -> Iterator[tuple[tuple[str, str], Any]]:
        for topic in (each for each in topics if each.name not in _OF_THE_RECORDING_SYSTEM):
            qos = QoSProfile(depth=_OTHER_DEPTH)
            if topic.is_latched:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            module, _, name = topic.type.replace("/", ".").rpartition(".")
            try:
                kind = getattr(import_module(module), name)
                yield (topic.name, topic.type), self._node.create_publisher(kind, topic.name, qos)
            except Exception as error:  # a type that is not installed, or a name that ROS refuses
                logger.warning("%s (%s) is left out: %s", topic.name, topic.type, error)

    def _prepare_node(self, service: str) -> None:
        client = self._node.create_client(SetCameraInfo, service)
        first = next(self._recording.frames()).stored(self._recording.rig)[0]
        size = CameraInfo(height=first.shape[0], width=first.shape[1])

        def is_compiled() -> bool:
            answer = client.call_async(SetCameraInfo.Request(camera_info=size))
            rclpy.spin_until_future_complete(self._node, answer, timeout_sec=1.0)
            return bool(answer.done() and answer.result().success)

        _wait_until(lambda: client.service_is_ready() and is_compiled(), "the node to compile")
        self._node.destroy_client(client)

    def _let_discovery_settle(self) -> None:
        before = None
        while before != (now := [each.get_subscription_count() for each in self._publishers]):
            before = now
            time.sleep(_SETTLED_S)

    def _refuse_stereo_node(self) -> None:
        if self._node.count_subscribers(self._node.resolve_topic_name("right/image")):
            raise MfganError(
                f"{self._recording.name} has one image stream, but the node waits for two; "
                "give it rig:=mono or rig:=side_by_side"
            )

    def _play_frame(self, frame: StereoFrame) -> None:
        header = header_at(frame.stamp_ns, _FRAME_ID)
        messages = [
            (image_message if publisher.msg_type is Image else png_message)(image, header)
            for publisher, image in zip(
                self._images, frame.stored(self._recording.rig), strict=True
            )
        ]
        if calibration := self._recording.calibration:
            messages += [_info_message(camera, header) for camera in calibration.cameras]
        self._sleep_until(frame.stamp_ns)
        # A frame that was slow to read is late; the next ones do not rush after it.
        self._due = max(self._due, time.monotonic() - _TICK_S)
        for publisher, message in zip(self._images + self._infos, messages, strict=True):
            publisher.publish(message)

    def _sleep_until(self, stamp_ns: int) -> None:
        if self._last_ns is None:
            self._due = time.monotonic()
        elif stamp_ns < self._last_ns:  # a loop
            self._due += _LOOP_PAUSE_S / self._speed
        else:
            self._due += min((stamp_ns - self._last_ns) / 1e9, _LONGEST_PAUSE_S) / self._speed
        while (remaining_s := self._due - time.monotonic()) > 0:
            if self._last_ns is not None and stamp_ns > self._last_ns:
                self._tell_time(max(stamp_ns - int(remaining_s * self._speed * 1e9), self._last_ns))
            time.sleep(min(remaining_s, _TICK_S) if self._clock else remaining_s)
        self._last_ns = stamp_ns
        self._tell_time(stamp_ns)

    def _tell_time(self, now_ns: int) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=header_at(now_ns, "").stamp))


def _wait_until(condition: Callable[[], bool], what: str) -> None:
    remind_at = time.monotonic() + 3
    while not condition():
        if time.monotonic() > remind_at:
            logger.info("waiting for %s", what)
            remind_at += 10
        time.sleep(5 * _TICK_S)


def _info_message(camera: Camera, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.distortion_model,
        **{name: getattr(camera, name).ravel().tolist() for name in "dkrp"},
    )
