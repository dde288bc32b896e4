"""KITTI raw, "synced+rectified": image_00 to image_03, oxts, and the day's calibration files."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mfgan_ros.camera.calibration import Matrix
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, rigid, rotations
from mfgan_ros.recordings import frame_lists, kitti
from mfgan_ros.recordings.image_files import child, frame_number
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.sequence import FrameFiles, ImageSequence, beside, first_size, parts_of
from mfgan_ros.recordings.text import finite, read_rows

PARTS = r"image_0\d|oxts|velodyne_points"
CALIBRATIONS = ("calib_cam_to_cam.txt", "calib_velo_to_cam.txt", "calib_imu_to_velo.txt")
EARTH_RADIUS_M = 6_378_137

log = logging.getLogger(__name__)


def recognises(folder: Path) -> bool:
    return any(child(folder, f"image_0{camera}").is_dir() for camera in range(4))


def read(root: Path, options: InputOptions) -> ImageSequence:
    cameras = kitti.choose_cameras(root, "image_0", options)
    folders = [child(camera, "data") for camera in cameras]
    frames, numbers = frame_lists.numbered(folders, options.period_ns)
    if (times := child(cameras[0], "timestamps.txt")).is_file():
        names = [frame.names for frame in frames]
        frames = frame_lists.stamped(names, times, read_rows(times, _date_to_ns), numbers)
    files = parts_of(root, PARTS, *CALIBRATIONS) + [_calibration(root, n) for n in CALIBRATIONS]
    uncalibrated = ImageSequence(root, folders, frames, partial(_describe, numbers), files)
    if not (path := _calibration(root, CALIBRATIONS[0])).is_file():
        return uncalibrated
    size, ids = first_size(folders, frames), [camera.name[-2:] for camera in cameras]
    if size[0] != kitti.read_matrices(path, [f"S_rect_{ids[0]}"], (1, 2))[0][0, 0]:
        log.warning("%s is not rectified, so it is uncalibrated; use the _sync download", root)
        return uncalibrated
    rig, camera_in_first = kitti.read_rig(path, [f"P_rect_{each}" for each in ids], size)
    truth = partial(_read_truth, root, frames, camera_in_first)
    return replace(uncalibrated, calibration=rig, read_truth=truth)


def _date_to_ns(fields: list[str]) -> int:
    return int(np.datetime64(" ".join(fields), "ns").astype(np.int64))


def _calibration(root: Path, name: str) -> Path:
    """Downloads keep it in the day's folder, and output in the drive's own."""
    own = child(root, name)
    return own if own.is_file() else beside(root, name)


def _oxts_files(root: Path) -> dict[int, Path]:
    return {frame_number(path.name): path for path in root.glob("oxts/data/[0-9]*.[tT][xX][tT]")}


def _read_truth(root: Path, frames: list[FrameFiles], camera_in_first: Matrix) -> Trajectory | None:
    files, paths = _oxts_files(root), [_calibration(root, name) for name in CALIBRATIONS]
    known = [frame for frame in frames if frame_number(frame.names[0]) in files]
    if not known or not all(path.is_file() for path in paths):
        return None
    fixes = np.array([_read_fix(files[frame_number(frame.names[0])]) for frame in known])
    latitude, longitude = np.radians(fixes[:, :2]).T
    scale = EARTH_RADIUS_M * np.cos(latitude[0])  # Mercator, true to scale where the drive begins
    places = np.column_stack([scale * longitude, scale * np.arcsinh(np.tan(latitude)), fixes[:, 2]])
    imu = rigid(rotations().from_euler("xyz", fixes[:, 3:]).as_matrix(), places - places[0])
    rectifying = rigid(kitti.read_matrices(paths[0], ["R_rect_00"], (3, 3))[0], np.zeros(3))
    imu_in_first = rectifying @ _read_transform(paths[1]) @ _read_transform(paths[2])
    stamps = np.array([frame.stamp_ns for frame in known], np.int64)
    return Trajectory(imu @ np.linalg.inv(imu_in_first) @ camera_in_first, stamps)


def _read_fix(path: Path) -> list[float]:
    """Latitude, longitude, altitude, roll, pitch and yaw."""
    rows = read_rows(path, lambda fields: finite(fields[:6], 6))
    if not rows:
        raise MfganError(f"{path} is empty")
    return rows[0]


def _read_transform(path: Path) -> Matrix:
    (rotation,) = kitti.read_matrices(path, ["R"], (3, 3))
    (translation,) = kitti.read_matrices(path, ["T"], (1, 3))
    return rigid(rotation, translation[0])


def _describe(numbers: list[int], sequence: ImageSequence, root: Path) -> None:
    for name in CALIBRATIONS:
        if (path := _calibration(sequence.root, name)).is_file():
            shutil.copyfile(path, root / name)
    kept, fixes = sequence.numbers, _oxts_files(sequence.root)
    sequence.carry_files(root, (fixes[number] for number in kept if number in fixes))
    for sensor in (*(folder.parent for folder in sequence.folders), sequence.root / "oxts"):
        times, copy = child(sensor, "timestamps.txt"), root / sensor.name
        if times.is_file() and copy.is_dir():
            frame_lists.copy_lines(times, copy / "timestamps.txt", numbers, kept)
