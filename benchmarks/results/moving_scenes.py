"""Small noisy scenes whose truth is known exactly. They show what a memory of the past can harm."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat

import cv2
import numpy as np

from mfgan_ros.enhancer import Enhancer
from mfgan_ros.image import Image
from mfgan_ros.simulate.night import Night

WIDTH, HEIGHT = 192, 128
RATE_HZ = 10
DARKNESS = 10  # the street then gives about ten electrons a pixel, and a lamp nears white
MOST_TRAIL_PERCENT = MOST_CREEP_PERCENT = 5.0
MOST_OFFSET_PX = 0.2

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Mover:
    """Crosses the lit part of a still street, from the left."""

    image: Image
    speed_px: int  # a frame


@dataclass(frozen=True)
class Crossing:
    trail_percent: float  # of its contrast, at the worst of the last three places that it left
    offset_px: float  # from where it shows when it is parked there


@dataclass(frozen=True)
class StopAndGo:
    creep_percent: float  # how the picture changes while nothing moves, as a share of its contrast
    standing_offset_px: float  # at the end of the standstill
    leaving_offset_px: float  # in the worst half second of driving off


def _texture(height: int, width: int, low: int, high: int, seed: int) -> Image:
    """Blotches of two grey levels, whose soft edges can be shifted by part of a pixel."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), 3)
    return cv2.GaussianBlur(np.where(noise > 0, high, low).astype(np.float32), (0, 0), 1)


STREET = _texture(HEIGHT, 2 * WIDTH, 8, 32, seed=0)
CAR = Mover(_texture(32, 48, 45, 90, seed=1), speed_px=8)
LAMP = Mover(np.full((12, 12), 255, np.float32), speed_px=6)


def crossing(make_enhancer: Callable[[], Enhancer], mover: Mover, repeats: int = 8) -> Crossing:
    """Against the same thing parked where the moving one ends, since a halo is not a trail."""
    (height, width), top, end = mover.image.shape, 84, 96
    rows, steps = slice(top, top + height), end // mover.speed_px

    def scene(left: int) -> Image:
        day = STREET[:, :WIDTH].copy()
        day[rows, left : left + width] = mover.image
        return day

    def last_output(days: list[Image]) -> Image:
        runs = [list(_outputs(make_enhancer(), days, seed))[-1] for seed in range(repeats)]
        return np.mean(runs, axis=0)

    passing = [scene(end - mover.speed_px * back) for back in range(steps, -1, -1)]
    moved, parked = last_output(passing), last_output(passing[-1:] * len(passing))
    strips = [
        np.s_[rows, end - mover.speed_px * (n + 1) : end - mover.speed_px * n] for n in range(3)
    ]
    contrast = parked[rows, end : end + width].mean() - np.mean([parked[s] for s in strips])
    trail = max(abs((moved - parked)[strip].mean()) for strip in strips)
    around = np.s_[top - 4 : top + height + 4, end - 4 : end + width + 4]
    offset = np.hypot(
        *(_offset_px(moved, passing[-1], around) - _offset_px(parked, passing[-1], around))
    )
    return Crossing(float(100 * trail / abs(contrast)), float(offset))


def stop_and_go(make_enhancer: Callable[[], Enhancer], standstill_s: float) -> StopAndGo:
    """The camera stands, and then gathers speed up to 6 px a frame."""
    standing, lit = round(standstill_s * RATE_HZ), np.s_[56:-8, 32:-32]
    stretch = min(standing // 3, 10 * RATE_HZ)
    leaving = [_street_at(0.1 * frame**2) for frame in range(1, 31)]
    outputs = _outputs(make_enhancer(), chain(repeat(_street_at(0), standing), leaving), seed=0)
    early = np.mean(list(islice(outputs, stretch, 2 * stretch)), axis=0)  # once it has settled
    late = np.mean(list(islice(outputs, standing - 3 * stretch, standing - 2 * stretch)), axis=0)
    change = cv2.GaussianBlur(late - early, (0, 0), 3)[lit]
    offsets = np.array([_offset_px(*both, lit) for both in zip(outputs, leaving, strict=True)])
    return StopAndGo(
        creep_percent=float(100 * np.sqrt(np.square(change).mean()) / early[lit].std()),
        standing_offset_px=float(np.hypot(*_offset_px(late, _street_at(0), lit))),
        leaving_offset_px=float(
            np.hypot(*offsets.reshape(-1, RATE_HZ // 2, 2).mean(axis=1).T).max()
        ),
    )


def _street_at(x_px: float) -> Image:
    shift = np.array([[1, 0, -x_px], [0, 1, 0]], float)
    return cv2.warpAffine(STREET, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def _outputs(enhancer: Enhancer, days: Iterable[Image], seed: int) -> Iterator[Image]:
    """The mean of both eyes, which see one scene with noise of their own."""
    night = Night(DARKNESS, seed=seed)
    for number, day in enumerate(days):
        eye = np.rint(day).astype(np.uint8)
        yield np.mean(enhancer(*night(eye, eye), number / RATE_HZ), axis=0)


def _offset_px(output: Image, truth: Image, window: Window) -> Image:
    """The x and y by which the output's detail lies off the truth's, whatever its tone."""
    seen, true = (
        cv2.GaussianBlur(each, (0, 0), 1.5) - cv2.GaussianBlur(each, (0, 0), 4)
        for each in (output, truth)
    )
    down, across = np.gradient(true)
    terms = np.column_stack([each[window].ravel() for each in (true, across, down)])
    gain, *shift = np.linalg.lstsq(terms, seen[window].ravel(), rcond=None)[0]
    return -np.array(shift) / gain
