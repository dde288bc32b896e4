"""What a sensor adds to every image: the part of the noise that stays put as the scene moves."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from scipy.stats import median_abs_deviation
from torch.nn import functional

from mfgan_ros.image import Image
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.training.adaptation.neighbours import Neighbours

LEAST_MOVED_PX = 1.5  # at half size; any nearer, and the neighbour holds the same pattern
LEAST_SHARE = 0.25  # of the noise; the running mean of a moving camera smears a fainter one away
LEAST_MEASURED = 0.5  # of the pixels; in a slower clip, the scene would pass for a pattern
HOT_SIGMAS = 4.0


def measure_pattern(neighbours: Sequence[Neighbours]) -> Image | None:
    """(eyes, rows, columns) grey levels at half size, or None if there is too little to matter."""
    frames = [
        frame
        for segment, targets, moved_px in neighbours
        for frame in zip(segment.frames, targets, moved_px, strict=False)
    ]
    # The earlier and the later half have only the pattern in common.
    sums, squares, counts = np.zeros((3, 2, *frames[0][1].shape), np.float32)
    for number, (eyes, target, moved_px) in enumerate(frames):
        rows, columns = (side // 2 for side in eyes.shape[1:])
        new = [cv2.resize(eye[: 2 * rows, : 2 * columns] * 1.0, (columns, rows)) for eye in eyes]
        residual = np.array(new) - target[:, :rows, :columns]
        known = np.isfinite(residual) & (moved_px[:, :rows, :columns] >= LEAST_MOVED_PX)
        residual = np.where(known, residual, np.float32(0))
        place = np.s_[2 * number // len(frames), :, :rows, :columns]
        sums[place] += residual
        squares[place] += residual**2
        counts[place] += known
    measured = counts.min(0) >= len(frames) / 4
    if measured.mean() < LEAST_MEASURED:
        return None
    # Medians, because an edge that slides along itself stays put too.
    earlier, later = sums[:, measured] / counts[:, measured]
    variance = (_robust_variance(earlier + later) - _robust_variance(earlier - later)) / 4
    noise = np.median(squares.sum(0)[measured] / counts.sum(0)[measured]) - variance
    if variance <= LEAST_SHARE**2 * noise:
        return None
    # Each pixel's mean is trusted as far as it stands over its own error, as a hot pixel's does.
    count = counts.sum(0).clip(1)
    mean = sums.sum(0) / count
    error = np.maximum(noise, squares.sum(0) / count - mean**2) / count
    expected = np.maximum(variance, mean**2 - HOT_SIGMAS**2 * error)
    return np.asarray(mean * expected / (expected + error))


def with_pattern(generator: Recurrent, pattern: Image) -> Recurrent:
    levels = functional.pixel_unshuffle(torch.from_numpy(pattern)[:, None], 4)
    eyes, _, rows, columns = levels.shape
    patterned = generator.rebuilt(pattern_rows=0).rebuilt(
        pattern_rows=rows, pattern_columns=columns
    )
    assert patterned.fixed_pattern
    patterned.fixed_pattern.levels[:eyes] = levels  # an unseen eye gets none
    return patterned


def _robust_variance(values: Image) -> float:
    return float(median_abs_deviation(values, scale="normal")) ** 2
