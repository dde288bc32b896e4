"""Small scenes for tests of the model's output."""

from functools import cache

import cv2
import numpy as np

from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.simulate.night import Night


@cache
def day_pair(index=0, width=320, height=192):
    frame = RenderedDrive(width, height).frame(index)
    return tuple(cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) for eye in (frame.left, frame.right))


def night_pair(index=0, darkness=100, width=320, height=192):
    return Night(darkness, seed=index)(*day_pair(index, width, height))


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float))


def corners(image):
    """As many as ORB-SLAM's first threshold finds."""
    return len(cv2.FastFeatureDetector.create(20).detect(image))
