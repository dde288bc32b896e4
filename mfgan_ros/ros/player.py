"""Publishes a recording as a stereo camera would."""

import logging
import time
from collections.abc import Iterable

from rclpy.duration import Duration
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from mfgan_ros.recordings import Camera, Recording, StereoFrame
from mfgan_ros.ros.messages import EYES, header_at, image_message
from mfgan_ros.ros.subscription import DEPTH

_FRAME_ID = "left_camera"  # for both eyes: image_geometry measures the baseline in one frame
_TICK_S = 0.01
_COMPILING_S = 2.0  # the node learns the image size from the first pair, and then compiles
_LONGEST_PAUSE_S = 2.0  # RobotCar's chunks lie minutes apart

logger = logging.getLogger(__name__)


class Player:
    def __init__(self, node: Node, recording: Recording, speed: float, clock: bool) -> None:
        self._recording, self._speed = recording, speed
        self._images = [node.create_publisher(Image, f"{eye}/image", DEPTH) for eye in EYES]
        self._infos = [
            node.create_publisher(CameraInfo, f"{eye}/camera_info", DEPTH)
            for eye in (EYES if recording.calibration else ())
        ]
        self._clock = node.create_publisher(Clock, "/clock", 1) if clock else None
        self._last_ns: int | None = None
        self._due, self._period_s = 0.0, 0.1
        self._pause_s = 0.0  # after the next pair

    def wait_for_subscribers(self, count: int) -> None:
        """Discovery takes a moment, and what is published before it is lost."""
        topics = " and ".join(publisher.topic_name for publisher in self._images)
        remind_at = time.monotonic() + 3
        self._pause_s = _COMPILING_S if count else 0.0
        while any(publisher.get_subscription_count() < count for publisher in self._images):
            if time.monotonic() > remind_at:
                logger.info("waiting for a subscriber to %s (--wait-for 0 does not)", topics)
                remind_at += 10
            time.sleep(_TICK_S)

    def play(self, frames: Iterable[StereoFrame]) -> None:
        for frame in frames:
            header = header_at(frame.stamp_ns, _FRAME_ID)
            messages = [image_message(eye, header) for eye in (frame.left, frame.right)]
            if rig := self._recording.calibration:
                messages += [_info_message(camera, header) for camera in (rig.left, rig.right)]
            self._wait_until(frame.stamp_ns)
            for publisher, message in zip(self._images + self._infos, messages, strict=True):
                publisher.publish(message)
            time.sleep(self._pause_s)
            self._pause_s = 0.0

    def finish(self) -> None:
        for publisher in self._images + self._infos:
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _wait_until(self, stamp_ns: int) -> None:
        last_ns, self._last_ns = self._last_ns, stamp_ns
        if last_ns is not None and stamp_ns > last_ns:  # a loop keeps the period before it
            self._period_s = min((stamp_ns - last_ns) / 1e9, _LONGEST_PAUSE_S)
        # A frame that was slow to read is late; the next ones do not rush after it.
        self._due = max(self._due + self._period_s / self._speed, time.monotonic())
        while (remaining_s := self._due - time.monotonic()) > 0:
            if last_ns is not None:
                self._tell_time(last_ns + int((self._period_s - remaining_s * self._speed) * 1e9))
            time.sleep(min(remaining_s, _TICK_S) if self._clock else remaining_s)
        self._tell_time(stamp_ns)

    def _tell_time(self, now_ns: int) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=header_at(now_ns, "").stamp))


def _info_message(camera: Camera, header: Header) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.distortion_model,
        **{name: getattr(camera, name).ravel().tolist() for name in "dkrp"},
    )
