"""The one type that every command reads, whatever the layout on disk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.enhancer import Enhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.image import Image


class StereoFrame(NamedTuple):
    left: Image  # HxW grey or HxWx3 BGR, uint8 or uint16
    right: Image
    stamp_ns: int
    name: str  # the left file's stem, or a frame number


@dataclass(frozen=True)
class Recording:
    name: str
    frames: Callable[[], Iterator[StereoFrame]]  # each call starts again at the first pair
    length: int  # for a bag an estimate, since only reading it shows which images pair
    calibration: StereoCalibration | None = None
    read_truth: Callable[[], Trajectory | None] = lambda: None

    def __len__(self) -> int:
        return self.length

    @cached_property
    def truth(self) -> Trajectory | None:
        """The left camera's path on the frames' clock. Read late: it may take a pass over a bag."""
        return self.read_truth()

    def mapped(self, change: Callable[[Image, Image], tuple[Image, Image]]) -> "Recording":
        """The same recording, with `change` applied to each pair as it is read."""

        def frames() -> Iterator[StereoFrame]:
            for left, right, stamp_ns, name in self.frames():
                yield StereoFrame(*change(left, right), stamp_ns, name)

        return replace(self, frames=frames)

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
            self.mapped(lambda left, right: (rig.left.rectify(left), rig.right.rectify(right))),
            calibration=rig.rectified(),
            read_truth=lambda: self.truth and self.truth.of_sensor(turn),
        )

    def cropped(self, rows: int) -> "Recording":
        """Without the bottom `rows` of each image."""
        if rows == 0:
            return self
        return replace(
            self.mapped(lambda left, right: (crop(left, rows), crop(right, rows))),
            calibration=self.calibration and self.calibration.cropped(rows),
        )

    def require_calibration(self) -> StereoCalibration:
        if self.calibration is None:
            raise MfganError(
                f"{self.name} has no stereo calibration: RobotCar needs --models, a bag needs "
                "both camera_info topics, and a plain folder left.yaml and right.yaml"
            )
        return self.calibration


def rate_hz(frames: Iterable[StereoFrame]) -> float | None:
    """The usual one, whatever frames were lost; None unless their stamps rise."""
    periods = np.diff([frame.stamp_ns for frame in frames])
    periods = np.sort(periods[periods > 0])
    return 1e9 / float(periods[(len(periods) - 1) // 2]) if len(periods) else None


def crop(image: Image, rows: int) -> Image:
    if rows >= len(image):
        raise MfganError(f"--crop {rows} leaves nothing of an image with {len(image)} rows")
    return image[: len(image) - rows]
