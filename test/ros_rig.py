"""The benchmarks' camera and consumer. Import it first: it skips where there is no ROS."""

# ruff: noqa: E402

import numpy as np
import pytest

from mfgan_ros.ros.transport import stay_on_this_host

stay_on_this_host()
pytest.importorskip("rclpy")

from benchmarks.graph import BAD_HEADERS, PERIOD_NS, Rig, message
from mfgan_ros.camera import encodings
from mfgan_ros.model.files import LIGHT_MODEL

__all__ = ["BAD_HEADERS", "LIGHT", "ONE_THREAD", "PERIOD_NS", "Rig", "message", "same_pixels"]

ONE_THREAD = "-p", "threads:=1"  # several would spin while they wait for each other's core
LIGHT = *ONE_THREAD, "-p", f"model:={LIGHT_MODEL}"  # where the model is not the subject


def same_pixels(image, expected):
    return np.array_equal(encodings.decode(image), expected)
