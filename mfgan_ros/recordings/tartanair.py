"""TartanAir: image_left, image_right and pose_left.txt, always from the same virtual rig."""

from functools import partial
from pathlib import Path

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.recordings import frame_lists
from mfgan_ros.recordings.image_files import child
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.poses.formats import W_LAST
from mfgan_ros.recordings.poses.table import read_table
from mfgan_ros.recordings.sequence import ImageSequence, first_size, parts_of

PARTS = r"(image|depth|seg)_(left|right)|flow"
POSES = "pose_left.txt", "pose_right.txt"


def recognises(folder: Path) -> bool:
    return child(folder, "image_left").is_dir()


def read(root: Path, options: InputOptions) -> ImageSequence:
    options.refuse_eyes("TartanAir")
    folders = options.folders(child(root, "image_left"), child(root, "image_right"))
    frames, numbers = frame_lists.numbered(folders, options.period_ns)
    size = first_size(folders, frames)
    # Other rigs use these folder names too, and their calibration is unknown.
    is_tartanair = size[0] == 640 and size[1] <= 480 and "_left." in frames[0].names[0].lower()
    rig = StereoCalibration.ideal(size, 320, 320, 320, 240, 0.25) if is_tartanair else None
    truth = partial(
        frame_lists.read_poses, child(root, POSES[0]), frames, numbers, f"frame {W_LAST}"
    )
    files = parts_of(root, PARTS, *POSES)
    return ImageSequence(root, folders, frames, partial(_describe, numbers), files, rig, truth)


def _describe(numbers: list[int], sequence: ImageSequence, root: Path) -> None:
    for name in POSES:
        if not (path := child(sequence.root, name)).is_file():
            continue
        if sequence.is_cut and read_table(path).width == 7:
            frame_lists.copy_lines(path, root / name, numbers, sequence.numbers)
        else:  # frames keep their numbers, so numbered or stamped poses still fit
            sequence.carry_files(root, [path])
