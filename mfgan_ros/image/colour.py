"""The network sees luminance, which is all that SLAM reads. Colour follows at low resolution."""

import cv2
import numpy as np

from mfgan_ros.image import Image

SHRINK = 8
SHARED_ROWS = 4  # get the same tint, since enlarging it is the slowest part
# Grey levels. Below about this much light, colour is mostly noise and fades to grey.
COLOUR_FLOOR = 24.0
_MIDDLE = 128


def luminance(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def recolour(enhanced: Image, original: Image) -> Image:
    """Give a grey image the hues of the BGR image that it was made from."""
    height, width = enhanced.shape
    tint = _tint(_shrunk(enhanced), _shrunk(original))
    # Flipping the top bit makes bytes signed, which add with saturation four times as fast.
    tint = np.asarray(cv2.resize(tint, (width, -(-height // SHARED_ROWS))), np.uint8) ^ _MIDDLE
    coloured: Image = cv2.cvtColor(enhanced ^ _MIDDLE, cv2.COLOR_GRAY2BGR)
    for first in range(min(SHARED_ROWS, height)):
        rows = coloured[first::SHARED_ROWS].view(np.int8)
        cv2.add(rows, tint[: len(rows)].view(np.int8), rows)
    coloured ^= _MIDDLE
    return coloured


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
    """Both steps have fast paths in OpenCV; a direct area resize has none."""
    return cv2.pyrDown(cv2.resize(image, [max(1, 2 * n // SHRINK) for n in image.shape[1::-1]]))
