"""Dead leaves: shapes of every size that cover each other, as things do in a photograph.

A denoiser learns about as much from these as from photographs (Achddou et al., 2021), and they
belong to nobody.
"""

import cv2
import numpy as np

from mfgan_ros.image import Image
from mfgan_ros.simulate.night import Floats

SIDE_PX = 640
SUPERSAMPLING = 2
LARGEST_PX = 200
MOST_LEAVES = 6000

Rng = np.random.Generator


def picture(seed: int) -> Image:
    """A grey image of several heaps, each with its own size of leaf, contrast and focus."""
    rng = np.random.default_rng(seed)
    logs = _heap(rng)
    for _ in range(rng.integers(2, 5)):
        if rng.random() < 0.5:  # a ragged edge, as of a tree
            cover = (_clouds(rng, 0.7) * 40 - rng.uniform(0, 40)).clip(0, 1)
        else:
            cover = (_leaves(rng, smallest_px=40) - 1).clip(0, 0.25) * 4
        logs += cover * (_heap(rng) - logs)
    return cv2.convertScaleAbs(np.exp(logs + 0.15 * _clouds(rng, 1.5)), alpha=100)


def _heap(rng: Rng) -> Floats:
    """The log of its brightness."""
    contrast, roughness = np.exp(rng.uniform(np.log([0.05, 0.01]), np.log([0.9, 0.2]))).tolist()
    leaves = _leaves(rng, smallest_px=2 ** rng.uniform(0, 4))
    logs = contrast * leaves + roughness * _clouds(rng, rng.uniform(0, 0.7)) + rng.normal(0, 0.45)
    return cv2.GaussianBlur(logs, (0, 0), 0.3 + rng.exponential(0.4))


def _leaves(rng: Rng, smallest_px: float) -> Floats:
    """Their shades have a spread of one. They may be round or square, long, and lie in line."""
    side = SUPERSAMPLING * SIDE_PX
    count = int(min(MOST_LEAVES, rng.uniform(0.03, 0.3) * (SIDE_PX / smallest_px) ** 2))
    radii = (smallest_px / np.sqrt(1 - rng.random(count))).clip(max=LARGEST_PX)  # no typical size
    lengths = np.exp(rng.normal(0, rng.uniform(0, 1.2), (count, 1)) * [1, -1])
    angles = rng.normal(rng.choice([0, rng.uniform(0, 180)]), rng.choice([1, 15, 90]), count)
    sizes, round_share = 2 * SUPERSAMPLING * radii[:, None] * lengths, rng.uniform(-0.5, 1.2)
    canvas = np.full((side, side), 128, np.uint8)
    for size, angle in zip(sizes.tolist(), angles.tolist(), strict=True):
        box, shade = (rng.uniform(0, side, 2).tolist(), size, angle), (rng.normal(128, 40),)
        if rng.random() < round_share:
            cv2.ellipse(canvas, box, shade, cv2.FILLED)
        else:
            cv2.fillConvexPoly(canvas, cv2.boxPoints(box).astype(np.int32), shade)
    small = cv2.resize(canvas, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return (small.astype(np.float32) - 128) / 40


def _clouds(rng: Rng, smoothness: float) -> Floats:
    """Noise at every scale, with a spread of one. Without `smoothness`, all count the same."""
    clouds: Floats = np.zeros((2, 2), np.float32)
    for halvings in range(7, -1, -1):
        clouds = cv2.resize(clouds, (SIDE_PX >> halvings,) * 2, interpolation=cv2.INTER_CUBIC)
        clouds = clouds + 2 ** (smoothness * halvings) * rng.standard_normal(
            clouds.shape, np.float32
        )
    return (clouds - clouds.mean()) / clouds.std()
