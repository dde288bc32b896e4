"""The baseline that uses the past without any learning: a running mean that follows the flow."""

from typing import Any

import cv2
import numpy as np

from mfgan_ros.enhancer import Enhancer
from mfgan_ros.image import Image, Right, as_pair, eyes_of
from mfgan_ros.image.colour import luminance
from mfgan_ros.image.flow import warp
from mfgan_ros.image.stamps import continues

MAX_FRAMES = 8
FLOW_SCALE = 0.5
NOISE_LIMIT = 4.0  # disagreement, as a multiple of the typical one, at which the past fades


class AlignedMean:
    """Hands each eye's mean to `finish`, in 16 bits: it has finer steps than the input."""

    def __init__(self, finish: Enhancer) -> None:
        self._finish = finish
        self._last_stamp: float | None
        self.reset()

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        if not continues(self._last_stamp, stamp):
            self.reset()
        self._last_stamp = stamp
        means = (
            np.rint(257 * mean.add(eye).clip(0, 255)).astype(np.uint16)
            for mean, eye in zip(self._means, eyes_of(left, right), strict=False)
        )
        return self._finish(*as_pair(means), stamp)

    def reset(self) -> None:
        self._means = _RunningMean(), _RunningMean()
        self._last_stamp = None


class _RunningMean:
    def __init__(self) -> None:
        self._mean = self._count = np.zeros((0, 0), np.float32)

    def add(self, image: Image) -> Image:
        new = luminance(image).astype(np.float32)
        if new.shape != self._mean.shape:
            self._mean, self._count = new, np.ones_like(new)
            return new
        dis: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow = dis.calc(_flattened(new), _flattened(self._mean), None)
        flow = cv2.resize(flow, new.shape[::-1]) / FLOW_SCALE
        change = np.nan_to_num(warp(self._mean, flow, cv2.INTER_CUBIC) - new)
        disagreement = abs(cv2.GaussianBlur(change, (0, 0), 2))
        limit = NOISE_LIMIT * float(np.median(disagreement[::4, ::4])) + 0.1
        kept = np.nan_to_num(warp(self._count, flow)) / (1 + np.square(disagreement / limit) ** 2)
        self._count = np.minimum(kept + 1, MAX_FRAMES)
        self._mean = new + change * (1 - 1 / self._count)
        return self._mean


def _flattened(image: Image) -> Image:
    """Small, and with one contrast everywhere: DIS finds nothing in a few dark grey levels."""
    small = cv2.resize(image, None, fx=FLOW_SCALE, fy=FLOW_SCALE, interpolation=cv2.INTER_AREA)
    small = cv2.GaussianBlur(small, (0, 0), 1.5)
    return cv2.divide(small, cv2.blur(small, (41, 41)) + 2, scale=128, dtype=cv2.CV_8U)
