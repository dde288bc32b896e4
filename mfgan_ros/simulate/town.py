"""Four blocks on a grid of square lots, and the route around them.

x points east, y down and z north. Lot (i, j) is centred on x = i LOT_M, z = j LOT_M.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import cv2
import numpy as np

from mfgan_ros.camera.calibration import Matrix
from mfgan_ros.geometry.trajectory import rigid
from mfgan_ros.image import Image
from mfgan_ros.simulate import textures
from mfgan_ros.simulate.drawing import Surface
from mfgan_ros.simulate.textures import LOT_M, STOREY_M, Canvas

STREETS = (0, 4, 8)
ROUTE = np.array([(0, 0), (0, 4), (4, 4), (4, 8), (8, 8), (8, 0), (0, 0)]) * LOT_M
START_M = 30.0
CAMERA_HEIGHT_M = 1.65
SUNLIGHT = {(0, -1): 1.0, (-1, 0): 0.92, (1, 0): 0.78, (0, 1): 0.7}  # by the way a wall faces
EAST, DOWN, NORTH = np.eye(3)

Lot = tuple[int, int]
Face = tuple[Matrix, Matrix, Matrix, float, Callable[[Canvas], None]]  # ..., light, painter


def drive(distances_m: Matrix) -> Matrix:
    """The camera's poses. The car slows for each corner, and sways a little on its springs."""
    corners_m = np.r_[0, np.cumsum(np.abs(np.diff(ROUTE, axis=0)).sum(axis=1))]
    window = np.linspace(-24, 24, 481)
    weights = np.exp(-0.5 * (window / 6) ** 2)
    along = (START_M + distances_m[:, None] + window) % corners_m[-1]
    route = np.array([np.interp(along, corners_m, axis) for axis in ROUTE.T])
    x, z = route @ weights / weights.sum()
    yaw = np.arctan2(*(route @ (window * weights)))
    sway = np.column_stack([0.004 * np.sin(distances_m / 1.3), 0 * x, 0.004 * np.sin(x + z)])
    rotations = [
        cv2.Rodrigues(DOWN * turn)[0] @ cv2.Rodrigues(tilt)[0]
        for turn, tilt in zip(yaw, sway, strict=True)
    ]
    y = 0.015 * np.sin(distances_m / 1.7) - CAMERA_HEIGHT_M
    return rigid(np.array(rotations), np.column_stack([x, y, z]))


def build(seed: int) -> list[Surface]:
    rng = np.random.default_rng(seed)
    indices = range(-1, STREETS[-1] + 2)
    lots = list(product(indices, indices))
    storeys = {lot: 0 if _is_street(lot) else int(rng.integers(2, 6)) for lot in lots}
    surfaces = []
    for lot in lots:
        for face in _building(lot, storeys) if storeys[lot] else _street(lot, rng):
            corner, across, down, light, painter = face
            size_m = float(np.linalg.norm(across)), float(np.linalg.norm(down))
            paint = partial(_paint, painter, size_m, light, int(rng.integers(2**32)))
            order = partial(_depth_order, lot, corner + (across + down) / 2)
            surfaces.append(Surface(corner, across, down, paint, order))
    return surfaces


def _is_street(lot: Lot) -> bool:
    return min(lot) >= 0 and max(lot) <= STREETS[-1] and any(index in STREETS for index in lot)


def _paint(
    painter: Callable[[Canvas], None], size_m: tuple[float, float], light: float, seed: int
) -> Image:
    canvas = Canvas(*size_m, np.random.default_rng(seed))
    painter(canvas)
    return canvas.weathered(light)


def _depth_order(lot: Lot, centre: Matrix, eye: Matrix) -> tuple[float, ...]:
    """Ground first. On a grid, nothing can hide a lot that is fewer steps away than itself."""
    steps = abs(lot[0] - round(eye[0] / LOT_M)) + abs(lot[1] - round(eye[2] / LOT_M))
    return centre[1] == 0, steps, math.dist(centre, eye)


def _wall(centre: Matrix, facing: Lot, width: float, top: float, bottom: float) -> list[Matrix]:
    across = np.array([-facing[1], 0, facing[0]]) * width
    return [centre - across / 2 - top * DOWN, across, (top - bottom) * DOWN]


def _building(lot: Lot, storeys: dict[Lot, int]) -> Iterator[Face]:
    for (east, north), light in SUNLIGHT.items():
        hidden = storeys.get((lot[0] + east, lot[1] + north), 99)
        if hidden < storeys[lot]:
            centre = np.array([lot[0] + east / 2, 0, lot[1] + north / 2]) * LOT_M
            heights = storeys[lot] * STOREY_M, hidden * STOREY_M
            corner, across, down = _wall(centre, (east, north), LOT_M, *heights)
            yield corner, across, down, light, textures.gable if hidden else textures.facade


def _street(lot: Lot, rng: np.random.Generator) -> Iterator[Face]:
    centre = np.array([lot[0], 0, lot[1]]) * LOT_M
    along, side = (NORTH, EAST) if lot[0] in STREETS else (EAST, -NORTH)
    is_crossing = lot[0] in STREETS and lot[1] in STREETS
    painter = textures.crossing if is_crossing else textures.road
    yield centre + (along - side) * LOT_M / 2, side * LOT_M, -along * LOT_M, 1.0, painter
    for kerb in () if is_crossing else (-side, side):
        post = centre + 4.9 * kerb + rng.uniform(4, 6) * along
        yield from _box(post, along * 0.14, 0.14, 3.2, textures.post, textures.post)
        if rng.random() < 0.45:
            colour = rng.uniform(50, 235) * rng.uniform(0.6, 1, 3)
            paints = (partial(each, colour) for each in (textures.van_side, textures.van_end))
            place = centre + 3.6 * kerb + rng.uniform(-3, 1) * along
            yield from _box(place, along * 4.8, 1.8, 2.1, *paints)


def _box(
    centre: Matrix, length: Matrix, width: float, height: float, *painters: Callable[[Canvas], None]
) -> Iterator[Face]:
    """Taller than the camera, so it needs no top. The painters are for its sides and its ends."""
    long = float(np.linalg.norm(length))
    for (east, north), light in SUNLIGHT.items():
        outward = np.array([east, 0, north])
        is_end = bool(outward @ length)
        wide, deep = (width, long) if is_end else (long, width)
        corner, across, down = _wall(centre + outward * deep / 2, (east, north), wide, height, 0)
        yield corner, across, down, light, painters[is_end]
