"""Times enhancers against each other, so that whatever slows the machine slows them all."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mfgan_ros.enhancer import Enhancer
from mfgan_ros.image import Image
from mfgan_ros.model.runtimes.self_check import night_pattern

ROUNDS = 5
WARM_UP_PAIRS = 2  # in each round: the one before has emptied the caches
PAUSE_S = 0.05  # the threads of the one before may still be spinning


class Timing(NamedTuple):
    median_ms: float
    p99_ms: float


def night_pairs(width: int, height: int, colour: bool = False) -> list[tuple[Image, Image]]:
    """Several, because a camera never hands over memory that is already in the cache."""

    def image(seed: int) -> Image:
        planes = [night_pattern(width, height, 3 * seed + n) for n in range(3 if colour else 1)]
        return np.dstack(planes) if colour else planes[0]

    return [(image(2 * n), image(2 * n + 1)) for n in range(3)]


def time_side_by_side(
    enhancers: Mapping[str, Enhancer], pairs: Sequence[tuple[Image, Image]], repeats: int = 100
) -> dict[str, Timing]:
    """From arrays in to arrays out, taking turns."""
    durations: dict[str, list[float]] = {name: [] for name in enhancers}
    for _ in range(ROUNDS):
        for name, enhancer in enhancers.items():
            time.sleep(PAUSE_S)
            for count in range(-WARM_UP_PAIRS, max(1, repeats // ROUNDS)):
                started = time.perf_counter()
                enhancer(*pairs[count % len(pairs)])
                if count >= 0:
                    durations[name].append(1e3 * (time.perf_counter() - started))
    return {name: Timing(*np.percentile(ms, [50, 99]).tolist()) for name, ms in durations.items()}
