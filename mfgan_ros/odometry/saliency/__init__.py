"""What draws the eye in a frame, and what kind of thing it is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mfgan_ros.image import Image
from mfgan_ros.recordings import StereoFrame

# Label numbers from 0, with the weight of those that say little about motion. All others weigh 1.
CLASS_WEIGHTS = {
    "cityscapes": {0: 0.1, 1: 0.1, 3: 0.1, 10: 0.1},  # road, sidewalk, wall, sky
    "ade20k": {0: 0.1, 2: 0.1, 3: 0.1, 5: 0.3, 82: 0.3},  # wall, sky, floor, ceiling, light
}


class Scene(NamedTuple):
    saliency: Image  # uint8, the size of the left image
    labels: Image  # likewise
    classes: str = "cityscapes"

    def filtered(self) -> Image:
        """Each pixel gets its class's median saliency, times the class's weight."""
        keys = self.labels.astype(np.uint16) << 8 | self.saliency
        below = np.bincount(keys.ravel(), minlength=256**2).reshape(256, 256).cumsum(axis=1)
        medians = (2 * below >= below[:, -1:]).argmax(axis=1).astype(np.float32)
        for label, weight in CLASS_WEIGHTS[self.classes].items():
            medians[label] *= weight
        return medians[self.labels]


Parser = Callable[[StereoFrame], Scene]
