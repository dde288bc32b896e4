"""What the layouts that keep one file for each image have in common."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.image import Image
from mfgan_ros.recordings import bags
from mfgan_ros.recordings.image_files import child, frame_number, read_image, size_of, write_png
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame


class FilePair(NamedTuple):
    stamp_ns: int
    left: str  # file names within the two folders
    right: str


@dataclass(frozen=True)
class ImageSequence:
    root: Path
    left: Path
    right: Path
    pairs: list[FilePair]
    # Writes the layout's times, calibration and truth for these pairs into a new root.
    describe: Callable[["ImageSequence", Path], None]
    # Its other files and folders, those that would be read if they were there included.
    side_files: Sequence[Path]
    calibration: StereoCalibration | None = None
    read_truth: Callable[[], Trajectory | None] = lambda: None
    develop: Callable[[Image, Image], tuple[Image, Image]] = lambda left, right: (left, right)
    crop_rows: int = 0
    is_cut: bool = False

    def selected(self, options: InputOptions) -> "ImageSequence":
        if not all(_is_within(folder, self.root) for folder in (self.left, self.right)):
            raise MfganError(f"--left and --right must name folders within {self.root}")
        first, last = self.pairs[0].stamp_ns, self.pairs[-1].stamp_ns
        pairs = [pair for pair in self.pairs if options.includes(pair.stamp_ns - first)]
        if not pairs:
            raise MfganError(
                f"no pair lies between --start and --end; {self.root} lasts "
                f"{(last - first) / 1e9:g} s"
            )
        return replace(self, pairs=pairs, crop_rows=options.crop, is_cut=pairs != self.pairs)

    def recording(self) -> Recording:
        whole = Recording(
            str(self.root),
            lambda: overlapped(self._read, self.pairs),
            len(self.pairs),
            self.calibration,
            self.read_truth,
        )
        return whole.cropped(self.crop_rows)

    @property
    def stamps_ns(self) -> list[int]:
        return [pair.stamp_ns for pair in self.pairs]

    @property
    def numbers(self) -> list[int]:
        return [frame_number(pair.left) for pair in self.pairs]

    @property
    def paths(self) -> list[Path]:
        return [self.left, self.right, *self.side_files]

    def rewrite(self, change: Callable[[Recording], Recording], root: Path) -> None:
        """Write the changed recording under the same names, in the same layout."""
        if root.suffix.lower() in bags.SUFFIXES:
            raise MfganError(
                f"the output is a folder like the input, not {root.name}; "
                "`mfgan convert` makes a bag"
            )
        folders = [root / folder.relative_to(self.root) for folder in (self.left, self.right)]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        self.describe(self, root)

        def write(job: tuple[FilePair, StereoFrame]) -> None:
            pair, frame = job
            write_png((folders[0] / pair.left).with_suffix(".png"), frame.left)
            write_png((folders[1] / pair.right).with_suffix(".png"), frame.right)

        for _ in overlapped(write, zip(self.pairs, change(self.recording()).frames(), strict=True)):
            pass

    def carry(self, root: Path, *patterns: str) -> None:
        """Copy the files that match to the same place under a new root."""
        self.carry_files(root, (path for pattern in patterns for path in self.root.glob(pattern)))

    def carry_files(self, root: Path, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.is_file() and not path.name.startswith("."):
                copy = root / path.relative_to(self.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)

    def _read(self, pair: FilePair) -> StereoFrame:
        path = self.left / pair.left
        left, right = read_image(path), read_image(self.right / pair.right)
        if (left.shape, left.dtype) != (right.shape, right.dtype):
            raise MfganError(f"{path} is {_kind(left)} but its partner is {_kind(right)}")
        if self.calibration and size_of(left) != self.calibration.size:
            width, height = self.calibration.size
            raise MfganError(f"{path} is {_kind(left)} but the calibration is for {width}x{height}")
        return StereoFrame(*self.develop(left, right), pair.stamp_ns, path.stem)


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
