"""Exposes an enhancer that wins stereo matches by copying one eye into the other."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mfgan_ros.evaluation.true_matches import mutual_matches, spread_features
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance

ROW_TOLERANCE_PX = 1.5
MAX_DISPARITY_PX = 128
DISPARITY_TOLERANCE_PX = 0.5


class Disparities:
    """Of an untouched pair, at the matches that a rectified rig allows."""

    def __init__(self, left: Image, right: Image) -> None:
        here, there = mutual_matches(spread_features(left), spread_features(right))
        disparity, rise = (here - there).T
        allowed = (
            (abs(rise) <= ROW_TOLERANCE_PX) & (disparity >= 0) & (disparity <= MAX_DISPARITY_PX)
        )
        self._points = here[allowed]
        self._before = _refined_disparities((left, right), self._points)

    def shift_px(self, left: Image, right: Image) -> float | None:
        """Their median change in the enhanced pair; None if the untouched one has no matches."""
        shifts = abs(_refined_disparities((left, right), self._points) - self._before)
        return float(np.median(shifts)) if len(shifts) else None


def _refined_disparities(
    pair: tuple[Image, Image], points: NDArray[np.float64]
) -> NDArray[np.float64]:
    """ORB's coarse levels place a point to a few pixels only; correlation does far better."""
    left, right = (luminance(eye) for eye in pair)
    reach, patch = MAX_DISPARITY_PX + 4, 21
    disparities = []
    for x, y in points[:: max(1, len(points) // 500)]:
        template = cv2.getRectSubPix(left, (patch, patch), (round(x), round(y)))
        strip = cv2.getRectSubPix(right, (patch + reach + 4, patch), (round(x) - 64, round(y)))
        fit = cv2.matchTemplate(strip, template, cv2.TM_CCOEFF_NORMED)[0]
        best = int(fit[1:-1].argmax()) + 1
        low, peak, high = fit[best - 1 : best + 2]
        disparities.append(reach - best - 0.5 * (low - high) / min(low - 2 * peak + high, -1e-6))
    return np.array(disparities)
