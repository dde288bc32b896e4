"""A small DBoW2 vocabulary of ORB descriptors, since no ORB-SLAM3 wheel carries one."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from mfgan_ros.storage.files import staged

BRANCHES = 10
DEPTH = 4
# ORB-SLAM matches features that share a node four levels above the stated depth. Stating 6, as its
# own vocabulary does, gives the 100 groups that it was tuned for.
HEADER = f"{BRANCHES} 6 0 0"
IMAGES = 30

Bits = NDArray[np.float32]


def write_vocabulary(path: Path) -> None:
    """Cluster descriptors of seeded random scenes, so that every machine gets the same words."""
    rng = np.random.default_rng(0)
    orb = cv2.ORB.create(2000, fastThreshold=7)
    codes = np.vstack([orb.detectAndCompute(_scene(rng), None)[1] for _ in range(IMAGES)])
    lines = [HEADER, *_nodes(np.unpackbits(codes.astype(np.uint8), axis=1).astype(np.float32), rng)]
    with staged(path) as draft:
        draft.write_text("\n".join(lines))  # DBoW2 would read a final newline as one more node


def _scene(rng: np.random.Generator) -> NDArray[np.uint8]:
    """Overlapping shapes of all sizes have much the same local statistics as photographs."""
    image = np.zeros((480, 640), np.uint8)
    for size in np.sort(4 / rng.uniform(0.0005, 1, 1500) ** 0.6)[::-1]:
        corners = rng.uniform(0, (640, 480)) + rng.normal(0, size, (4, 2))
        cv2.fillPoly(image, [corners.astype(np.int32)], int(rng.integers(256)))
    noisy = cv2.GaussianBlur(image, (0, 0), 0.8) + rng.normal(0, 3, image.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def _nodes(bits: Bits, rng: np.random.Generator) -> Iterator[str]:
    """Lines of: parent, whether it is a word, 32 bytes, weight. A node's number is its line's."""
    waiting, number = deque([(0, 1, bits)]), 0
    while waiting:
        parent, level, members = waiting.popleft()
        for centre, group in _clusters(members, rng):
            number += 1
            is_word = level == DEPTH or len(group) <= BRANCHES
            weight = np.log(len(bits) / len(group)) if is_word else 0
            code = " ".join(map(str, np.packbits(centre.astype(bool))))
            yield f"{parent} {is_word:d} {code} {weight:.4f}"
            if not is_word:
                waiting.append((number, level + 1, group))


def _clusters(bits: Bits, rng: np.random.Generator) -> list[tuple[Bits, Bits]]:
    """k-means for the Hamming distance, whose centres are majority votes."""
    centres = bits[rng.choice(len(bits), BRANCHES, replace=False)]
    for _ in range(6):
        nearest = (centres.sum(axis=1) - 2 * bits @ centres.T).argmin(axis=1)
        groups = [bits[nearest == label] for label in np.unique(nearest)]
        centres = np.array([group.mean(axis=0).round() for group in groups])
    return list(zip(centres, groups, strict=True))
