"""Any recording as a ROS 2 bag, on the topics that the node subscribes to."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces as ros

from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.recordings.bags import messages
from mfgan_ros.recordings.bags.reading import IMAGE, INFO, POSE, Record
from mfgan_ros.recordings.bags.topics import truth_topic
from mfgan_ros.recordings.bags.writing import bag_writer
from mfgan_ros.recordings.recording import Message, Recording, Topic

IMAGE_TOPICS = "/left/image", "/right/image"
INFO_TOPICS = "/left/camera_info", "/right/camera_info"
_UNSET = ros.QosTime(0, 0)
_DELIVERY = ros.QosReliability.RELIABLE, ros.QosDurability.TRANSIENT_LOCAL
LATCHED = ros.Qos(
    ros.QosHistory.KEEP_LAST,
    100,
    *_DELIVERY,
    _UNSET,
    _UNSET,
    ros.QosLiveliness.AUTOMATIC,
    _UNSET,
    False,
)


def write_bag(recording: Recording, path: Path) -> None:
    cameras = recording.calibration.cameras if recording.calibration else ()
    own = [Topic(name, IMAGE) for name in IMAGE_TOPICS[: 1 + (recording.rig == "stereo")]]
    own += [Topic(name, INFO) for name in INFO_TOPICS[: len(cameras)]]
    own += [Topic(_truth_topic(recording.truth), POSE)] if recording.truth else []
    taken = {topic.name for topic in own}  # as the truth's is, in a bag that was converted before
    topics = own + [topic for topic in recording.other_topics() if topic.name not in taken]
    connections = {topic[:2]: _connection(number, topic) for number, topic in enumerate(topics)}
    others = (message for message in recording.other_messages() if message.topic not in taken)
    with bag_writer(path, ".mcap", list(connections.values()), {}) as write:
        for each in heapq.merge(others, _camera(recording), key=lambda each: each.stamp_ns):
            write(Record(connections[each[:2]], each.stamp_ns, each.data))


def _camera(recording: Recording) -> Iterator[Message]:
    cameras = recording.calibration.cameras if recording.calibration else ()
    for frame in recording.frames():
        # One frame for both: the right camera's Tx starts from it, and image_geometry insists.
        header = messages.header(frame.stamp_ns, "left_camera")
        infos = (messages.info_message(camera, header) for camera in cameras)
        images = (messages.image_message(image, header) for image in frame.stored(recording.rig))
        made = [*zip(INFO_TOPICS, infos, strict=False), *zip(IMAGE_TOPICS, images, strict=False)]
        if truth := recording.truth:
            world = messages.header(frame.stamp_ns, "world")
            poses = _pose_at(truth, frame.stamp_ns)
            made += [(_truth_topic(truth), messages.pose_message(pose, world)) for pose in poses]
        for topic, message in made:
            yield Message(topic, message.__msgtype__, frame.stamp_ns, messages.to_cdr(message))


def _truth_topic(truth: Trajectory) -> str:
    return truth_topic(IMAGE_TOPICS[0], truth.is_odometry)


def _pose_at(truth: Trajectory, stamp_ns: int) -> Any:
    """One pose or none. Only its neighbours are searched, or a long drive would take its square."""
    assert truth.stamps_ns is not None
    index = int(np.searchsorted(truth.stamps_ns, stamp_ns))
    return truth[max(index - 32, 0) : index + 32].at(np.array([stamp_ns], np.int64))[0].poses


def _connection(number: int, topic: Topic) -> ros.Connection:
    definition = ros.MessageDefinition(ros.MessageDefinitionFormat.MSG, topic.definition)
    qos = ros.ConnectionExtRosbag2("cdr", list(topic.offered_qos) or [LATCHED] * topic.is_latched)
    return ros.Connection(number, topic.name, topic.type, definition, topic.type_hash, 0, qos, None)
