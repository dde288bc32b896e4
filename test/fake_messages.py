"""Objects with the fields of image messages, for the code that needs no ROS."""

from types import SimpleNamespace

import cv2

from benchmarks.fake_camera import dark, raw
from benchmarks.machine import wait_until

__all__ = ["compress", "compressed", "dark", "raw", "wait_until"]


def compress(image, codec="png"):
    """The `format` and `data` of a CompressedImage, as image_transport spells them."""
    encoding = "mono8" if image.ndim == 2 else "bgr8"
    return f"{encoding}; {codec} compressed {encoding}", cv2.imencode(f".{codec}", image)[
        1
    ].tobytes()


def compressed(data, format="jpeg"):
    return SimpleNamespace(format=format, data=bytes(data))
