"""ROS 1 and ROS 2 bags, through `rosbags`, which needs no ROS installation."""

from pathlib import Path
from typing import TYPE_CHECKING

from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.text import read_text

if TYPE_CHECKING:
    from mfgan_ros.recordings.bags.stereo import StereoBag

SUFFIXES = (".bag", ".db3", ".mcap")
PARTS = r"metadata\.yaml|.*\.zstd"


def recognises(path: Path) -> bool:
    return "rosbag2_bagfile" in _metadata(path) or (
        path.is_file() and path.suffix.lower() in SUFFIXES
    )


def read(path: Path, options: InputOptions) -> "StereoBag":
    from mfgan_ros.recordings.bags.stereo import StereoBag  # rosbags is slow to import

    is_part = path.is_file() and f" {path.name}\n" in _metadata(path.parent)
    return StereoBag(path.parent if is_part else path, options)


def is_rgb(source: object) -> bool:
    """Whether it is a bag whose left topic has red first. Frames that are read never have."""
    from mfgan_ros.recordings.bags.stereo import StereoBag

    if not isinstance(source, StereoBag):
        return False
    eyes = [each for each in source.bag.connections if each.topic == source.topics[0]]
    image = source.bag.message(next(source.bag.records(eyes)))
    return (image.encoding if hasattr(image, "encoding") else image.format).startswith("rgb")


def _metadata(folder: Path) -> str:
    path = folder / "metadata.yaml"
    return read_text(path) if path.is_file() else ""
