"""ROS 1 and ROS 2 bags, through `rosbags`, which needs no ROS installation."""

from pathlib import Path
from typing import TYPE_CHECKING

from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.suffixes import BAGS
from mfgan_ros.recordings.text import read_text

if TYPE_CHECKING:
    from mfgan_ros.recordings.bags.source import BagSource

PARTS = r"metadata\.yaml|.*\.zstd"


def recognises(path: Path) -> bool:
    return "rosbag2_bagfile" in _metadata(path) or (path.is_file() and path.suffix.lower() in BAGS)


def read(path: Path, options: InputOptions) -> "BagSource":
    from mfgan_ros.recordings.bags.source import BagSource  # rosbags is slow to import

    is_part = path.is_file() and f" {path.name}\n" in _metadata(path.parent)
    return BagSource(path.parent if is_part else path, options)


def _metadata(folder: Path) -> str:
    path = folder / "metadata.yaml"
    return read_text(path) if path.is_file() else ""
