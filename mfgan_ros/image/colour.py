"""The network sees luminance, which is all that SLAM reads. Colour follows at low resolution."""

import cv2
import numpy as np

from mfgan_ros.image import Image

SHRINK = 8
# Grey levels. Below about this much light, colour is mostly noise and fades to grey.
COLOUR_FLOOR = 24.0
_MIDDLE = 128


def luminance(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def recolour(enhanced: Image, original: Image) -> Image:
    """Give a grey image the hues of the BGR image that it was made from."""
    tint: Image = cv2.resize(_tint(_shrunk(enhanced), _shrunk(original)), enhanced.shape[::-1])
    grey = cv2.cvtColor(enhanced ^ _MIDDLE, cv2.COLOR_GRAY2BGR)
    # Flipping the top bit makes bytes signed, which add with saturation four times as fast.
    tint ^= _MIDDLE
    cv2.add(grey.view(np.int8), tint.view(np.int8), tint.view(np.int8))
    tint ^= _MIDDLE
    return tint


def _tint(enhanced: Image, original: Image) -> Image:
    """What to add to each channel, around the middle grey."""
    colours, after = original.astype(np.float32), enhanced.astype(np.float32)
    before = luminance(colours)
    planes = np.stack(cv2.split(colours)) - before
    planes *= (after + COLOUR_FLOOR) / (before + COLOUR_FLOOR)
    # Less colour where a channel would clip, since clipping would change the luminance.
    room = np.minimum(after, 255 - after) / abs(planes).max(0, initial=1)
    return cv2.merge(list(np.rint(planes * np.minimum(room, 1) + _MIDDLE).astype(np.uint8)))


def _shrunk(image: Image) -> Image:
    height, width = image.shape[:2]
    columns, rows = max(1, width // SHRINK), max(1, height // SHRINK)
    # Both steps have fast paths in OpenCV; a direct area resize to an odd ratio has none.
    image = cv2.resize(image, (4 * columns, 4 * rows))
    for factor in 2, 1:
        image = cv2.resize(image, (factor * columns, factor * rows), interpolation=cv2.INTER_AREA)
    return image
