"""Frames that say nothing of motion, because the camera gave no new picture."""

from collections.abc import Iterable, Iterator

import numpy as np

from mfgan_ros.recordings import StereoFrame


def with_stalls(frames: Iterable[StereoFrame]) -> Iterator[tuple[StereoFrame, bool]]:
    """Each frame, and whether an eye repeats exactly, which noise rules out even at rest."""
    before = None
    for frame in frames:
        yield frame, before is not None and any(map(np.array_equal, frame.eyes, before.eyes))
        before = frame
