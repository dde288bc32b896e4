"""What a bag holds beside its cameras, as ROS 2 messages on the frames' clock."""

from collections.abc import Iterator
from functools import cached_property

from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mfgan_ros.camera.encodings import stamp_ns
from mfgan_ros.recordings.bags.camera import BagCamera
from mfgan_ros.recordings.bags.reading import IMAGES, INFO, is_latched, typestore
from mfgan_ros.recordings.recording import Message, Topic

HEADER = "std_msgs/msg/Header"
RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}


class OtherTopics:
    def __init__(self, camera: BagCamera) -> None:
        self._camera, self._bag = camera, camera.bag

    def topics(self) -> list[Topic]:
        return list({topic[:2]: topic for topic, _ in self._kept.values()}.values())

    def messages(self) -> Iterator[Message]:
        """The recorder's clock may be far from the camera's; the first image shows how far."""
        camera, bag = self._camera, self._bag
        first = camera.first(camera.topics[0])
        offset_ns = stamp_ns(first.message) - first.record.time_ns
        connections = [each for each in bag.connections if each.id in self._kept]
        for record in bag.selection(connections, camera.start_ns, camera.stop_ns):
            topic, store = self._kept[record.connection.id]
            with bag.blamed():
                data = store.ros1_to_cdr(record.data, topic.type) if store else record.data
            yield Message(topic.name, topic.type, max(record.time_ns + offset_ns, 0), bytes(data))

    @cached_property
    def _kept(self) -> dict[int, tuple[Topic, Typestore | None]]:
        """By connection: its topic, and for ROS 1 the types that convert its messages."""
        if unused := sorted(self._camera.image_topics.difference(self._camera.topics)):
            self._camera.warn(f"the images on {', '.join(unused)} are left out")
        others = [c for c in self._bag.connections if c.msgtype not in (*IMAGES, INFO)]
        with self._bag.blamed():
            found = {each.id: self._describe(each) for each in others if each.msgcount}
        return {number: kept for number, kept in found.items() if kept}

    def _describe(self, connection: Connection) -> tuple[Topic, Typestore | None] | None:
        name, text = RENAMED.get(connection.msgtype, connection.msgtype), connection.msgdef.data
        topic = Topic(connection.topic, name, is_latched(connection), text, connection.digest)
        if offers := getattr(connection.ext, "offered_qos_profiles", None):
            topic = topic._replace(offered_qos=offers)
        if not self._bag.is_ros1:
            return topic, None
        standard, store = typestore(is_ros1=False), get_typestore(Stores.EMPTY)
        own = get_types_from_msg(text, name)
        # ROS 2's header has no sequence number, and its times are messages.
        shared = HEADER, "builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration"
        store.register(own | {each: standard.fielddefs[each] for each in shared})
        type_hash = store.hash_rihs01(name)
        if name in standard.types and type_hash != standard.hash_rihs01(name):
            self._camera.warn(f"{topic.name} is left out: {name} has other fields in ROS 2")
            return None
        definition = store.generate_msgdef(name, ros_version=2)[0]
        return topic._replace(definition=definition, type_hash=type_hash), store
