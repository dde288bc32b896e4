"""How well the rows of a stereo pair match, with no budget of features."""

import cv2
import numpy as np

from mfgan_ros.image.colour import luminance


def matched_cells(left, right):
    """Cells of 40 px with two or more mutual ORB matches that a rectified pair allows."""
    orb = cv2.ORB.create(20_000)
    (here, codes), (there, others) = (
        orb.detectAndCompute(luminance(e), None) for e in (left, right)
    )
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(codes, others)
    x, y, right_x, right_y = np.array(
        [(*here[m.queryIdx].pt, *there[m.trainIdx].pt) for m in matches]
    ).T
    valid = (abs(y - right_y) <= 1.5) & (x >= right_x) & (x <= right_x + 128)
    _, counts = np.unique(np.column_stack([x, y])[valid] // 40, axis=0, return_counts=True)
    return int((counts >= 2).sum())
