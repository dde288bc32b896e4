"""times.txt and poses.txt, which have one line for each frame."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise, takewhile
from pathlib import Path

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.recordings.image_files import Names, frame_number, numbered_names
from mfgan_ros.recordings.poses import read_trajectory, write_trajectory
from mfgan_ros.recordings.sequence import FrameFiles
from mfgan_ros.recordings.stamps import ns_to_seconds, stamps_to_ns
from mfgan_ros.recordings.text import NUMBER, fields_of, finite, read_lines, read_rows

log = logging.getLogger(__name__)


def numbered(
    folders: list[Path], period_ns: float, times: Path | None = None
) -> tuple[list[FrameFiles], list[int]]:
    """Frames that are named by their numbers, and those numbers. `times` counts if it is there."""
    names, numbers = numbered_names(folders)
    if missing := numbers[-1] - numbers[0] + 1 - len(numbers):
        first = next(n for n, number in enumerate(numbers, numbers[0]) if n != number)
        log.warning("%s lacks %d of the frames, first number %d", folders[0], missing, first)
    if times and times.is_file():
        return timed(names, times, numbers), numbers
    return paced(names, numbers, period_ns), numbers


def paced(names: list[Names], numbers: Sequence[int], period_ns: float) -> list[FrameFiles]:
    """Frames without times of their own, stamped by their numbers."""
    return [FrameFiles(round(n * period_ns), own) for n, own in zip(numbers, names, strict=True)]


def rows_of_frames(path: Path, rows: int, frames: int, numbers: Sequence[int]) -> list[int]:
    """Where files are named by frame number, a list may also cover frames that were left out."""
    if rows == frames:
        return list(range(rows))
    if not numbers or numbers[-1] >= rows:
        raise MfganError(f"{path} has {rows} lines, which do not fit the {frames} frames")
    return list(numbers)


def timed(names: list[Names], path: Path, numbers: Sequence[int] = ()) -> list[FrameFiles]:
    """Frames stamped by the lines of a file: `time`, or as DSO has it `id time [exposure]`."""
    rows: list[list[str]] = []

    def add(fields: list[str]) -> None:
        if rows or any(map(NUMBER.fullmatch, fields)):  # else it is a header
            rows.append(fields)
            finite(fields, min(len(rows[0]), 3))

    read_rows(path, add)
    if not rows:
        raise MfganError(f"{path} holds no times")
    header = " ".join(takewhile(lambda line: fields_of(line) != rows[0], read_lines(path)))
    has_ids = len(rows[0]) > 1
    # DSO's header gives the exposure's unit too.
    times = stamps_to_ns(path, [row[has_ids] for row in rows], header.lower().split("exposure")[0])
    if has_ids:
        ids = [Decimal(row[0]) for row in rows]
        if any(a >= b for a, b in pairwise(ids)) or any(each != int(each) for each in ids):
            raise MfganError(f"{path}: its lines are neither 'time' nor 'id time exposure'")
        time_of = dict(zip(map(int, ids), times, strict=True))
        own = [frame_number(left) for left, *_ in names]
        if len(set(own)) == len(own) and time_of.keys() >= set(own):
            times = [time_of[number] for number in own]
        numbers = ()
    return stamped(names, path, times, numbers)


def stamped(
    names: list[Names], path: Path, times_ns: list[int], numbers: Sequence[int]
) -> list[FrameFiles]:
    """Frames with the times that were read from `path`."""
    for entry, (earlier, later) in enumerate(pairwise(times_ns), start=2):
        if later <= earlier:
            raise MfganError(f"{path}: time number {entry} is no later than the one before it")
    rows = rows_of_frames(path, len(times_ns), len(names), numbers)
    return [FrameFiles(times_ns[row], own) for row, own in zip(rows, names, strict=True)]


def write_times(path: Path, stamps_ns: Sequence[int]) -> None:
    path.write_text("".join(f"{ns_to_seconds(stamp)}\n" for stamp in stamps_ns))


def copy_lines(source: Path, target: Path, numbers: Sequence[int], kept: Sequence[int]) -> None:
    """Copy the lines of the frames `kept`, which are some of the frames `numbers`."""
    lines = read_rows(source, " ".join)
    rows = rows_of_frames(source, len(lines), len(numbers), numbers)
    row_of = dict(zip(numbers, rows, strict=True))
    target.write_text("".join(f"{lines[row_of[number]]}\n" for number in kept))


def read_poses(
    path: Path, frames: list[FrameFiles], numbers: Sequence[int] = (), usual: str = ""
) -> Trajectory | None:
    """The poses in a file, if there is one, under their frames' stamps."""
    if not path.is_file():
        return None
    truth = read_trajectory(path, usual=usual)
    if truth.stamps_ns is not None:
        return truth
    stamps = np.array([frame.stamp_ns for frame in frames], np.int64)
    if truth.frames is None or np.array_equal(truth.frames, 1 + np.arange(len(frames))):
        rows = rows_of_frames(path, len(truth), len(frames), numbers)
        return replace(truth[np.array(rows)], stamps_ns=stamps, frames=None)
    named = [frame_number(frame.names[0]) for frame in frames]
    # Numbers that are too high to count the frames are those in the files' names.
    wanted = numbers or (named if truth.frames[-1] >= len(frames) else range(len(frames)))
    _, known, posed = np.intersect1d(truth.frames, wanted, return_indices=True)
    if not len(known):
        raise MfganError(f"{path} has no pose for any of the frames {wanted[0]} to {wanted[-1]}")
    return replace(truth[known], stamps_ns=stamps[posed], frames=None)


def write_poses(path: Path, truth: Trajectory | None, stamps_ns: Sequence[int]) -> None:
    """In KITTI's format if every frame has a pose, and else in TUM's, which has stamps."""
    if truth is None:
        return
    poses, covered = truth.at(np.array(stamps_ns, np.int64))
    if covered.any():
        write_trajectory(path, poses, "kitti" if covered.all() else "tum")
