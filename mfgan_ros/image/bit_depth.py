"""16-bit images to the 8 bits that the network takes, without losing the shadows."""

import math
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mfgan_ros.image import Image, Right, as_pair, eyes_of
from mfgan_ros.image.stamps import continues

_SAMPLES = 8000  # of each eye
_HIGHEST_BLACK = 8192
_NOISE = 8  # counts; a scene that spans fewer has no brightness to speak of
_LAMP_PX = 4  # a hot pixel is smaller, also after demosaicing
_PROOF_PAIRS = 3
_BLIP_PAIRS = 7  # a range that is younger may be due to an accident
_FLICKER_PAIRS = 30  # a large light that stays off for longer has gone


class _Scene(NamedTuple):
    """Quantiles that a lamp, a hot pixel or a black border does not move."""

    dark: int
    median: int
    bright: int


class _Range(NamedTuple):
    black: int
    bits: int
    origin: _Scene  # that it was chosen for

    def suits(self, scene: _Scene) -> bool:
        clips = scene.bright - self.black >= 2**self.bits
        is_flat = scene.dark - self.black > max(scene.bright - scene.dark, _NOISE)
        return not (clips or is_flat or self.has_dimmed(self.origin.median, scene.median))

    def has_dimmed(self, before: int, now: int) -> bool:
        return 4 * max(now - self.black, _NOISE) < before - self.black


class BitDepth:
    """Takes off the black level, and with `input_bits` 0 finds the depth. Both eyes share them.

    They are held while they suit the bulk of the image: the brightness would otherwise jump each
    time a lamp entered or left the view.
    """

    def __init__(self, input_bits: int = 0) -> None:
        self._input_bits = input_bits
        self._recent: deque[_Scene] = deque(maxlen=_PROOF_PAIRS)
        self._range: _Range | None = None
        self._former: _Range | None = None
        self._age = self._unlit_for = 0  # of the range, in pairs
        self._size: tuple[int, ...] = ()
        self._last_stamp: float | None = None

    @property
    def bits(self) -> int:
        return self._range.bits if self._range else self._input_bits or 8

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        if self._size != left.shape[:2] or not continues(self._last_stamp, stamp):
            self.reset()
        self._size, self._last_stamp = left.shape[:2], stamp
        eyes = eyes_of(left, right)
        deep = [eye for eye in eyes if eye.dtype != np.uint8]
        if not deep:
            return left, right
        self._range = self._follow(deep)
        curve = _curve(self._range.black, self._range.bits)
        return as_pair(
            eye if eye.dtype == np.uint8 else curve.take(eye, mode="clip") for eye in eyes
        )

    def reset(self) -> None:
        """Judge the next pair as if it were the first."""
        self._range = self._former = None
        self._recent.clear()

    def _follow(self, eyes: Sequence[Image]) -> _Range:
        scene = _measure(eyes, 2 ** (self._input_bits or 16) - 1)
        self._recent.append(scene)
        self._age += 1
        held, former = self._range, self._former
        is_young = self._age <= _BLIP_PAIRS
        is_unlit = held and held.has_dimmed(held.origin.bright, scene.bright)
        self._unlit_for = self._unlit_for + 1 if is_unlit else 0
        patience = _PROOF_PAIRS if is_young else _FLICKER_PAIRS
        holds = held and held.suits(scene) and self._unlit_for < patience
        if former and former.suits(scene):
            was_blip = is_young and all(map(former.suits, self._recent))
            if was_blip or not holds:
                self._former, self._age, self._unlit_for = None, _BLIP_PAIRS, 0
                return former
        if held and holds:
            # What looked like the black level was a shadow, if darker ones keep showing.
            return held._replace(black=min(held.black, max(each.dark for each in self._recent)))
        self._former = None if self._unlit_for >= patience else held
        self._age = self._unlit_for = 0
        bits = self._input_bits or max((_peak(eyes, scene) - scene.dark).bit_length(), 8)
        return _Range(scene.dark, bits, scene)


def _measure(eyes: Sequence[Image], white: int) -> _Scene:
    step = math.isqrt(eyes[0].size // _SAMPLES) | 1  # odd, to meet every colour of a mosaic
    samples = np.concatenate([eye[::step, ::step].ravel() for eye in eyes])
    ranked = np.sort(samples.clip(max=white), kind="stable")
    lit = ranked[ranked > 0]
    # Zeros far below everything else are no light: a rectified border, or lost rows.
    if lit.size and (scene := _quantiles(lit)).dark > max(scene.bright / 16, _NOISE):
        ranked = lit
    dark, median, bright = _quantiles(ranked)
    is_saturated = dark == bright and dark >= 0.98 * max(2 ** dark.bit_length(), 256)
    return _Scene(0 if is_saturated else min(dark, _HIGHEST_BLACK, white // 4), median, bright)


def _quantiles(ranked: Image) -> _Scene:
    return _Scene(*(int(ranked[int(share * ranked.size)]) for share in (0.005, 0.5, 0.95)))


def _peak(eyes: Sequence[Image], scene: _Scene) -> int:
    """The brightest pixel, but for specks that outshine every patch by far."""
    square = np.ones((_LAMP_PX, _LAMP_PX), np.uint8)
    patches = (
        cv2.erode(eye, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0, 0, 0))
        for eye in eyes
    )
    patch = max(scene.bright, *(int(each.max()) for each in patches))
    limit = min(scene.dark + 4 * (patch - scene.dark), 2**16 - 1)
    return max(int(eye.max(where=eye <= limit, initial=patch)) for eye in eyes)


@lru_cache(maxsize=4)
def _curve(black: int, bits: int) -> NDArray[np.uint8]:
    levels = np.rint(255 * np.linspace(0, 1, 2**bits) ** (1 / 2.2)).astype(np.uint8)
    return np.pad(levels, (black, 0))
