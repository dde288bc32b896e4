"""Moving night scenes, as light before it reaches a sensor, with their true optical flow."""

from typing import NamedTuple

import cv2
import numpy as np

from mfgan_ros.model.networks.motion import CELL_PX
from mfgan_ros.simulate import night
from mfgan_ros.simulate.night import Floats
from mfgan_ros.training.conditions import Rng, light_pools, log_uniform, relight, sometimes
from mfgan_ros.training.stills import ImageSet

FASTEST_PX = 45  # a frame
# How a view changes with each pixel of travel: its zoom, shear and turn, its shift, and its tilt.
DISTORTION = np.array([[1e-3, 1.5e-3, 0.8], [5e-4, 1.5e-3, 0.4], [1.5e-6, 2e-6, 0]])


class Scene(NamedTuple):
    light: Floats  # (time, height, width); daylight white is 1
    flow: Floats  # (time, 3, rows, columns): x and y to the frame before, and 1 where that is known
    periods: Floats  # (time,) frame periods since the frame before: 2 after a dropped frame


def draw_scene(image_set: ImageSet, frames: int, size: tuple[int, int], rng: Rng) -> Scene:
    """`size` is the width and height, each a multiple of the flow's cell."""
    periods = 1 + (rng.random(frames) < sometimes(rng, 0.3, 0, 0.25))
    film = _from_video if image_set.video and rng.random() < 0.6 else _from_layers
    light, flow = film(image_set, periods, size, rng)
    if rng.random() < 0.7:  # headlights and vignetting stay put while the scene moves through them
        light *= light_pools(size, rng)
    for _ in range(rng.integers(1, 4) if rng.random() < 0.3 else 0):
        _add_moving_lamp(light, rng)
    if rng.random() < 0.05:  # a cut
        cut = rng.integers(frames)
        light[cut:], flow[cut:, 2] = light[cut:, ::-1, ::-1] * log_uniform(rng, 0.2, 5), 0
    flow[0] = 0
    return Scene(light, flow, periods)


def _from_video(
    image_set: ImageSet, periods: Floats, size: tuple[int, int], rng: Rng
) -> tuple[Floats, Floats]:
    """Real parallax and occlusion, whose flow is not known."""
    light = np.stack(
        [night.to_linear(view) for view in image_set.clip(periods.cumsum(), *size, rng)]
    )
    return light, np.zeros((len(periods), 3, size[1] // CELL_PX, size[0] // CELL_PX), np.float32)


def _from_layers(
    image_set: ImageSet, periods: Floats, size: tuple[int, int], rng: Rng
) -> tuple[Floats, Floats]:
    """A background, and up to two cut-outs in front of it that move in their own ways."""
    travel = _draw_travel(periods, rng)
    light = np.zeros((len(periods), *size[::-1]), np.float32)
    cells = np.mgrid[CELL_PX / 2 : size[1] : CELL_PX, CELL_PX / 2 : size[0] : CELL_PX][::-1] - 0.5
    flow = np.ones((len(periods), 3, *cells.shape[1:]), np.float32)
    for layer in range(rng.choice([1, 2, 3], p=[0.4, 0.35, 0.25])):
        own = _draw_travel(periods, rng) if rng.random() < 0.5 else travel * rng.uniform(1.1, 2)
        paint = relight(night.to_linear(image_set.patch(size[0] * 3 // 2, size[1], rng)), rng)
        views = _views(own if layer else travel, size)
        shape = _draw_shape(size, rng)
        for time, view in enumerate(views):
            seen = _seen(paint, view, size, cv2.INTER_CUBIC, cv2.BORDER_REFLECT_101).clip(0)
            back = np.linalg.solve(views[max(0, time - 1)], view)
            moved = cv2.perspectiveTransform(cells.transpose(1, 2, 0), back).transpose(2, 0, 1)
            cover = _seen(shape, view, size, cv2.INTER_LINEAR) if layer else np.ones_like(seen)
            light[time] += cover * (seen - light[time])
            covered = cover[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX] > 0.5
            flow[time, :2] = np.where(covered, moved - cells, flow[time, :2])
    return light, flow


def _draw_travel(periods: Floats, rng: Rng) -> Floats:
    """(time, 3, 3): how the view changes at each frame. It may shake, stop or start."""
    speed = rng.choice(
        [0, log_uniform(rng, 0.2, 6), log_uniform(rng, 4, FASTEST_PX)], p=[0.12, 0.4, 0.48]
    )
    turning = rng.normal(0, 0.25 * rng.random() ** 2, (len(periods), 3, 3)).cumsum(0)
    shaking = rng.normal(0, sometimes(rng, 0.4, 0, 2.5), (len(periods), 2))
    heading = rng.normal(0, 1, (3, 3)) + turning
    heading[..., :2] *= rng.random()
    travel = speed * DISTORTION * heading.clip(-2, 2) * periods[:, None, None]
    travel[:, :2, 2] += shaking * min(1, speed)
    if rng.random() < 0.1:
        travel[(np.arange(len(periods)) < rng.integers(len(periods))) ^ (rng.random() < 0.5)] = 0
    return travel


def _views(travel: Floats, size: tuple[int, int]) -> list[Floats]:
    """From each frame's pixels to a layer's. They are the same in the middle of the clip."""
    centre = np.array([[1, 0, size[0] / 2], [0, 1, size[1] / 2], [0, 0, 1]])
    views = [np.eye(3)]
    for change in travel:
        views.append(views[-1] @ centre @ (np.eye(3) + change) @ np.linalg.inv(centre))
    return [np.linalg.solve(views[len(views) // 2], view) for view in views[1:]]


def _seen(
    layer: Floats, view: Floats, size: tuple[int, int], interpolation: int, border: int = 0
) -> Floats:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(layer, view, size, flags=flags, borderMode=border)


def _draw_shape(size: tuple[int, int], rng: Rng) -> Floats:
    """Anything from a pole to the side of a lorry."""
    shape = np.zeros(size[::-1], np.float32)
    sides = [log_uniform(rng, 0.03, 1) * size[0], log_uniform(rng, 0.15, 1.5) * size[1]]
    box = rng.uniform(0, size).tolist(), sides, sometimes(rng, 0.5, 0, 180)
    return cv2.fillConvexPoly(shape, cv2.boxPoints(box).astype(np.int32), (1.0,))


def _add_moving_lamp(light: Floats, rng: Rng) -> None:
    """With its flare. It may blink, or be a speck on the lens that never moves."""
    frames, height, width = light.shape
    place, velocity = rng.uniform(0, (width, height)), rng.normal(0, log_uniform(rng, 0.1, 20), 2)
    radius, strength = log_uniform(rng, 1, 10), log_uniform(rng, 0.3, 300)
    flare, flare_px = log_uniform(rng, 1e-3, 0.05), radius * rng.uniform(2, 8)
    y, x = np.ogrid[:height, :width]
    for time in np.flatnonzero(rng.random(frames) >= sometimes(rng, 0.3, 0, 0.6)):
        across, down = place + velocity * (time - frames / 2)
        squared = np.float32((x - across) ** 2) + np.float32((y - down) ** 2)
        disc = (radius + 0.5 - np.sqrt(squared)).clip(0, 1)
        light[time] += strength * (disc + flare / (1 + squared / flare_px**2) ** 2)
