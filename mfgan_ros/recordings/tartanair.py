"""TartanAir: image_left, image_right and pose_left.txt, always from the same virtual rig."""

from functools import partial
from pathlib import Path

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.recordings import frame_lists
from mfgan_ros.recordings.image_files import child, numbered_names, read_size
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.poses.formats import W_LAST
from mfgan_ros.recordings.poses.table import read_table
from mfgan_ros.recordings.sequence import FrameFiles, ImageSequence, parts_of

PARTS = r"(image|depth|seg)_(left|right)|flow"


def recognises(folder: Path) -> bool:
    return child(folder, "image_left").is_dir()


def read(root: Path, options: InputOptions) -> ImageSequence:
    options.refuse_eyes("TartanAir")
    folders = options.folders(child(root, "image_left"), child(root, "image_right"))
    names, numbers = numbered_names(folders)
    frame_lists.warn_of_gaps(root, numbers)
    frames = frame_lists.paced(names, numbers, options.period_ns)
    size = read_size(folders[0] / frames[0].names[0])
    # Other rigs use these folder names too, and their calibration is unknown.
    is_tartanair = size[0] == 640 and size[1] <= 480 and "_left." in names[0][0].lower()
    rig = StereoCalibration.ideal(size, 320, 320, 320, 240, 0.25) if is_tartanair else None
    truth = partial(_read_poses, child(root, "pose_left.txt"), frames, numbers)
    files = parts_of(root, PARTS, "pose_left.txt", "pose_right.txt")
    return ImageSequence(root, folders, frames, partial(_describe, numbers), files, rig, truth)


def _read_poses(path: Path, frames: list[FrameFiles], numbers: list[int]) -> Trajectory | None:
    return frame_lists.read_poses(path, frames, numbers, usual=f"frame {W_LAST}")


def _describe(numbers: list[int], sequence: ImageSequence, root: Path) -> None:
    for name in ("pose_left.txt", "pose_right.txt"):
        if not (path := child(sequence.root, name)).is_file():
            continue
        if sequence.is_cut and read_table(path).width == 7:
            frame_lists.copy_lines(path, root / name, numbers, sequence.numbers)
        else:  # frames keep their numbers, so numbered or stamped poses still fit
            sequence.carry_files(root, [path])
