"""Image files: finding, pairing by name, reading and writing."""

import logging
import os
import re
from collections import Counter
from collections.abc import Sequence, Sized
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from mfgan_ros.camera.calibration import Size
from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image, png
from mfgan_ros.image.compressed import decompress

SUFFIXES = {".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".bmp", ".tif", ".tiff", ".webp"}
NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
EYE = re.compile(r"left|right|(?<![a-z])(?:[lr]|cam[01])(?![a-z0-9])")

NameKey = tuple[str | Decimal, ...]
Names = tuple[str, ...]  # of one frame's files

log = logging.getLogger(__name__)


def child(folder: Path, name: str) -> Path:
    """`folder / name`, in whichever case the file system has it."""
    exact = folder / name
    if exact.exists() or not folder.is_dir():
        return exact
    names = os.listdir(folder)  # noqa: PTH208 - a Path for each of 30,000 frames is slow
    return next((folder / each for each in names if each.lower() == name.lower()), exact)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def name_key(stem: str) -> NameKey:
    """Sorts 9 before 10, and is equal for the two eyes' names of one instant."""
    parts = NUMBER.split(EYE.sub("", stem.lower()))
    return tuple(Decimal(part) if index % 2 else part for index, part in enumerate(parts))


def holds_both_eyes(folder: Path) -> bool:
    """As L_1.png and R_1.png."""
    return all(any(map(is_image, folder.glob(f"[{eye}]_[0-9]*"))) for eye in ("Rr", "Ll"))


def list_images(folder: Path, prefix: str = "") -> dict[NameKey, str]:
    names: dict[NameKey, str] = {}
    for path in filter(is_image, folder.iterdir()) if folder.is_dir() else ():
        if not path.name.lower().startswith(prefix):
            continue
        other = names.setdefault(name_key(path.stem), path.name)
        if other != path.name:
            raise MfganError(f"{path} and {other} are the same frame; move one away")
    return names


def frame_names(folders: list[Path]) -> list[Names]:
    """The file names in one folder or two, in order. A frame that one eye lacks is an error."""
    is_flat = folders[0] == folders[-1] and holds_both_eyes(folders[0])
    prefixes = ("l_", "r_") if is_flat else ("", "")
    files = list(map(list_images, folders, prefixes))
    require_images(folders, files)
    if not (shared := sorted(files[0].keys() & files[-1].keys())):
        raise MfganError(f"no image in {folders[0]} has a namesake in {folders[1]}")
    # A lone image that is named unlike the frames, such as preview.png, is no frame.
    spellings = Counter(key[::2] for key in shared)
    for folder, names, other in zip(folders, files, folders[::-1], strict=True):
        if lone := sorted(key for key in names.keys() - shared if key[::2] in spellings):
            more = f", nor have {len(lone) - 1} more" if lone[1:] else ""
            raise MfganError(f"{folder / names[lone[0]]} has no partner in {other}{more}")
    if not folders[1:] and max(spellings.values()) > len(shared) / 2 > 1:
        for stray in (files[0][key] for key in shared if spellings[key[::2]] == 1):
            log.warning("%s is named unlike the frames, and is left out", folders[0] / stray)
        shared = [key for key in shared if spellings[key[::2]] > 1]
    return [tuple(names[key] for names in files) for key in shared]


def require_images(folders: list[Path], files: Sequence[Sized]) -> None:
    empty = [str(folder) for folder, found in zip(folders, files, strict=True) if not found]
    if empty:
        raise MfganError(f"{'not stereo: ' * any(files)}no images in {' or '.join(empty)}")


def frame_number(name: str) -> int:
    """The last number in a file's stem, or -1."""
    return int([-1, *re.findall(r"\d+", Path(name).stem)][-1])


def numbered_names(folders: list[Path]) -> tuple[list[Names], list[int]]:
    """The frames that have a number in their name, and those numbers."""
    names = [frame for frame in frame_names(folders) if frame_number(frame[0]) >= 0]
    if not names:
        raise MfganError(f"the images in {folders[0]} have no frame numbers in their names")
    spellings = [name_key(Path(frame[0]).stem)[::2] for frame in names]
    usual = Counter(spellings).most_common(1)[0][0]  # "000012 copy.png" is no frame
    names = [frame for frame, spelling in zip(names, spellings, strict=True) if spelling == usual]
    numbers = [frame_number(frame[0]) for frame in names]
    for (name, *_), (earlier, later) in zip(names[1:], pairwise(numbers), strict=True):
        if later <= earlier:
            raise MfganError(f"{folders[0]} is not one sequence: its numbers start anew at {name}")
    return names, numbers


def read_image(path: Path) -> Image:
    """Grey or BGR at the file's own depth, with the pixels where the sensor had them."""
    try:
        return decompress(path.read_bytes())
    except MfganError as error:
        raise MfganError(f"{path} is not a readable image: {error}") from None
    except MemoryError:
        raise MfganError(f"there is not enough memory to read {path}") from None


def write_png(path: Path, image: Image, compress: bool = True) -> None:
    path.write_bytes(png.encode_png(image, compress))


def size_of(image: Image) -> Size:
    return image.shape[1], image.shape[0]
