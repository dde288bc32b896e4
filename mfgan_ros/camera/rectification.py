"""Whether stored images are raw or rectified: ROS's calibration is the same for both."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import cv2
import numpy as np

from mfgan_ros.camera.calibration import MODELS, Camera, Matrix, StereoCalibration
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance

PAIRS, LEAST_MATCHES = 2, 30
SAME_ROW_PX, FAR_ROW_PX = 1.0, 40

log = logging.getLogger(__name__)


def as_stored(
    rig: StereoCalibration, pairs: Iterable[Sequence[Image]], is_named_rectified: bool = False
) -> StereoCalibration:
    """`rig`, or that of its rectified images, by which puts the eyes' matches on the same rows.

    With one camera, or images too dark to tell, their name and the calibration's shape decide.
    """
    if rig.is_rectified:
        return rig
    eyes = rig.cameras
    only_turns = all(not eye.d.any() and np.allclose(eye.k, eye.p[:, :3]) for eye in eyes)
    only_turns &= not rig.left.is_fisheye
    is_rectified = is_named_rectified or only_turns
    matches = map(_matches, islice(pairs, PAIRS if rig.right else 0))
    left, right = np.concatenate([np.empty((2, 0, 2)), *matches], 1)
    if len(left) >= LEAST_MATCHES and all(eye.distortion_model in MODELS for eye in eyes):
        as_they_are = _row_error_px(left, right)
        once_rectified = _row_error_px(*map(_rectified, eyes, (left, right)))
        best, worst = sorted([as_they_are, once_rectified])
        if best < SAME_ROW_PX and worst > 2 * best + 0.5:
            if (as_they_are == best) != is_rectified:
                log.info("by their rows, the images are %s", "raw" if is_rectified else "rectified")
            is_rectified = as_they_are == best
    return rig.rectified() if is_rectified else rig


def _matches(pair: Sequence[Image]) -> Matrix:
    """(2, N, 2): the same points in each eye."""
    orb: Any = cv2.ORB.create(1000, nlevels=1)
    (lefts, left_bits), (rights, right_bits) = (
        orb.detectAndCompute(_legible(eye), None) for eye in pair
    )
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    found = matcher.match(left_bits, right_bits) if lefts and rights else ()
    points = [(lefts[m.queryIdx].pt, rights[m.trainIdx].pt) for m in found if m.distance < 40]
    matches = np.array(points).reshape(-1, 2, 2).swapaxes(0, 1)
    apart = np.abs(matches[0] - matches[1])
    # What has no disparity may be fixed to the sensor, as a caption or a hot pixel is.
    return matches[:, (apart[:, 0] > 0) & (apart[:, 1] < FAR_ROW_PX)]


def _legible(image: Image) -> Image:
    smooth = cv2.GaussianBlur(luminance(image).astype(np.float32), (0, 0), 1)
    low, high = np.percentile(smooth, [1, 99])
    return cv2.convertScaleAbs((smooth - low).clip(min=0), alpha=255 / max(high - low, 1))


def _rectified(camera: Camera, points: Matrix) -> Matrix:
    lens, distortion = camera.lens
    turned = lens.undistortPoints(points[:, None], camera.k, distortion, R=camera.r, P=camera.p)
    return turned[:, 0]


def _row_error_px(left: Matrix, right: Matrix) -> float:
    """Corners lie on whole pixels, which rules out a median, and some matches are wrong."""
    errors = np.sort(np.abs(left[:, 1] - right[:, 1]))
    return float(errors[: len(errors) * 3 // 4].mean())
