"""A GPU that computes the wrong thing does so silently, so its output is compared once."""

from collections.abc import Iterator

import cv2
import numpy as np

from mfgan_ros.errors import BackendError
from mfgan_ros.image.blocks import BLOCK_PX, Bytes, pack
from mfgan_ros.model.contract import Cues
from mfgan_ros.model.runtimes import Stream

# Grey levels. Half precision stays well inside both.
MEAN_TOLERANCE, WORST_TOLERANCE = 1.0, 16
CHECKED_PAIRS = 5
PATTERN_SPEED_PX = 3


def night_pattern(
    width: int, height: int, seed: int = 0, brightness: float = 16, time: int = 0
) -> Bytes:
    """Dark noisy tiles and one lamp, which move with `time`. Brighter ones would pass as day."""
    rng = np.random.default_rng(seed)
    tiles = rng.uniform(0, brightness, (height // 12 + 2, width // 12 + 2))
    scene = cv2.resize(tiles, (width, height), interpolation=cv2.INTER_NEAREST)
    cv2.circle(scene, (width // 3, height // 3), min(width, height) // 16, (255,), -1)
    scene = np.roll(scene, PATTERN_SPEED_PX * time, 1)
    return np.random.default_rng([seed, time, 1]).normal(scene, 3).clip(0, 255).astype(np.uint8)


def differences(stream: Stream, reference: Stream, pairs: int) -> Iterator[tuple[float, int]]:
    """Each pair's mean and worst difference, in grey levels.

    The scene moves and its light wavers, so that a state that is lost or ignored shows.
    """
    height, width = (BLOCK_PX * size for size in stream.pair.shape[1:3])
    for time in range(pairs):
        brightness = 22 - 1.5 * abs(time % 8 - 4)
        for eye, blocks in enumerate(stream.pair):
            pack(night_pattern(width, height, eye, brightness, time), blocks)
        reference.pair[:] = stream.pair
        error = abs(stream.step(Cues(0.1))[0].astype(np.int16) - reference.step(Cues(0.1))[0])
        yield float(error.mean()), int(error.max())
    stream.reset()


def agrees(mean: float, worst: float) -> bool:
    return mean <= MEAN_TOLERANCE and worst <= WORST_TOLERANCE


def require_agreement(stream: Stream, reference: Stream, name: str) -> None:
    for number, (mean, worst) in enumerate(differences(stream, reference, CHECKED_PAIRS), 1):
        if not agrees(mean, worst):
            raise BackendError(
                f"{name} is wrong: on pair {number} of a test pattern it differs from the CPU "
                f"by {mean:.1f} grey levels, and by {worst} at worst"
            )
