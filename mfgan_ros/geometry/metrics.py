"""The field's trajectory errors, on poses that correspond row by row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.geometry.trajectory import Integers, Poses, Trajectory, rigid

KITTI_SEGMENTS_M = tuple(100.0 * n for n in range(1, 9))
KITTI_STEP_FRAMES = 10
SHORT_SEGMENTS_M = (20.0, 10.0, 5.0, 2.0, 1.0, 0.5, 0.2, 0.1)

Values = NDArray[np.float64]


def aligned(truth: Trajectory, estimate: Trajectory, with_scale: bool = False) -> Trajectory:
    """The estimate, moved to lie closest to the truth (Umeyama, 1991)."""
    target, source = truth.positions, estimate.positions
    spread = source - source.mean(axis=0)
    centred = target - target.mean(axis=0)
    rotation = best_rotation(centred, spread)
    fits_scale = with_scale and spread.any()
    scale = (centred * (spread @ rotation.T)).sum() / (spread**2).sum() if fits_scale else 1.0
    positions = scale * spread @ rotation.T + target.mean(axis=0)
    return Trajectory(rigid(rotation @ estimate.poses[:, :3, :3], positions), estimate.stamps_ns)


def best_rotation(target: Values, source: Values) -> Values:
    """The one that takes the vectors `source` (N, 3) closest to `target`."""
    u, _, vt = np.linalg.svd(target.T @ source)
    return (u * [1, 1, np.sign(np.linalg.det(u @ vt))]) @ vt


def absolute_error_m(truth: Trajectory, estimate: Trajectory) -> float:
    """ATE of an estimate that is aligned already."""
    return rms(np.linalg.norm(truth.positions - estimate.positions, axis=1))


def motion_errors(
    truth: Trajectory, estimate: Trajectory, first: Integers, last: Integers
) -> tuple[Values, Values]:
    """Metres and degrees by which the motion from each `first` pose to its `last` is wrong."""
    true, estimated = (np.linalg.solve(t.poses[first], t.poses[last]) for t in (truth, estimate))
    error = np.linalg.solve(true, estimated)
    return np.linalg.norm(error[:, :3, 3], axis=1), _angles_deg(error)


def segment_lengths(path_m: float) -> tuple[float, ...]:
    """KITTI's where the path has room for one, else a shorter one that fits in it twice."""
    if path_m > KITTI_SEGMENTS_M[0]:
        return KITTI_SEGMENTS_M
    return tuple(length for length in SHORT_SEGMENTS_M if 2 * length <= path_m)[:1]


def segments(
    truth: Trajectory, lengths_m: Sequence[float], stretches: Integers | None = None
) -> tuple[Integers, Integers, Values]:
    """First row, last row and length of every segment whose ends have the same `stretches`."""
    distances = truth.distances_m
    step = KITTI_STEP_FRAMES if tuple(lengths_m) == KITTI_SEGMENTS_M else 1
    starts = np.arange(0, len(truth), step)
    first, lengths = np.tile(starts, len(lengths_m)), np.repeat(lengths_m, len(starts))
    last = np.searchsorted(distances, distances[first] + lengths, side="right")
    fits = last < len(truth)
    if stretches is not None:
        fits[fits] = stretches[first[fits]] == stretches[last[fits]]
    return first[fits], last[fits], lengths[fits]


def drift(
    truth: Trajectory,
    estimate: Trajectory,
    lengths_m: Sequence[float],
    stretches: Integers | None = None,
) -> tuple[float, float] | tuple[None, None]:
    """KITTI's t_rel in percent and r_rel in degrees per 100 m, if any segment fits."""
    first, last, lengths = segments(truth, lengths_m, stretches)
    if not len(first):
        return None, None
    metres, degrees = motion_errors(truth, estimate, first, last)
    return float(100 * np.mean(metres / lengths)), float(100 * np.mean(degrees / lengths))


def rms(values: Values) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _angles_deg(poses: Poses) -> Values:
    """The arc cosine of the trace alone would turn a file's rounding into error."""
    r = poses[:, :3, :3]
    twice_sine = np.linalg.norm(r - r.transpose(0, 2, 1), axis=(1, 2)) / np.sqrt(2)
    return np.degrees(np.arctan2(twice_sine, np.trace(r, axis1=1, axis2=2) - 1))
