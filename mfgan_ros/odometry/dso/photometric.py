"""DSO's photometric error and its derivatives, which tracking and bundle adjustment share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from mfgan_ros.odometry.dso.views import Array, Pinhole

PATTERN = np.array([(0, -2), (-1, -1), (1, -1), (-2, 0), (0, 0), (2, 0), (-1, 1), (0, 2)], float)
MARGIN_PX = 4  # the pattern, and the neighbours that its gradients need
HUBER_GREY = 9.0
STEEP_GREY = 50.0  # at this gradient a pixel counts half: a small shift changes it a lot
INVERSE_DEPTH, RESIDUAL = 8, 9  # the columns of a row that follow those of a step
OUTLIER_MEDIANS = 2.0

kernel = njit(cache=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")


@dataclass
class Points:
    """Patches of one image. Each has one unknown, its inverse depth."""

    pixels: Array  # (N, 2): x, y
    inverse_depth: Array  # (N,) in 1/m
    greys: Array  # (N, 8), under the pattern
    weights: Array  # (N, 8), square roots

    @classmethod
    def cut_from(cls, image: Array, pixels: Array, inverse_depth: Array) -> "Points":
        """Those too near the border are left out."""
        fits = ((pixels >= MARGIN_PX) & (pixels < np.array(image.shape[::-1]) - MARGIN_PX)).all(1)
        return cls(pixels[fits], inverse_depth[fits], *_patches(image, pixels[fits]))

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: Array) -> "Points":
        return Points(
            self.pixels[rows], self.inverse_depth[rows], self.greys[rows], self.weights[rows]
        )


class Target(NamedTuple):
    image: Array
    view: Array  # of the points' own frame
    shift_px: float = 0.0  # of its principal point, along the rows


class Residuals(NamedTuple):
    """Of N points in T targets. Weighted by gradient and by Huber; zero where out of sight."""

    rows: Array  # (T, N, 8, 10): derivatives by a step and by inverse_depth, then the residual
    by_inverse_depth: Array  # (T, N, 10): each patch's rows, weighted by that column and summed
    energies: Array  # (T, N); infinite where out of sight

    @classmethod
    def of(cls, points: Points, camera: Pinhole, targets: list[Target]) -> "Residuals":
        shape = len(targets), len(points)
        result = cls(
            np.empty((*shape, len(PATTERN), RESIDUAL + 1), np.float32),
            np.zeros((*shape, RESIDUAL + 1), np.float32),
            np.empty(shape),
        )
        patches = points.pixels, points.inverse_depth, points.greys, points.weights
        for target, *outputs in zip(targets, *result, strict=True):
            _linearise(*patches, *camera, *target, *outputs)
        return result

    def products(self, weights: Array) -> Array:
        """(T, 10, 10): the normal equations of each target, given a weight for each patch."""
        rows = self.rows * np.sqrt(weights, dtype=np.float32)[..., None, None]
        rows = rows.reshape(len(rows), -1, RESIDUAL + 1)
        return np.asarray(rows.transpose(0, 2, 1) @ rows, float)


def typical_energy(energies: Array) -> float:
    """The median of the patches in sight, but no less than rounding to 8 bits would cause."""
    seen = energies[energies < np.inf]
    return max(1.0, float(np.partition(seen, len(seen) // 2)[len(seen) // 2])) if len(seen) else 1.0


def patch_weights(energies: Array, typical: float) -> Array:
    """Fades out whole patches that are hidden, or that move by themselves."""
    return 1 / (1 + (energies / (OUTLIER_MEDIANS * typical)) ** 2)


@kernel
def _sample(image: Array, x: float, y: float) -> tuple[float, float, float]:
    """The grey level and its gradient, both interpolated bilinearly."""
    # Unsigned indices spare the test for negative ones.
    x0, x1, x2, x3 = np.uint32(x - 1), np.uint32(x), np.uint32(x + 1), np.uint32(x + 2)
    y0, y1, y2, y3 = np.uint32(y - 1), np.uint32(y), np.uint32(y + 1), np.uint32(y + 2)
    right, down = np.float32(x - x1), np.float32(y - y1)
    c0 = image[y1, x0] + down * (image[y2, x0] - image[y1, x0])
    c1 = image[y1, x1] + down * (image[y2, x1] - image[y1, x1])
    c2 = image[y1, x2] + down * (image[y2, x2] - image[y1, x2])
    c3 = image[y1, x3] + down * (image[y2, x3] - image[y1, x3])
    rise1, rise2 = image[y2, x1] - image[y0, x1], image[y2, x2] - image[y0, x2]
    rise1 += down * (image[y3, x1] - image[y1, x1] - rise1)
    rise2 += down * (image[y3, x2] - image[y1, x2] - rise2)
    along = c2 - c0 + right * (c3 - c1 - c2 + c0)
    return c1 + right * (c2 - c1), 0.5 * along, 0.5 * (rise1 + right * (rise2 - rise1))


@kernel
def _patches(image: Array, pixels: Array) -> tuple[Array, Array]:
    greys, weights = np.empty((len(pixels), len(PATTERN))), np.empty((len(pixels), len(PATTERN)))
    for n in range(len(pixels)):
        for k in range(len(PATTERN)):
            grey, dx, dy = _sample(
                image, pixels[n, 0] + PATTERN[k, 0], pixels[n, 1] + PATTERN[k, 1]
            )
            greys[n, k] = grey
            weights[n, k] = STEEP_GREY / np.sqrt(STEEP_GREY**2 + dx * dx + dy * dy)
    return greys, weights


@kernel
def _linearise(
    pixels: Array,
    inverse_depth: Array,
    greys: Array,
    weights: Array,
    fx: float,
    fy: float,
    cx: float,
    cy: float,
    image: Array,
    view: Array,
    shift_px: float,
    rows: Array,
    by_inverse_depth: Array,
    energies: Array,
) -> None:
    height, width = image.shape
    tx, ty, tz = view[0, 3], view[1, 3], view[2, 3]
    for n in range(len(pixels)):
        energy, near = 0.0, inverse_depth[n]
        for k in range(len(PATTERN)):
            ray_x = (pixels[n, 0] + PATTERN[k, 0] - cx) / fx
            ray_y = (pixels[n, 1] + PATTERN[k, 1] - cy) / fy
            zoom = 1 / (view[2, 0] * ray_x + view[2, 1] * ray_y + view[2, 2] + tz * near)
            x = (view[0, 0] * ray_x + view[0, 1] * ray_y + view[0, 2] + tx * near) * zoom
            y = (view[1, 0] * ray_x + view[1, 1] * ray_y + view[1, 2] + ty * near) * zoom
            u, v = fx * x + cx + shift_px, fy * y + cy
            if not (zoom > 0 and 1 <= u < width - 2.01 and 1 <= v < height - 2.01):
                energy = np.inf
                break
            grey, du, dv = _sample(image, u, v)
            expected = view[4, 4] * greys[n, k] + view[4, 5]
            weight, error = weights[n, k], grey - expected
            if abs(error) > HUBER_GREY:
                weight *= np.sqrt(HUBER_GREY / abs(error))
            dx, dy = weight * du * fx, weight * dv * fy
            dz = -dx * x - dy * y
            rows[n, k, 0] = dx * near * zoom
            rows[n, k, 1] = dy * near * zoom
            rows[n, k, 2] = dz * near * zoom
            rows[n, k, 3] = y * dz - dy
            rows[n, k, 4] = dx - x * dz
            rows[n, k, 5] = x * dy - y * dx
            rows[n, k, 6] = -weight * expected
            rows[n, k, 7] = -weight
            rows[n, k, INVERSE_DEPTH] = (dx * tx + dy * ty + dz * tz) * zoom
            rows[n, k, RESIDUAL] = weight * error
            energy += (weight * error) ** 2
        energies[n] = energy
        for column in range(RESIDUAL + 1):
            total = np.float32(0)
            for k in range(len(PATTERN)):
                if energy == np.inf:
                    rows[n, k, column] = 0
                else:
                    total += rows[n, k, INVERSE_DEPTH] * rows[n, k, column]
            by_inverse_depth[n, column] = total
