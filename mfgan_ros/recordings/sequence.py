"""What the layouts that keep one file for each image have in common."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mfgan_ros.camera.calibration import Imu, Size, StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.image import Image
from mfgan_ros.recordings import suffixes
from mfgan_ros.recordings.image_files import (
    Names,
    child,
    frame_number,
    is_image,
    read_image,
    size_of,
    write_png,
)
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Message, Recording, StereoFrame, Topic, located


class FrameFiles(NamedTuple):
    stamp_ns: int
    names: Names  # within the sequence's folders


@dataclass(frozen=True)
class ImageSequence:
    root: Path
    folders: list[Path]  # one for each image stream
    frames: list[FrameFiles]
    # Writes the layout's times, calibration and truth for these frames into a new root.
    describe: Callable[["ImageSequence", Path], None]
    # Its other files and folders, those that would be read if they were there included.
    side_files: Sequence[Path]
    calibration: StereoCalibration | None = None
    read_truth: Callable[[], Trajectory | None] = lambda: None
    develop: Callable[[int, Image], Image] = lambda eye, image: image
    other_topics: Sequence[Topic] = ()
    other_messages: Callable[[], Iterator[Message]] = lambda: iter(())
    read_imu: Callable[[], Imu | None] = lambda: None
    rig: str = "stereo"
    crop_rows: int = 0
    is_cut: bool = False

    def selected(self, options: InputOptions) -> "ImageSequence":
        if not all(_is_within(folder, self.root) for folder in self.folders):
            raise MfganError(f"--left and --right must name folders within {self.root}")
        frames = self.frames[options.selection(self.root, self.stamps_ns)]
        start, stop = options.bounds_ns(self.frames[0].stamp_ns)
        rig, calibration = options.rig_of(len(self.folders)), self.calibration
        if calibration and rig == "mono":
            calibration = calibration.left_only()
        elif calibration and not calibration.right:  # it is of the whole frame, not of its halves
            calibration = None
        return replace(
            self,
            frames=frames,
            calibration=calibration,
            other_messages=lambda: (m for m in self.other_messages() if start <= m.stamp_ns < stop),
            rig=rig,
            crop_rows=options.crop,
            is_cut=frames != self.frames,
        )

    def recording(self) -> Recording:
        whole = Recording(
            str(self.root),
            lambda: overlapped(self.read, self.frames),
            len(self.frames),
            self.calibration,
            self.read_truth,
            self.rig,
            lambda: list(self.other_topics),
            self.other_messages,
            self.read_imu,
        )
        return whole.cropped(self.crop_rows)

    @property
    def stamps_ns(self) -> list[int]:
        return [frame.stamp_ns for frame in self.frames]

    @property
    def numbers(self) -> list[int]:
        return [frame_number(frame.names[0]) for frame in self.frames]

    @property
    def paths(self) -> list[Path]:
        return [*self.folders, *self.side_files]

    def rewrite(self, change: Callable[[Recording], Recording], root: Path) -> None:
        """Write the changed recording under the same names, in the same layout."""
        if root.suffix.lower() in suffixes.BAGS + suffixes.VIDEOS:
            raise MfganError(
                f"the output is a folder like the input, not {root.name}; "
                "`mfgan convert` makes a bag"
            )
        folders = [root / folder.relative_to(self.root) for folder in self.folders]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        self.describe(self, root)

        def write(job: tuple[FrameFiles, StereoFrame]) -> None:
            files, frame = job
            images = frame.stored(self.rig)
            for folder, name, image in zip(folders, files.names, images, strict=True):
                write_png((folder / name).with_suffix(".png"), image)

        frames = change(self.recording()).frames()
        for _ in overlapped(write, zip(self.frames, frames, strict=True)):
            pass

    def carry(self, root: Path, *patterns: str) -> None:
        """Copy the files that match to the same place under a new root."""
        self.carry_files(root, (path for pattern in patterns for path in self.root.glob(pattern)))

    def carry_files(self, root: Path, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.is_file() and not (path.name.startswith(".") or is_image(path)):
                copy = root / path.relative_to(self.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)

    def read(self, files: FrameFiles) -> StereoFrame:
        paths = [folder / name for folder, name in zip(self.folders, files.names, strict=True)]
        images = list(map(read_image, paths))
        if (kinds := list(map(_kind, images)))[0] != kinds[-1]:
            raise MfganError(f"{paths[0]} is {kinds[0]} but its partner is {kinds[1]}")
        images = [self.develop(eye, image) for eye, image in enumerate(images)]
        with located(paths[0]):
            frame = StereoFrame.of_stored(images, self.rig, files.stamp_ns, paths[0].stem)
            if self.calibration:
                self.calibration.require_size(frame.left)
        return frame


def first_size(folders: list[Path], frames: list[FrameFiles]) -> Size:
    return size_of(read_image(folders[0] / frames[0].names[0]))


def parts_of(root: Path, parts: str, *names: str) -> list[Path]:
    """For `side_files`: what lies in `root` and matches `parts`, and the places of `names`."""
    found = [path for path in root.iterdir() if re.fullmatch(parts, path.name.lower())]
    return found + [child(root, name) for name in names]


def aliases(root: Path) -> list[Path]:
    """The path as it was named, and where each link on the way leads."""
    paths = [root]
    while root.exists() and paths[-1].is_symlink():
        paths.append(Path(os.path.normpath(paths[-1].parent.resolve() / paths[-1].readlink())))
    return [*paths, Path(os.path.realpath(root))]


def beside(root: Path, name: str) -> Path:
    """What a download keeps in or above the folder that holds `root`, at either end of a link.

    `{}` in the name stands for the name of `root`.
    """
    places = (end.parent / name.format(end.name) for end in aliases(root))
    paths = [Path(os.path.normpath(place)) for place in places]
    return next(filter(Path.is_file, paths), paths[0])


def _is_within(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and ".." not in path.parts


def _kind(image: Image) -> str:
    colour = "colour" if image.ndim == 3 else "grey"
    return "{}x{} {} {}".format(*size_of(image), image.dtype, colour)
