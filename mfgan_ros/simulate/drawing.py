"""Draws textured rectangles by homography, from far to near."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from mfgan_ros.camera.calibration import Camera, Matrix
from mfgan_ros.image import Image

SUPERSAMPLING = 2
STRIP_PX = 48  # a strip is shallow enough in depth for one level of detail
NEAR_M = 0.3
ZENITH, HORIZON = np.array([225, 165, 105]), np.array([242, 228, 212])
CORNERS = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]], float)

Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(eq=False)
class Surface:
    """The points corner + u across + v down, for u and v from 0 to 1. It has only a front."""

    corner: Matrix
    across: Matrix
    down: Matrix
    paint: Callable[[], Image]
    depth_order: Callable[[Matrix], tuple[float, ...]]  # from a viewpoint; larger is drawn first
    _levels: dict[tuple[int, int], Image] = field(default_factory=dict)

    @cached_property
    def texture(self) -> Image:
        return self.paint()

    def filtered(self, columns: float, rows: float) -> Image:
        """The texture averaged down to about this size, each axis by itself, with a 1 px rim."""
        full = np.array(self.texture.shape[1::-1])
        halvings = np.log2(full / np.clip([columns, rows], 1, full))
        level = round(halvings[0]), round(halvings[1])
        if level not in self._levels:
            size = np.maximum(full >> level, 1).tolist()
            small = cv2.resize(self.texture, size, interpolation=cv2.INTER_AREA)
            self._levels[level] = cv2.copyMakeBorder(small, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        return self._levels[level]


def picture(surfaces: list[Surface], camera: Camera, pose: Matrix) -> Image:
    width, height = camera.width * SUPERSAMPLING, camera.height * SUPERSAMPLING
    finer = _scaling(SUPERSAMPLING, SUPERSAMPLING, -0.5 + SUPERSAMPLING / 2)
    sky = np.linspace(ZENITH, 2 * HORIZON - ZENITH, height).clip(0, HORIZON).astype(np.uint8)
    canvas = cv2.resize(sky[:, None], (width, height), interpolation=cv2.INTER_NEAREST)
    for surface, to_surface, box in _visible(surfaces, finer @ camera.k, pose, width, height):
        for strip in _strips(box, upright=bool(surface.down[1])):
            _draw(canvas, surface, to_surface, strip)
    canvas = cv2.GaussianBlur(canvas, (3, 3), 0)  # the lens
    return cv2.resize(canvas, (camera.width, camera.height), interpolation=cv2.INTER_AREA)


def inverse_depth(surfaces: list[Surface], camera: Camera, pose: Matrix) -> Matrix:
    inverse_depths = np.zeros((camera.height, camera.width))
    for _, to_surface, box in _visible(surfaces, camera.k, pose, camera.width, camera.height):
        rows, columns = np.ogrid[box[1] : box[3], box[0] : box[2]]
        u, v, w = (a * columns + b * rows + c for a, b, c in to_surface)
        window = inverse_depths[box[1] : box[3], box[0] : box[2]]
        np.copyto(window, w, where=(u >= 0) & (u <= w) & (v >= 0) & (v <= w) & (w > window))
    return inverse_depths


def _visible(
    surfaces: list[Surface], k: Matrix, pose: Matrix, width: int, height: int
) -> Iterator[tuple[Surface, Matrix, Box]]:
    """Each with its homography from a pixel to (u, v, 1) / depth, and its place in the image."""
    eye, to_image = pose[:3, 3], k @ pose[:3, :3].T
    edges = np.array([(each.across, each.down, each.corner - eye) for each in surfaces])
    homographies = to_image @ edges.transpose(0, 2, 1)
    x, y, depth = (homographies @ CORNERS).transpose(1, 0, 2)
    beyond = np.array([depth < NEAR_M, x < -depth, x > width * depth, y > height * depth])
    seen = (np.linalg.det(edges) > 1e-3) & ~beyond.all(axis=2).any(axis=0)
    for index in sorted(np.flatnonzero(seen), key=lambda i: surfaces[i].depth_order(eye))[::-1]:
        outline = _in_front(homographies[index] @ CORNERS)
        pixels = outline[:2] / outline[2]
        left, top = np.floor(pixels.min(axis=1)).clip(0, (width, height)).astype(int)
        right, bottom = np.ceil(pixels.max(axis=1) + 1).clip(0, (width, height)).astype(int)
        if left < right and top < bottom:
            yield surfaces[index], np.linalg.inv(homographies[index]), (left, top, right, bottom)


def _in_front(corners: Matrix) -> Matrix:
    """A polygon's corners (3xN), with what lies behind the camera cut away."""
    ahead = corners[2] >= NEAR_M
    if ahead.all():
        return corners
    crossing = ahead != np.roll(ahead, -1)
    start, end = corners[:, crossing], np.roll(corners, -1, axis=1)[:, crossing]
    cuts = start + (end - start) * (NEAR_M - start[2]) / (end[2] - start[2])
    return np.hstack([corners[:, ahead], cuts])


def _strips(box: Box, upright: bool) -> list[Box]:
    left, top, right, bottom = box
    if upright:
        return [(x, top, min(x + STRIP_PX, right), bottom) for x in range(left, right, STRIP_PX)]
    step = STRIP_PX // 2  # the ground recedes faster
    return [(left, y, right, min(y + step, bottom)) for y in range(top, bottom, step)]


def _draw(canvas: Image, surface: Surface, to_surface: Matrix, strip: Box) -> None:
    left, top, right, bottom = strip
    u, v, w = to_surface @ ((left + right - 1) / 2, (top + bottom - 1) / 2, 1)
    w = max(w, 1e-3)
    nearest = np.clip([u / w, v / w], 0, 1)
    per_pixel = (to_surface[:2, :2] - np.outer(nearest, to_surface[2, :2])) / w
    texture = surface.filtered(*(1 / np.hypot(*per_pixel.T).clip(1e-6)))
    to_texture = _scaling(texture.shape[1] - 2, texture.shape[0] - 2, 0.5) @ to_surface
    cv2.warpPerspective(
        texture,
        to_texture @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]),
        (right - left, bottom - top),
        canvas[top:bottom, left:right],
        cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        cv2.BORDER_TRANSPARENT,
    )


def _scaling(x: float, y: float, shift: float) -> Matrix:
    return np.array([[x, 0, shift], [0, y, shift], [0, 0, 1]])
