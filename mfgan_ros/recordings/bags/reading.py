"""One way to read the three kinds of bag."""

import errno
import struct
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, MessageDefinition, MessageDefinitionFormat
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from mfgan_ros.errors import MfganError


class Record(NamedTuple):
    connection: Connection
    time_ns: int  # when it was recorded, which is not its header's stamp
    data: bytes | memoryview


class _Reader2(rosbag2.Reader):
    STORAGE_PLUGINS = {  # noqa: RUF012
        spelling: plugin
        for suffix, plugin in rosbag2.Reader.STORAGE_PLUGINS.items()
        for spelling in (suffix, suffix.upper())
    }

    def open(self) -> None:
        """A split bag's metadata may cover its last file only, or list them out of order."""
        super().open()
        folder: Any = self.storage
        if self.path.is_dir():
            folder.storages.sort(key=lambda file: file.metadata.start_time)
            if parts := [file.metadata for file in folder.storages if file.metadata.message_count]:
                start = parts[0].start_time
                end = max(start + 1, *(part.end_time for part in parts))
                folder.metadata = folder.metadata._replace(start_time=start, end_time=end)


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.suffix = path.suffix.lower() if path.is_file() else _storage_suffix(path)
        self.is_ros1 = self.suffix == ".bag"
        self._idle_readers: list[Any] = []
        self._open_files = ExitStack()
        weakref.finalize(self, self._open_files.close)
        check_sqlite_path(path, self.suffix)
        if self.suffix == ".db3":
            with self._blamed():
                for file in [path] if path.is_file() else path.glob("[!.]*.db3"):
                    _require_all_pages(file)
        with self._opened() as reader:
            self.connections: list[Connection] = list(reader.connections)
            self.start_ns, self.end_ns = reader.start_time, reader.end_time
            self.custom_data: dict[str, str] = (
                {} if self.is_ros1 else reader.storage.metadata.custom or {}
            )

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
        with self._blamed():
            return deserialize(record.data, record.connection.msgtype)

    def serialized(self, message: Any) -> memoryview:
        store = typestore(self.is_ros1)
        serialize = store.serialize_ros1 if self.is_ros1 else store.serialize_cdr
        return serialize(message, message.__msgtype__)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        """Readers are used again: to open one may take minutes, or unpack a whole .zstd file."""
        with self._blamed():
            try:
                reader = self._idle_readers.pop()
            except IndexError:
                kind = rosbag1.Reader if self.is_ros1 else _Reader2
                reader = self._open_files.enter_context(kind(self.path))
            try:
                yield reader
            finally:
                self._idle_readers.append(reader)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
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
            cause = " ".join(str(error).split()) or type(error).__name__
            raise MfganError(
                f"{self.path} is damaged or cut short ({cause}); `{cure}` may mend it"
            ) from error


@cache
def typestore(is_ros1: bool) -> Typestore:
    """Images, camera_info and poses are the same in every ROS 2 distribution."""
    return get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)


def definition_of(msgtype: str) -> MessageDefinition:
    """Of a standard ROS 2 type; empty for any other."""
    store = typestore(is_ros1=False)
    text = store.generate_msgdef(msgtype, ros_version=2)[0] if msgtype in store.types else ""
    return MessageDefinition(MessageDefinitionFormat.MSG, text)


def check_sqlite_path(path: Path, suffix: str) -> None:
    """rosbags hands SQLite the path as a URI, unescaped, and would open another file."""
    if suffix == ".db3" and set(str(path)) & set("?#%"):
        raise MfganError(f"{path}: the path of a .db3 bag cannot hold ?, # or %")


def _require_all_pages(database: Path) -> None:
    """SQLite reads the missing end of its last page as zeros, and says nothing."""
    with database.open("rb") as file:
        page_bytes, pages = struct.unpack(">16xH10xI", file.read(32).ljust(32, b"\0"))
    expected = pages * (65536 if page_bytes == 1 else page_bytes)
    if database.stat().st_size < expected:
        raise EOFError(f"{database.name} has {database.stat().st_size} of {expected} bytes")


def _storage_suffix(folder: Path) -> str:
    return ".mcap" if any(folder.glob("*.mcap*")) else ".db3"
