"""The benchmarks' camera and consumer. Import it first: it skips where there is no ROS."""

# ruff: noqa: E402

import numpy as np
import pytest

from mfgan_ros.ros.transport import stay_on_this_host

stay_on_this_host()
pytest.importorskip("rclpy")

from benchmarks.graph import BAD_HEADERS, MFGAN, PERIOD_NS, Rig, message
from mfgan_ros.camera import encodings
from mfgan_ros.model.files import LIGHT_MODEL

__all__ = ["BAD_HEADERS", "LIGHT", "MFGAN", "PERIOD_NS", "Rig", "message", "same_pixels"]

LIGHT = "-p", f"model:={LIGHT_MODEL}"  # compiles sooner, where the model is not the subject


def same_pixels(image, expected):
    return np.array_equal(encodings.decode(image), expected)
