"""Any recording as a ROS 2 bag, on the topics that the node subscribes to."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection, ConnectionExtRosbag2

from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.recordings.bags import messages
from mfgan_ros.recordings.bags.reading import Record, definition_of, typestore
from mfgan_ros.recordings.bags.stereo import IMAGE, INFO, POSE
from mfgan_ros.recordings.bags.topics import truth_topic
from mfgan_ros.recordings.bags.writing import bag_writer
from mfgan_ros.recordings.recording import Recording, StereoFrame

EYES = ("left", "right")


def write_bag(recording: Recording, path: Path) -> None:
    types = {f"/{eye}/image": IMAGE for eye in EYES}
    types |= {f"/{eye}/camera_info": INFO for eye in EYES if recording.calibration}
    types |= {_truth_topic(recording.truth): POSE} if recording.truth else {}
    connections = {topic: _connection(n, topic, types[topic]) for n, topic in enumerate(types)}
    with bag_writer(path, ".mcap", list(connections.values()), {}) as write:
        for frame in recording.frames():
            for topic, message in _messages(recording, frame):
                data = typestore(is_ros1=False).serialize_cdr(message, types[topic])
                write(Record(connections[topic], frame.stamp_ns, data))


def _messages(recording: Recording, frame: StereoFrame) -> Iterator[tuple[str, Any]]:
    # One frame for both: the right camera's Tx starts from it, and image_geometry insists.
    header = messages.header(frame.stamp_ns, "left_camera")
    for eye in EYES:
        if recording.calibration:
            camera = getattr(recording.calibration, eye)
            yield f"/{eye}/camera_info", messages.info_message(camera, header)
        yield f"/{eye}/image", messages.image_message(getattr(frame, eye), header)
    if truth := recording.truth:
        world = messages.header(frame.stamp_ns, "world")
        for pose in _pose_at(truth, frame.stamp_ns):
            yield _truth_topic(truth), messages.pose_message(pose, world)


def _truth_topic(truth: Trajectory) -> str:
    return truth_topic("/left/image", truth.is_odometry)


def _pose_at(truth: Trajectory, stamp_ns: int) -> Any:
    """One pose or none. Only its neighbours are searched, or a long drive would take its square."""
    assert truth.stamps_ns is not None
    index = int(np.searchsorted(truth.stamps_ns, stamp_ns))
    return truth[max(index - 32, 0) : index + 32].at(np.array([stamp_ns], np.int64))[0].poses


def _connection(number: int, topic: str, kind: str) -> Connection:
    digest, extension = typestore(is_ros1=False).hash_rihs01(kind), ConnectionExtRosbag2("cdr", [])
    return Connection(number, topic, kind, definition_of(kind), digest, 0, extension, None)
