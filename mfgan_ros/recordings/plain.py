"""Images of both eyes, with optional left.yaml, right.yaml, times.txt and poses.txt."""

from dataclasses import replace
from pathlib import Path

from mfgan_ros.camera.rectification import as_stored
from mfgan_ros.recordings import frame_lists, kalibr
from mfgan_ros.recordings.calibration_yaml import read_calibration, write_calibration
from mfgan_ros.recordings.image_files import child, holds_both_eyes, pair_names, read_image
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.sequence import ImageSequence, parts_of

PARTS = r"left|right"


def recognises(folder: Path) -> bool:
    return any(child(folder, eye).is_dir() for eye in ("left", "right")) or holds_both_eyes(folder)


def eye_folders(root: Path, options: InputOptions) -> tuple[Path, Path]:
    left, right = child(root, options.left or "left"), child(root, options.right or "right")
    is_flat = not options.left and not left.is_dir() and holds_both_eyes(root)
    return (root, root) if is_flat else (left, right)


def read(root: Path, options: InputOptions) -> ImageSequence:
    left, right = eye_folders(root, options)
    names = pair_names(left, right)
    if (times := child(root, "times.txt")).is_file():
        pairs = frame_lists.timed(names, times)
    else:
        pairs = frame_lists.paced(names, range(len(names)), options.period_ns)
    files = parts_of(root, PARTS, "times.txt", "poses.txt", "left.yaml", "right.yaml")
    sequence = ImageSequence(
        root,
        left,
        right,
        pairs,
        _describe,
        files + kalibr.find_camchains(root),
        read_truth=lambda: frame_lists.read_poses(child(root, "poses.txt"), pairs),
    )
    if rig := read_calibration(root):
        images = ((read_image(left / one), read_image(right / other)) for one, other in names)
        return replace(sequence, calibration=as_stored(rig, images))
    mounted = kalibr.read_camchain(kalibr.find_camchains(root), ["cam0", "cam1"])
    return replace(sequence, calibration=mounted.calibration if mounted else None)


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
    stored = read_calibration(sequence.root)
    found = sequence.calibration
    return bool(stored and found and stored.is_rectified != found.is_rectified)
