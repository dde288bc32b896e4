"""times.txt and poses.txt, which have one line for each frame."""

import logging
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.image_files import frame_number
from mfgan_ros.recordings.poses import read_trajectory, write_trajectory
from mfgan_ros.recordings.sequence import FilePair
from mfgan_ros.recordings.text import ns_to_seconds, read_rows, seconds_to_ns
from mfgan_ros.recordings.trajectory import Trajectory

log = logging.getLogger(__name__)


def warn_of_gaps(root: Path, numbers: list[int]) -> None:
    missing = numbers[-1] - numbers[0] + 1 - len(numbers)
    if missing > 0:
        first = next(n for n, number in enumerate(numbers, numbers[0]) if n != number)
        log.warning("%s: both eyes lack %d of the frames, first number %d", root, missing, first)


def paced(names: list[tuple[str, str]], numbers: Sequence[int], period_ns: float) -> list[FilePair]:
    """Pairs without times of their own, stamped by their frame numbers."""
    return [FilePair(round(n * period_ns), *pair) for n, pair in zip(numbers, names, strict=True)]


def rows_of_frames(path: Path, rows: int, pairs: int, numbers: Sequence[int]) -> list[int]:
    """Where files are named by frame number, a list may also cover frames that were left out."""
    if rows == pairs:
        return list(range(rows))
    if not numbers or numbers[-1] >= rows:
        raise MfganError(f"{path} has {rows} lines, which do not fit the {pairs} pairs")
    return list(numbers)


def timed(
    names: list[tuple[str, str]],
    path: Path,
    numbers: Sequence[int] = (),
    parse: Callable[[str], int] = seconds_to_ns,
) -> list[FilePair]:
    """Pairs stamped by the lines of a file."""
    times = read_rows(path, lambda fields: parse(" ".join(fields)))
    for entry, (earlier, later) in enumerate(pairwise(times), start=2):
        if later <= earlier:
            raise MfganError(f"{path}: time number {entry} is no later than the one before it")
    if times and max(-times[0], times[-1]) >= 2**63:
        raise MfganError(f"{path}: {times[-1] / 1e9:g} is too large for a time in seconds")
    rows = rows_of_frames(path, len(times), len(names), numbers)
    return [FilePair(times[row], *pair) for row, pair in zip(rows, names, strict=True)]


def write_times(path: Path, stamps_ns: Sequence[int]) -> None:
    path.write_text("".join(f"{ns_to_seconds(stamp)}\n" for stamp in stamps_ns))


def copy_lines(source: Path, target: Path, numbers: Sequence[int], kept: Sequence[int]) -> None:
    """Copy the lines of the frames `kept`, which are some of the frames `numbers`."""
    lines = read_rows(source, " ".join)
    rows = rows_of_frames(source, len(lines), len(numbers), numbers)
    row_of = dict(zip(numbers, rows, strict=True))
    target.write_text("".join(f"{lines[row_of[number]]}\n" for number in kept))


def read_poses(path: Path, pairs: list[FilePair], numbers: Sequence[int] = ()) -> Trajectory | None:
    """The poses in a file, if there is one, under their frames' stamps."""
    if not path.is_file():
        return None
    truth = read_trajectory(path)
    if truth.stamps_ns is not None:
        return truth
    stamps = np.array([pair.stamp_ns for pair in pairs], np.int64)
    if truth.frames is None or np.array_equal(truth.frames, 1 + np.arange(len(pairs))):
        rows = rows_of_frames(path, len(truth), len(pairs), numbers)
        return Trajectory(truth.poses[rows], stamps)
    are_names = truth.frames[-1] >= len(pairs)  # too high to count the pairs
    wanted = numbers or [frame_number(p.left) if are_names else n for n, p in enumerate(pairs)]
    _, known, frames = np.intersect1d(truth.frames, wanted, return_indices=True)
    if not len(known):
        raise MfganError(f"{path} has no pose for any of the frames {wanted[0]} to {wanted[-1]}")
    return Trajectory(truth.poses[known], stamps[frames])


def write_poses(path: Path, truth: Trajectory | None, stamps_ns: Sequence[int]) -> None:
    """In KITTI's format if every frame has a pose, and else in TUM's, which has stamps."""
    if truth is None:
        return
    poses, covered = truth.at(np.array(stamps_ns, np.int64))
    if covered.any():
        write_trajectory(path, poses, "kitti" if covered.all() else "tum")
