"""The plain filter: the node's last resort, and a baseline for the network."""

import cv2
import numpy as np

from mfgan_ros.image import Image, Right, as_pair, eyes_of

_LEVELS = 4096  # blurred shadows have finer steps than 8 bits hold
_GAMMAS = np.geomspace(0.12, 1.0, 256)
_ADAPTATION = 0.05  # of the way, at each pair: DSO needs the tone to move slowly


class BlurAndTone:
    """A Gaussian blur, then a gamma curve that both eyes share."""

    def __init__(self, gamma: float = 0.45, sigma_px: float = 1.5) -> None:
        self._gamma = gamma
        self._kernel = cv2.getGaussianKernel(2 * round(2 * sigma_px) + 1, sigma_px)
        self._brightness: float | None = None
        self._adaptation = _ADAPTATION

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        eyes = [self._blur(eye) for eye in eyes_of(left, right)]
        if self._brightness is not None:
            self._gamma += self._adaptation * (_gamma_for(eyes[0], self._brightness) - self._gamma)
            self._adaptation = _ADAPTATION
        curve = np.rint(255 * np.linspace(0, 1, _LEVELS) ** self._gamma).astype(np.uint8)
        return as_pair(curve.take(eye, mode="clip") for eye in eyes)

    def hold(self, brightness: float) -> None:
        """Meet this mean grey level with the next pair, and follow it slowly from then on."""
        self._brightness, self._adaptation = brightness, 1.0

    def reset(self) -> None:
        """There are no past frames to forget."""

    def _blur(self, image: Image) -> Image:
        scale = (_LEVELS - 1) / np.iinfo(image.dtype).max
        return cv2.sepFilter2D(image, cv2.CV_16U, self._kernel * scale, self._kernel)


def _gamma_for(blurred: Image, brightness: float) -> float:
    # Not np.quantile, whose first call takes most of a frame period to import what it needs.
    ranked = np.sort(blurred[::8, ::8], axis=None, kind="stable")
    quantiles = ranked[np.arange(1, 256, 2) * ranked.size // 256] / (_LEVELS - 1)
    means = 255 * (quantiles ** _GAMMAS[:, None]).mean(axis=1)
    return float(_GAMMAS[abs(means - brightness).argmin()])
