"""Dark images, and objects with the fields of image messages. Needs no ROS."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfgan_ros.image import Image


def dark(width: int = 64, height: int = 48, channels: Sequence[int] = (), seed: int = 0) -> Image:
    return np.random.default_rng(seed).integers(2, 30, (height, width, *channels), np.uint8)


def raw(pixels: Image, encoding: str, stamp_ns: int = 0, **overrides: Any) -> SimpleNamespace:
    pixels = np.ascontiguousarray(pixels)
    sec, nanosec = divmod(stamp_ns, 10**9)
    fields = {
        "header": SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec)),
        "encoding": encoding,
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "step": pixels[0].nbytes,
        "is_bigendian": 0,
        "data": pixels.tobytes(),
    }
    return SimpleNamespace(**fields | overrides)
