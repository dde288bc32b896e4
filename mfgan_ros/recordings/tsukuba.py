"""New Tsukuba: illumination/NAME, with groundtruth/camera_track.txt.

The first release has left and right folders; version 1.0.1 has L_00001.png beside R_00001.png.
"""

from functools import partial
from pathlib import Path

import numpy as np

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.geometry.trajectory import Trajectory, rigid, rotations
from mfgan_ros.recordings import frame_lists, plain
from mfgan_ros.recordings.calibration_yaml import write_calibration
from mfgan_ros.recordings.image_files import child, holds_both_eyes, numbered_names
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.sequence import FrameFiles, ImageSequence, aliases, beside, first_size
from mfgan_ros.recordings.text import finite, read_rows

PARTS = r"left|right"
BASELINE_M = 0.1
PERIOD_NS = 1e9 / 30


def recognises(folder: Path) -> bool:
    is_lit = any(path.parent.name == "illumination" for path in aliases(folder))
    return (is_lit and holds_both_eyes(folder)) or any(child(folder, "left").glob("tsukuba_*_L_*"))


def read(root: Path, options: InputOptions) -> ImageSequence:
    options.refuse_eyes("New Tsukuba")
    folders = plain.eye_folders(root, options)
    names, numbers = numbered_names(folders)
    rows = [number - 1 for number in numbers]
    frames = frame_lists.paced(names, rows, PERIOD_NS)
    size = first_size(folders, frames)
    rig = StereoCalibration.ideal(size, 615, 615, 320, 240, BASELINE_M) if size[0] == 640 else None
    files, truth = [root / "poses.txt", _track(root)], partial(_read_truth, root, frames, rows)
    return ImageSequence(root, folders, frames, _describe, files, rig, truth)


def _track(root: Path) -> Path:
    return beside(root, "../groundtruth/camera_track.txt")


def _read_truth(root: Path, frames: list[FrameFiles], rows: list[int]) -> Trajectory | None:
    """The track is the rig's middle, in centimetres and degrees, with y up and z backward."""
    path = _track(root)
    if (root / "poses.txt").is_file() or not path.is_file():
        return frame_lists.read_poses(root / "poses.txt", frames)
    track = np.array(read_rows(path, lambda fields: finite(fields, 6)))
    track = track[frame_lists.rows_of_frames(path, len(track), len(frames), rows)]
    turns = rotations().from_euler("xyz", track[:, 3:], degrees=True).as_matrix()
    flip = np.diag([1.0, -1, -1, 1])
    middle = flip @ rigid(turns, track[:, :3] / 100) @ flip
    stamps = np.array([frame.stamp_ns for frame in frames], np.int64)
    return Trajectory(middle, stamps).of_sensor(rigid(np.eye(3), np.eye(3)[0] * -BASELINE_M / 2))


def _describe(sequence: ImageSequence, root: Path) -> None:
    frame_lists.write_poses(root / "poses.txt", sequence.read_truth(), sequence.stamps_ns)
    if sequence.folders[0] == sequence.root:  # these names alone do not say that it is New Tsukuba
        frame_lists.write_times(root / "times.txt", sequence.stamps_ns)
        if sequence.calibration:
            write_calibration(root, sequence.calibration.cropped(sequence.crop_rows))
