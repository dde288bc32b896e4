"""Pictures for people: the camera's images above the enhanced ones."""

from collections.abc import Sequence

import cv2
import numpy as np

from mfgan_ros.image import Image

PREVIEW_WIDTH_PX = 480


def before_and_after(before: Sequence[Image], after: Sequence[Image]) -> Image:
    """Each row holds the eyes side by side, and is labelled."""
    rows = []
    for label, eyes in ("camera", before), ("enhanced", after):
        row = cv2.convertScaleAbs(np.hstack(eyes), alpha=255 / np.iinfo(eyes[0].dtype).max)
        cv2.putText(row, label, (8, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1)
        rows.append(row)
    return np.vstack(rows)


def preview(before: Image, after: Image) -> Image:
    """Of one eye, small enough for a radio link."""
    height, width = before.shape[:2]
    scale = min(PREVIEW_WIDTH_PX / width, 1)
    size = round(scale * width), max(round(scale * height), 1)
    small = ([cv2.resize(image, size, interpolation=cv2.INTER_AREA)] for image in (before, after))
    return before_and_after(*small)
