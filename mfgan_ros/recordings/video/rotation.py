"""A display matrix says how to turn or mirror a stored frame, so that it stands upright."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.image import Image

DisplayMatrix = NDArray[np.int32]  # 3x3; a row (x, y, 1) times it is where that pixel is shown

UPRIGHT = np.diag([1 << 16, 1 << 16, 1 << 30]).astype(np.int32)


def display_matrix(frame: Any) -> DisplayMatrix:
    stored = frame.side_data.get("DISPLAYMATRIX")
    return UPRIGHT if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)


def turned(image: Image, matrix: DisplayMatrix) -> Image:
    """By the nearest quarter turn. The transposed matrix turns it back."""
    (a, b), (c, d) = matrix[:2, :2]
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return np.ascontiguousarray(image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
