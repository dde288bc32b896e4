"""Images of one eye or both, with optional left.yaml, right.yaml, times.txt and poses.txt."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.camera.rectification import as_stored
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import frame_lists, kalibr
from mfgan_ros.recordings.calibration_yaml import (
    calibration_files,
    read_calibration,
    write_calibration,
)
from mfgan_ros.recordings.image_files import child, frame_names, holds_both_eyes
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.sequence import ImageSequence, parts_of

PARTS = r"left|right"


def recognises(folder: Path) -> bool:
    """One camera's frames are only taken when named: many a folder holds a few pictures."""
    return any(child(folder, eye).is_dir() for eye in ("left", "right")) or holds_both_eyes(folder)


def eye_folders(root: Path, options: InputOptions) -> list[Path]:
    left, right = child(root, options.left or "left"), child(root, options.right or "right")
    if options.left or left.is_dir() or right.is_dir():
        return options.folders(left, right)
    if holds_both_eyes(root):
        return options.folders(root, root)
    if options.rig == "stereo":
        raise MfganError(f"not stereo: {root} has images, but no left and right folders")
    return [root]


def read(root: Path, options: InputOptions) -> ImageSequence:
    folders = eye_folders(root, options)
    names, rig = frame_names(folders), options.rig_of(len(folders))
    if (times := child(root, "times.txt")).is_file():
        frames = frame_lists.timed(names, times)
    else:
        frames = frame_lists.paced(names, range(len(names)), options.period_ns)
    chains, imus = kalibr.find_camchains(root), kalibr.find_imu_files(root)
    files = parts_of(root, PARTS, "times.txt", "poses.txt") + calibration_files(root)
    truth = partial(frame_lists.read_poses, child(root, "poses.txt"), frames)
    sequence = ImageSequence(root, folders, frames, _describe, files + chains + imus, None, truth)
    if folders[0].name.lower() == "right" and rig == "mono" and folders[0] != root:
        return sequence  # left.yaml is of the other camera
    if stated := read_calibration(root, rig):
        return replace(sequence, calibration=_as_stored(replace(sequence, rig=rig), stated))
    if mounted := kalibr.read_camchain(chains, ["cam0"] if rig == "mono" else ["cam0", "cam1"]):
        imu = partial(kalibr.read_imu, imus, mounted.left_in_body)
        return replace(sequence, calibration=mounted.calibration, read_imu=imu)
    return sequence


def _as_stored(sequence: ImageSequence, stated: StereoCalibration) -> StereoCalibration | None:
    """Only two eyes show whether they are rectified, so one camera asks its unused partner."""
    root, left = sequence.root, sequence.folders[0]
    if sequence.rig == "mono" and calibration_files(root)[1].is_file():
        with suppress(MfganError):
            if (stereo := read(root, InputOptions(rig="stereo"))).folders[0] == left:
                return stereo.calibration
    return as_stored(stated, (frame.eyes for frame in map(sequence.read, sequence.frames)))


def _describe(sequence: ImageSequence, root: Path) -> None:
    sequence.carry(root, "*.[yY][aA][mM][lL]", "*.yml", "calib*")
    if sequence.calibration and (sequence.crop_rows or _is_only_shown_by_images(sequence)):
        write_calibration(root, sequence.calibration.cropped(sequence.crop_rows))
    if sequence.is_cut:
        frame_lists.write_times(root / "times.txt", sequence.stamps_ns)
        frame_lists.write_poses(root / "poses.txt", sequence.read_truth(), sequence.stamps_ns)
    else:
        sequence.carry(root, "*.[tT][xX][tT]", "*.csv", "*.json")


def _is_only_shown_by_images(sequence: ImageSequence) -> bool:
    """That they are rectified, which darkened ones might no longer show."""
    stored = read_calibration(sequence.root, sequence.rig)
    found = sequence.calibration
    return bool(stored and found and stored.is_rectified != found.is_rectified)
