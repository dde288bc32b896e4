"""The one rule for what a command may write.

Never an input. Nothing that exists, without --force. And of folders, even then, only one that
holds nothing but what this program wrote there.
"""

import json
import os
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from mfgan_ros.errors import MfganError

MANIFEST, MANIFEST_VERSION = ".mfgan-manifest.json", 1
CHECKSUMMED_BYTES = 1 << 16  # calibrations and the like, which an edit may leave at their size


def check_output(output: Path, inputs: Collection[Path], force: bool) -> None:
    """`inputs` are files, folders that count as a whole, and places where a file would be read."""
    real = real_path(output)
    for path in [*inputs, *(_links_in(inputs) if real.exists() else ())]:
        if _overlap(real, real_path(path)):
            raise MfganError(f"{output} would overwrite the input, {path}; choose another")
    if real.is_mount() or real == Path.cwd():  # finished output takes the folder's place
        raise MfganError(f"{output} is in use as a mount point or working folder; name one inside")
    if not real.exists():
        return
    if not (real.is_dir() or real.is_file()):
        raise MfganError(f"{output} is a device or a pipe; name a file")
    if real.is_dir() and (foreign := next(_foreign_entries(real), None)):
        raise MfganError(
            f"{output} holds {foreign}, which mfgan did not write or which has changed since, so "
            "even --force will not replace it; move that away, or choose another output"
        )
    if not force and (any(real.iterdir()) if real.is_dir() else real.stat().st_size):
        raise MfganError(f"{output} exists; add --force to replace it")


def write_manifest(folder: Path) -> None:
    """Notes what a finished output folder holds, so that --force may replace it later."""
    manifest = {"version": MANIFEST_VERSION, "entries": dict(_entries(folder))}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=0, sort_keys=True) + "\n")


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this takes a loop of links alike in every Python."""
    return Path(os.path.realpath(path))


def _overlap(output: Path, source: Path) -> bool:
    if not source.exists():  # readers find their files in any letter case
        return str(output).lower() == str(source).lower()
    return _is_within(output, source) or _is_within(source, output)


def _is_within(path: Path, other: Path) -> bool:
    """By identity: a bind mount, or a disk that ignores case, gives one file several names."""
    places = (path, *path.parents) if other.exists() else ()
    return any(place.exists() and place.samefile(other) for place in places)


def _links_in(inputs: Collection[Path]) -> Iterator[Path]:
    return (path for folder in inputs for path in folder.rglob("*") if path.is_symlink())


def _foreign_entries(folder: Path) -> Iterator[str]:
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes())["entries"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        written = {}
    return (name for name, mark in _entries(folder) if written.get(name) != mark)


def _entries(folder: Path) -> Iterator[tuple[str, str]]:
    for path in folder.rglob("*"):
        if path != folder / MANIFEST:
            yield str(path.relative_to(folder)), _fingerprint(path)


def _fingerprint(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        return "folder" if path.is_dir() and not path.is_symlink() else "link or device"
    size = path.stat().st_size
    return f"{size} {zlib.crc32(path.read_bytes()):08x}" if size <= CHECKSUMMED_BYTES else f"{size}"
