"""One way to read the three kinds of bag."""

import errno
import struct
import tempfile
import weakref
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, QosDurability
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.image_files import name_key
from mfgan_ros.recordings.text import read_text, read_yaml

IMAGE, COMPRESSED = IMAGES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
INFO, POSE = "sensor_msgs/msg/CameraInfo", "geometry_msgs/msg/PoseStamped"
INFORMATION = "rosbag2_bagfile_information"


class Record(NamedTuple):
    connection: Connection
    time_ns: int  # when it was recorded, which is not its header's stamp
    data: bytes | memoryview


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = path.suffix.lower() if path.is_file() else _storage_suffix(path)
        self.is_ros1 = self.suffix == ".bag"
        self._idle_readers: list[Any] = []
        self._open_files = ExitStack()
        weakref.finalize(self, self._open_files.close)
        self.custom_data: dict[str, str] = {}
        self._view = path
        with self.blamed():
            if self.suffix == ".db3":
                for file in [path] if path.is_file() else path.glob("[!.]*.db3"):
                    _require_all_pages(file)
            self._view = path if self.is_ros1 else self._tidy_view()
        with self._opened() as reader:
            self.connections: list[Connection] = list(reader.connections)
            self.start_ns, self.end_ns = reader.start_time, reader.end_time
        # A split bag's metadata may begin with its last file.
        for first in islice(self.records(self.connections), path.is_dir()):
            self.start_ns = min(self.start_ns, first.time_ns)

    def of_type(self, *types: str, on: Collection[str] | None = None) -> list[Connection]:
        found = [c for c in self.connections if c.msgtype in types and c.msgcount]
        return found if on is None else [c for c in found if c.topic in on]

    def selection(
        self, connections: Sequence[Connection], start: int | None, stop: int | None
    ) -> Iterator[Record]:
        """Latched messages from before `start`, such as /tf_static, still hold, so they move up."""
        if start is not None:
            latched = [c for c in connections if is_latched(c) and c.msgtype not in IMAGES]
            yield from (each._replace(time_ns=start) for each in self.records(latched, stop=start))
        yield from self.records(connections, start, stop)

    def records(
        self, connections: Sequence[Connection], start: int | None = None, stop: int | None = None
    ) -> Iterator[Record]:
        """In the order of their recording times, from `start` to before `stop`."""
        if not connections:
            return
        wanted, count = {connection.id: connection for connection in connections}, 0
        with self._opened() as reader:
            own = [connection for connection in reader.connections if connection.id in wanted]
            for connection, time_ns, data in reader.messages(own, start, stop):
                count += 1
                yield Record(wanted[connection.id], time_ns, data)
        listed = sum(connection.msgcount for connection in connections)
        if start is None and stop is None and count < listed:
            raise MfganError(f"{self.path} is cut short: it has {count} of {listed} messages")

    def message(self, record: Record) -> Any:
        """Of one of the standard types."""
        store = typestore(self.is_ros1)
        deserialize = store.deserialize_ros1 if self.is_ros1 else store.deserialize_cdr
        with self.blamed():
            return deserialize(record.data, record.connection.msgtype)

    def serialized(self, message: Any) -> memoryview:
        store = typestore(self.is_ros1)
        serialize = store.serialize_ros1 if self.is_ros1 else store.serialize_cdr
        return serialize(message, message.__msgtype__)

    def _tidy_view(self) -> Path:
        """Links to the bag as rosbags needs it: a lower-case suffix, and split files in order."""
        view = Path(self._open_files.enter_context(tempfile.TemporaryDirectory(prefix="mfgan-")))
        if self.path.is_file():
            (view / f"bag{self.suffix}").symlink_to(self.path.absolute())
            return view / f"bag{self.suffix}"
        metadata = yaml.safe_load(read_text(self.path / "metadata.yaml"))
        bag = metadata[INFORMATION]
        if bag.get("custom_data"):  # as text, which YAML might take for numbers
            self.custom_data = read_yaml(self.path / "metadata.yaml")[INFORMATION]["custom_data"]
        bag["relative_file_paths"].sort(key=lambda file: name_key(Path(file).name))
        for name in (Path(file).name for file in bag["relative_file_paths"]):
            (view / name).symlink_to((self.path / name).resolve(strict=True))
        (view / "metadata.yaml").write_text(yaml.safe_dump(metadata))
        return view

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """Readers are used again: to open one may take minutes, or unpack a whole .zstd file."""
        with self.blamed():
            try:
                reader = self._idle_readers.pop()
            except IndexError:
                kind = rosbag1.Reader if self.is_ros1 else rosbag2.Reader
                reader = self._open_files.enter_context(kind(self._view))
            try:
                yield reader
            finally:
                self._idle_readers.append(reader)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except (PermissionError, MemoryError):
            raise
        except Exception as error:  # each container and decompressor has errors of its own
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise MfganError(f"no room to unpack {self.path}; set TMPDIR") from error
            cure = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(
                self.suffix, "ros2 bag reindex"
            )
            said = str(error).replace(str(self._view), str(self.path))
            cause = " ".join(said.split()) or type(error).__name__
            raise MfganError(
                f"{self.path} is damaged or cut short ({cause}); `{cure}` may mend it"
            ) from error


@cache
def typestore(is_ros1: bool) -> Typestore:
    """Images, camera_info and poses are the same in every ROS 2 distribution."""
    return get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)


def is_latched(connection: Connection) -> bool:
    if connection.topic == "/tf_static":  # converted bags often lose its QoS
        return True
    offers = getattr(connection.ext, "offered_qos_profiles", ())
    return bool(getattr(connection.ext, "latching", 0)) or any(
        offer.durability == QosDurability.TRANSIENT_LOCAL for offer in offers
    )


def _require_all_pages(database: Path) -> None:
    """SQLite reads the missing end of its last page as zeros, and says nothing."""
    with database.open("rb") as file:
        page_bytes, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\0"))
    expected = pages * (65536 if page_bytes == 1 else page_bytes)
    if database.stat().st_size < expected:
        raise EOFError(f"{database.name} has {database.stat().st_size} of {expected} bytes")


def _storage_suffix(folder: Path) -> str:
    return ".mcap" if any(folder.glob("*.mcap*")) else ".db3"
