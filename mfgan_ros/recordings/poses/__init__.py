"""Pose files: those of `formats` are read, KITTI and TUM written."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, rotations
from mfgan_ros.recordings.poses.formats import HOW_TO_NAME, readings
from mfgan_ros.recordings.poses.table import read_table
from mfgan_ros.recordings.stamps import ns_to_seconds
from mfgan_ros.storage.files import staged

FORMATS = ("kitti", "tum")


def read_trajectory(path: Path | str, may_be_lost: bool = False, usual: str = "") -> Trajectory:
    """Read a pose file that leaves no doubt of its columns, or may have the `usual` ones.

    Rows of NaN are lost frames. TartanAir and RobotCar poses come back as those of the camera.
    """
    found = read_readings(path, may_be_lost=may_be_lost)
    if usual in found:
        return found[usual]
    if len(found) > 1:
        raise doubt(path, found)
    return next(iter(found.values()))


def read_readings(
    path: Path | str, columns: str = "", may_be_lost: bool = False
) -> dict[str, Trajectory]:
    """Each way to read a pose file, by the names of its columns. `columns` replaces its header."""
    found = readings(read_table(Path(path)), columns)
    return {names: _of_known_poses(each, path, may_be_lost) for names, each in found.items()}


def doubt(path: Path | str, columns: Iterable[str]) -> MfganError:
    return MfganError(f"{path} may hold {' or '.join(map(repr, columns))}; {HOW_TO_NAME}")


def write_trajectory(path: Path | str, trajectory: Trajectory, format: str = "kitti") -> None:
    """Write one pose a line. TUM needs stamps, and keeps them to the nanosecond."""
    if format == "kitti":
        lines = [" ".join(f"{value:.12g}" for value in pose[:3].flat) for pose in trajectory.poses]
    elif trajectory.stamps_ns is None:
        raise MfganError("the TUM format needs stamps, and this trajectory has none")
    else:
        quaternions = rotations().from_matrix(trajectory.poses[:, :3, :3]).as_quat()
        rows = np.hstack([trajectory.positions, quaternions])
        lines = [
            f"{ns_to_seconds(stamp)} " + " ".join(f"{value:.9f}" for value in row)
            for stamp, row in zip(trajectory.stamps_ns.tolist(), rows, strict=True)
        ]
    with staged(Path(path)) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines))


def _of_known_poses(trajectory: Trajectory, path: Path | str, may_be_lost: bool) -> Trajectory:
    known = np.flatnonzero(np.isfinite(trajectory.poses).all(axis=(1, 2)))
    if not len(known) and not may_be_lost:
        raise MfganError(f"{path} holds no finite pose")
    if trajectory.stamps_ns is None:
        if trajectory.frames is None and len(known) < len(trajectory):
            trajectory = replace(trajectory, frames=np.arange(len(trajectory)))
        return trajectory[known]
    unique, rows = np.unique(trajectory.stamps_ns[known], return_index=True)
    if len(unique) < len(known) / 2:
        raise MfganError(f"{path}: most stamps repeat; were they rounded when the file was saved?")
    return trajectory[known[rows]]
