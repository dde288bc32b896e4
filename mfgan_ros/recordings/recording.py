"""The one type that every command reads, whatever the layout on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mfgan_ros.camera.calibration import Imu, StereoCalibration
from mfgan_ros.camera.rigs import join, split
from mfgan_ros.enhancer import Enhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.image import Image, as_pair, eyes_of


class StereoFrame(NamedTuple):
    left: Image  # HxW grey or HxWx3 BGR, uint8 or uint16
    right: Image | None  # None where there is one camera
    stamp_ns: int
    name: str  # the left file's stem, or a frame number

    @classmethod
    def of_stored(cls, images: list[Image], rig: str, stamp_ns: int, name: str) -> "StereoFrame":
        """From the image of each stream."""
        return cls(*as_pair(split(*images) if rig == "side_by_side" else images), stamp_ns, name)

    def stored(self, rig: str) -> tuple[Image, ...]:
        """The reverse of `of_stored`."""
        return (join(self.left, self.right),) if rig == "side_by_side" else self.eyes

    @property
    def eyes(self) -> tuple[Image, ...]:
        return eyes_of(self.left, self.right)

    def with_eyes(self, eyes: Iterable[Image]) -> "StereoFrame":
        return StereoFrame(*as_pair(eyes), self.stamp_ns, self.name)


class Topic(NamedTuple):
    name: str
    type: str  # as in sensor_msgs/msg/Imu
    is_latched: bool = False
    # What a bag stores besides, where it is known.
    definition: str = ""
    type_hash: str = ""
    offered_qos: Sequence[Any] = ()


class Message(NamedTuple):
    topic: str
    type: str
    stamp_ns: int  # when to play it, on the frames' clock
    data: bytes  # CDR, as ROS 2 sends it


@dataclass(frozen=True)
class Recording:
    name: str
    frames: Callable[[], Iterator[StereoFrame]]  # each call starts again at the first frame
    length: int  # for a bag an estimate, since only reading it shows which images pair
    calibration: StereoCalibration | None = None
    read_truth: Callable[[], Trajectory | None] = lambda: None
    rig: str = "stereo"  # how the eyes are stored; the frames of side_by_side are split already
    # All but the cameras, such as an IMU and TF. The messages come in time order.
    other_topics: Callable[[], list[Topic]] = list
    other_messages: Callable[[], Iterator[Message]] = lambda: iter(())
    read_imu: Callable[[], Imu | None] = lambda: None

    def __len__(self) -> int:
        return self.length

    @property
    def unit(self) -> str:
        """What messages call one of its frames."""
        return "frame" if self.rig == "mono" else "pair"

    @cached_property
    def truth(self) -> Trajectory | None:
        """The left camera's path on the frames' clock. Read late: it may take a pass over a bag."""
        return self.read_truth()

    def mapped(self, change: Callable[[Image, Any], Iterable[Any]]) -> "Recording":
        """The same recording, with `change(left, right)` applied to each frame as it is read."""
        return replace(self, frames=lambda: (f.with_eyes(change(*f[:2])) for f in self.frames()))

    def each_eye(self, change: Callable[[Image], Image]) -> "Recording":
        return self.mapped(lambda left, right: map(change, eyes_of(left, right)))

    def left_only(self) -> "Recording":
        calibration = self.calibration and self.calibration.left_only()
        return replace(self.mapped(lambda left, _: [left]), calibration=calibration, rig="mono")

    def enhanced(self, make_enhancer: Callable[[], Enhancer]) -> "Recording":
        """Each reading has an enhancer of its own, which is called just as the node calls it."""

        def frames() -> Iterator[StereoFrame]:
            enhancer = make_enhancer()
            for left, right, stamp_ns, name in self.frames():
                yield StereoFrame(*enhancer(left, right, stamp_ns / 1e9), stamp_ns, name)

        return replace(self, frames=frames)

    def rectified(self) -> "Recording":
        """Frames, calibration and truth of an ideal pinhole rig, as odometry needs them."""
        rig = self.require_calibration().with_equal_eyes()
        if rig.is_rectified:
            return self
        turn = rigid(rig.left.r.T, np.zeros(3))
        return replace(
            self.mapped(rig.rectify),
            calibration=rig.rectified(),
            read_truth=lambda: self.truth and self.truth.of_sensor(turn),
            read_imu=lambda: (imu := self.read_imu()) and imu.rectified(rig.left),
        )

    def cropped(self, rows: int) -> "Recording":
        """Without the bottom `rows` of each image."""
        if rows == 0:
            return self
        calibration = self.calibration and self.calibration.cropped(rows)
        return replace(self.each_eye(lambda image: _crop(image, rows)), calibration=calibration)

    def require_calibration(self) -> StereoCalibration:
        if self.calibration is None:
            raise MfganError(
                f"{self.name} has no calibration: RobotCar needs --models, a bag camera_info, "
                "and a folder or a video left.yaml, with right.yaml for a second eye"
            )
        return self.calibration


@contextmanager
def located(place: object) -> Iterator[None]:
    """Errors in the block say where in a recording they arose."""
    try:
        yield
    except MfganError as error:
        raise MfganError(f"{place}: {error}") from None


def rate_hz(frames: Iterable[StereoFrame]) -> float | None:
    """The usual one, whatever frames were lost; None unless their stamps rise."""
    periods = np.diff([frame.stamp_ns for frame in frames])
    periods = np.sort(periods[periods > 0])
    return 1e9 / float(periods[(len(periods) - 1) // 2]) if len(periods) else None


def _crop(image: Image, rows: int) -> Image:
    if rows >= len(image):
        raise MfganError(f"--crop {rows} leaves nothing of an image with {len(image)} rows")
    return image[: len(image) - rows]
