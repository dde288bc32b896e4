"""What a user could do without a network, behind the enhancer's own interface."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mfgan_ros.enhancer import Enhancer
from mfgan_ros.evaluation.aligned_mean import AlignedMean
from mfgan_ros.image import Image, Right, as_pair, eyes_of
from mfgan_ros.image.colour import luminance
from mfgan_ros.image.filters import BlurAndTone
from mfgan_ros.odometry import OrbSlam3, System
from mfgan_ros.recordings import Recording

LOW_THRESHOLDS = (10, 3)


@dataclass(frozen=True)
class EachEye:
    """An enhancer that sees one image at a time."""

    change: Callable[[Image], Image]

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        return as_pair(map(self.change, eyes_of(left, right)))

    def reset(self) -> None:
        """There are no past frames to forget."""


def clahe(image: Image) -> Image:
    return cv2.createCLAHE(clipLimit=4.0, tileGridSize=(8, 8)).apply(luminance(image))


def blur(image: Image) -> Image:
    blurred = cv2.GaussianBlur(luminance(image), (0, 0), 1)
    return cv2.convertScaleAbs(blurred, alpha=255 / np.iinfo(image.dtype).max)


def blur_and_flatten(image: Image) -> Image:
    blurred: Image = cv2.GaussianBlur(luminance(image).astype("float32"), (0, 0), 1.5)
    return cv2.divide(blurred, cv2.blur(blurred, (101, 101)) + 1.0, scale=128, dtype=cv2.CV_8U)


@dataclass(frozen=True)
class Method:
    """One way to meet the dark: a change to the images, or to ORB-SLAM's corner thresholds."""

    name: str
    make_enhancer: Callable[[], Enhancer]
    lowers_fast: bool = False
    uses_past: bool = False

    def enhance(self, recording: Recording) -> Recording:
        return recording.enhanced(self.make_enhancer)

    def configure(self, system: System) -> System | None:
        """The system as this method runs it; None if it has no corner thresholds to lower."""
        if not self.lowers_fast:
            return system
        return replace(system, fast=LOW_THRESHOLDS) if isinstance(system, OrbSlam3) else None


UNTOUCHED = Method("untouched", lambda: EachEye(lambda image: image))
LOW_FAST = replace(UNTOUCHED, name="low-fast", lowers_fast=True)
ALIGNED_GAMMA = Method("aligned-gamma", lambda: AlignedMean(BlurAndTone()), uses_past=True)
BASELINES = (
    UNTOUCHED,
    LOW_FAST,
    Method("clahe", lambda: EachEye(clahe)),
    Method("blur", lambda: EachEye(blur)),
    Method("blur-gamma", BlurAndTone),
    Method("blur-flatten", lambda: EachEye(blur_and_flatten)),
    Method("aligned-mean", lambda: AlignedMean(EachEye(blur)), uses_past=True),
    ALIGNED_GAMMA,
)
MODEL_NAME = "mfgan"


def model_method(model: Enhancer) -> Method:
    """Its runs take turns with one enhancer, which is compiled once."""

    def afresh() -> Enhancer:
        model.reset()
        return model

    return Method(MODEL_NAME, afresh, uses_past=True)
