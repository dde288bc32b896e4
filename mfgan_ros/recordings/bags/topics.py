"""Finds the camera among a bag's topics."""

import re
from collections.abc import Collection

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.options import InputOptions

# What drivers and data sets call the left eye, and what they then call the right.
EYE_NAMES = {
    "left": "right",
    "Left": "Right",
    "cam0": "cam1",
    "cam_0": "cam_1",
    "camera0": "camera1",
    "camera_0": "camera_1",
    "infra1": "infra2",
    "fisheye1": "fisheye2",
    "image_0": "image_1",
    "image_00": "image_01",
    "image_02": "image_03",
}
NOT_PICTURES = re.compile(r"depth|disparity|confidence", re.IGNORECASE)
RECTIFIED = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])")


def camera_topics(bag: str, topics: Collection[str], options: InputOptions) -> tuple[str, ...]:
    """Of a bag's image topics: those asked for, or else the only pair or the only camera."""
    listing = ", ".join(sorted(topics))
    if not topics:
        raise MfganError(f"no images in {bag}")
    if asked := [name for name in (options.left, options.right) if name]:
        by_name = {topic.strip("/"): topic for topic in topics}
        for name in asked:
            if name.strip("/") not in by_name:
                raise MfganError(f"{bag} has no images on {name}, only on {listing}")
        return tuple(by_name[name.strip("/")] for name in asked)
    pictures = sorted(topic for topic in topics if not NOT_PICTURES.search(topic))
    pairs = [] if options.rig == "side_by_side" else _pairs(pictures)
    if len(pairs) == 1:
        return pairs[0]
    if pairs and options.rig != "mono":
        choices = "; ".join(f"--left {left} --right {right}" for left, right in pairs)
        raise MfganError(f"{bag} has several stereo pairs; choose one of: {choices}")
    if len(pictures) == 1 and options.rig != "stereo":
        return (pictures[0],)
    if options.rig == "stereo" and not pictures[1:]:
        raise MfganError(f"not stereo: {bag} has images only on {listing}")
    raise MfganError(
        f"{bag} has images on {listing}; name a pair with --left and --right, "
        f"or one with --rig {'side_by_side' if options.rig == 'side_by_side' else 'mono'} --left"
    )


def info_topics(images: tuple[str, ...], infos: Collection[str], rig: str) -> list[str]:
    """One for each eye, or none."""
    found = [_info_topic(topic, infos) for topic in images]
    if rig == "side_by_side":  # the halves have a camera_info each
        pairs = _pairs(infos)
        own = [pair for pair in pairs if pair[0] == found[0]] or pairs
        return list(own[0]) if len(own) == 1 else []
    if all(found) and len(set(found)) == len(found):
        return found
    return found[:1] if rig == "mono" and found[0] else []


def _pairs(topics: Collection[str]) -> list[tuple[str, str]]:
    return [
        (topic, topic.replace(name, other))
        for topic in topics
        for name, other in EYE_NAMES.items()
        if name in topic and topic.replace(name, other) in topics
    ]


def _info_topic(image_topic: str, topics: Collection[str]) -> str:
    """camera_info lies beside its image topic, or below it, or carries its number."""
    base = image_topic.removesuffix("/compressed")
    namespace, slash, name = base.rpartition("/")
    beside = f"{namespace}{slash}camera_info"
    guesses = (f"{base}/camera_info", beside + name.removeprefix("image"), beside)
    return next((topic for topic in guesses if topic in topics), "")


def truth_topic(left_topic: str, is_odometry: bool) -> str:
    return left_topic.rpartition("/")[0] + (
        "/reference_odometry" if is_odometry else "/ground_truth"
    )
