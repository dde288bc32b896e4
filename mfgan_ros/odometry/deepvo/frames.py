"""What the network sees of a frame, in training and in use."""

import cv2
import numpy as np

from mfgan_ros.image import Image
from mfgan_ros.odometry.deepvo.network import Layout
from mfgan_ros.odometry.saliency import Parser
from mfgan_ros.recordings import StereoFrame


class Shrink:
    def __init__(self, layout: Layout) -> None:
        self._size = layout.columns, layout.rows
        self._parse: Parser | None = None
        if layout.saliency:
            from mfgan_ros.odometry.saliency.pretrained import Dino  # an extra of its own

            self._parse = Dino()

    def __call__(self, frame: StereoFrame) -> Image:
        """Bytes (channels, rows, columns): the grey left image, and perhaps its saliency."""
        planes = [frame.left, self._parse(frame).saliency] if self._parse else [frame.left]
        return np.stack([cv2.resize(p, self._size, interpolation=cv2.INTER_AREA) for p in planes])
