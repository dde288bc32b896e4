"""Recognises a recording's layout from its path."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import (
    bags,
    euroc,
    kitti,
    kitti_raw,
    plain,
    robotcar,
    suffixes,
    tartanair,
    tsukuba,
)
from mfgan_ros.recordings.image_files import is_image
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.recording import Recording
from mfgan_ros.recordings.sequence import ImageSequence

# Each has recognises(path), read(path, options) and PARTS, the names of what lies in its root.
LAYOUTS = (bags, robotcar, euroc, kitti_raw, kitti, tartanair, tsukuba, plain)
SEARCH_DEPTH = 4
SEARCH_FOLDERS = 2000


class Source(Protocol):
    """A recording as it lies on disk."""

    @property
    def root(self) -> Path: ...

    @property
    def paths(self) -> list[Path]:
        """Its files and folders, and where it would have the files that it lacks."""

    @property
    def stamps_ns(self) -> list[int]:
        """Of its frames, without decoding them."""

    def recording(self) -> Recording: ...

    def rewrite(self, change: Callable[[Recording], Recording], path: Path, /) -> None:
        """Write a recording of the same kind. `change` must keep every frame, in order."""


def open_recording(path: Path | str, **options: Any) -> Recording:
    """Open a recording, or a folder just above or inside one. Options are `InputOptions`."""
    return open_source(Path(path), InputOptions(**options)).recording()


def open_source(path: Path, options: InputOptions) -> Source:
    if options.models and not Path(options.models).expanduser().is_dir():
        raise MfganError(f"--models names the RobotCar SDK's folder, and {options.models} is none")
    if path.is_file() and path.suffix.lower() in suffixes.VIDEOS:
        from mfgan_ros.recordings.video.source import VideoSource  # PyAV is slow to import

        return VideoSource(path, options)
    root, layout = _locate(path, options)
    source = layout.read(root, options)
    return source.selected(options) if isinstance(source, ImageSequence) else source


def layout_of(root: Path) -> ModuleType | None:
    found = [layout for layout in LAYOUTS if layout.recognises(root)]
    if euroc in found and found[1:] and euroc.sensors_of(root) != root:
        found.remove(euroc)  # that is another recording, which lies in this one
    return next(iter(found), None)


def _locate(given: Path, options: InputOptions) -> tuple[Path, ModuleType]:
    if not given.exists():
        raise MfganError(f"{given} does not exist")
    path = Path(os.path.abspath(given))  # noqa: PTH100 - resolve() would leave a linked folder
    if not (path.exists() and path.samefile(given)):  # it had `..` after a link
        path = given.resolve()
    found = [_with_wrapper(*each) for each in _search(path) or _around(path)]
    if len(found) > 1:
        names = [str(root.relative_to(path)) for root, _ in found]
        more = f" and {len(names) - 8} more" if names[8:] else ""
        raise MfganError(f"{given} holds several recordings; choose {', '.join(names[:8])}{more}")
    if found:
        return found[0]
    if path.is_file():
        raise MfganError(
            f"{given} is not a supported recording; name a folder of frames, a bag "
            f"({', '.join(suffixes.BAGS)}) or a video ({', '.join(suffixes.VIDEOS)})"
        )
    if (options.left and (path / options.left).is_dir()) or any(map(is_image, path.iterdir())):
        return path, plain
    raise MfganError(
        f"no images in {given}; expected a video file, a bag, frames, left and right folders, or "
        "an unpacked RobotCar, KITTI, EuRoC, TartanAir or New Tsukuba sequence"
    )


def _around(path: Path) -> list[tuple[Path, ModuleType]]:
    """The nearest recording of which the path is a part."""
    for root in list(path.parents)[:3]:
        part = path.relative_to(root).parts[0].lower()
        for layout in LAYOUTS:
            if re.fullmatch(layout.PARTS, part) and layout.recognises(root):
                return [(root, layout)]
    return []


def _with_wrapper(root: Path, layout: ModuleType) -> tuple[Path, ModuleType]:
    """EuRoC's mav0 and RobotCar's stereo look whole, but have their side files a level up."""
    outer = layout_of(root.parent) if root.name.lower() in ("mav0", "stereo") else None
    if outer is euroc and euroc.sensors_of(root.parent) == root:
        return root.parent, euroc
    if outer is robotcar and root.name.lower() == "stereo":
        return root.parent, robotcar
    return root, layout


def _search(path: Path) -> list[tuple[Path, ModuleType]]:
    """The recordings at or below a path, without looking inside any of them."""
    found, level = [], [path]
    for _ in range(SEARCH_DEPTH + 1):
        if len(level) > SEARCH_FOLDERS:
            raise MfganError(f"{path} has too many folders to search; name the recording itself")
        below: list[Path] = []
        for entry in level:
            if not os.access(entry, os.R_OK) and entry != path:
                continue
            if layout := layout_of(entry):
                found.append((entry, layout))
            elif entry.is_dir():
                below += sorted(filter(_may_be_recording, entry.iterdir()))
        level = below
    return found


def _may_be_recording(path: Path) -> bool:
    if path.name.startswith((".", "__MACOSX")):
        return False
    return path.suffix.lower() in suffixes.BAGS or path.is_dir()
