"""Finds the stereo pair among a bag's topics."""

import re
from collections.abc import Collection

from mfgan_ros.errors import MfganError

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


def stereo_topics(bag: str, topics: Collection[str], left: str, right: str) -> tuple[str, str]:
    """Of a bag's image topics, the two that were asked for or the only two that are a pair."""
    listing = ", ".join(sorted(topics))
    if not topics:
        raise MfganError(f"no images in {bag}")
    if left:
        by_name = {topic.strip("/"): topic for topic in topics}
        for asked in (left, right):
            if asked.strip("/") not in by_name:
                raise MfganError(f"{bag} has no images on {asked}, only on {listing}")
        return by_name[left.strip("/")], by_name[right.strip("/")]
    pictures = sorted(topic for topic in topics if not NOT_PICTURES.search(topic))
    pairs = [
        (topic, topic.replace(name, other))
        for topic in pictures
        for name, other in EYE_NAMES.items()
        if name in topic and topic.replace(name, other) in pictures
    ]
    if len(pairs) == 1:
        return pairs[0]
    if pairs:
        choices = "; ".join(f"--left {pair[0]} --right {pair[1]}" for pair in pairs)
        raise MfganError(f"{bag} has several stereo pairs; choose one of: {choices}")
    hint = "; if two of them are a pair, name them with --left and --right" if pictures[1:] else ""
    raise MfganError(f"not stereo: {bag} has images on {listing}, but no left and right{hint}")


def info_topic(image_topic: str, topics: Collection[str]) -> str | None:
    """camera_info lies beside its image topic, or below it, or carries its number."""
    base = image_topic.removesuffix("/compressed")
    namespace, slash, name = base.rpartition("/")
    beside = f"{namespace}{slash}camera_info"
    guesses = (f"{base}/camera_info", beside + name.removeprefix("image"), beside)
    return next((topic for topic in guesses if topic in topics), None)


def truth_topic(left_topic: str, is_odometry: bool) -> str:
    return left_topic.rpartition("/")[0] + (
        "/reference_odometry" if is_odometry else "/ground_truth"
    )
