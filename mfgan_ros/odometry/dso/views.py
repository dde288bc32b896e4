"""A view says how a frame sees the world or another frame: from where, and how brightly.

It is one 6x6 matrix, with the rigid motion in its upper left 4x4 and the affine brightness
[[gain, offset], [0, 1]] in its lower right, so that views chain and invert as matrices do.
A step is (translation, rotation, log gain, offset), and is applied from the left.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
STEP_SIZE = 8
CROSS = np.cross(np.eye(3), np.eye(3)[:, None])  # for each axis, the matrix of its cross product


class Pinhole(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float

    def at_level(self, level: int) -> "Pinhole":
        return Pinhole(*(value / 2**level for value in self))

    def project(self, view: Array, pixels: Array, inverse_depth: Array) -> tuple[Array, Array]:
        """Where points of one frame lie in another, and their inverse depth there."""
        focal, centre = np.array(self[:2]), np.array(self[2:])
        points = (pixels - centre) / focal @ view[:3, :2].T + view[:3, 2]
        points += inverse_depth[:, None] * view[:3, 3]
        return points[:, :2] / points[:, 2:] * focal + centre, inverse_depth / points[:, 2]


def view_of(step: Array) -> Array:
    view = np.eye(6)
    view[:3, :3], view[:3, 3] = cv2.Rodrigues(step[3:6])[0], step[:3]
    view[4, 4:] = np.exp(np.clip(step[6], -1, 1)), step[7]  # a diverging fit must stay finite
    return view


def motion_of(view: Array) -> Array:
    """The step that has this view's motion, and no change of brightness."""
    return np.r_[view[:3, 3], cv2.Rodrigues(view[:3, :3])[0].ravel(), 0, 0]


def adjoint(views: Array) -> Array:
    """(N, 8, 8): turns a step taken before each view into the same step taken after it."""
    rotations, shifts = views[:, :3, :3], views[:, :3, 3]
    result = np.zeros((len(views), STEP_SIZE, STEP_SIZE))
    result[:, :3, :3] = result[:, 3:6, 3:6] = rotations
    result[:, :3, 3:6] = (shifts @ CROSS.reshape(3, 9)).reshape(-1, 3, 3) @ rotations
    result[:, 6, 6], result[:, 7, 6], result[:, 7, 7] = 1, -views[:, 4, 5], views[:, 4, 4]
    return result
