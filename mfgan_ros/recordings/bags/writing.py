"""One way to write the three kinds of bag."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Final

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.rosbag2.metadata import dump_qos_v8

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.bags import SUFFIXES
from mfgan_ros.recordings.bags.reading import Record, check_sqlite_path, definition_of
from mfgan_ros.storage.files import flushing

STORAGES = {".db3": rosbag2.StoragePlugin.SQLITE3, ".mcap": rosbag2.StoragePlugin.MCAP}
METADATA_VERSION: Final = 8  # the last that stores QoS as Humble reads it
LARGER_PAGES = "PRAGMA page_size = 16384; VACUUM"  # SQLite writes an image page by page

Write = Callable[[Record], None]


@contextmanager
def bag_writer(
    path: Path, suffix: str, connections: Sequence[Connection], custom_data: dict[str, str]
) -> Iterator[Write]:
    """A ROS 2 bag is a folder stored as `suffix` says, unless `path` has a suffix of its own."""
    is_file = path.suffix.lower() in SUFFIXES
    if (suffix == ".bag") != (path.suffix.lower() == ".bag"):
        raise MfganError(
            f"the output is a ROS 1 bag, so {path.name} must end in .bag"
            if suffix == ".bag"
            else f"the output is a ROS 2 bag, not {path.name}; name a folder, a .mcap or a .db3"
        )
    suffix = path.suffix.lower() if is_file else suffix
    check_sqlite_path(path, suffix)
    folder = path.with_name(f"{path.name}.parts") if is_file else path
    file = path if suffix == ".bag" else folder / f"{folder.name}{suffix}"
    writer: Any
    if suffix == ".bag":
        writer, add = rosbag1.Writer(path), _add_ros1
    else:
        writer = rosbag2.Writer(folder, version=METADATA_VERSION, storage_plugin=STORAGES[suffix])
        writer.custom_data, add = custom_data, _add_ros2
    try:
        with ExitStack() as until_closed, writer:
            if suffix == ".db3":
                writer.storage.conn.executescript(LARGER_PAGES)
            until_closed.enter_context(flushing(file))
            copies = {connection.id: add(writer, connection) for connection in connections}
            yield lambda record: writer.write(copies[record.connection.id], *record[1:])
    except sqlite3.Error as error:
        raise MfganError(f"cannot write {path.name}: {error}") from error
    if is_file:
        file.rename(path)


def _add_ros1(writer: Any, source: Connection) -> Connection:
    """A publisher that reconnected is two equal connections, which the writer refuses."""
    for known in writer.connections:
        if (known.topic, known.digest, known.ext) == (source.topic, source.digest, source.ext):
            return known
    definition = {"msgdef": source.msgdef.data, "md5sum": source.digest, **source.ext._asdict()}
    return writer.add_connection(source.topic, source.msgtype, **definition)


def _add_ros2(writer: Any, source: Connection) -> Connection:
    """`add_connection` insists on a definition and a hash, which Humble's bags do not have."""
    extension: Any = source.ext
    connection = source._replace(id=len(writer.connections) + 1, owner=writer)
    is_defined = connection.msgdef.format != MessageDefinitionFormat.NONE
    needs_schema = writer.storage_plugin == STORAGES[".mcap"]
    if connection.msgtype not in writer.added_types and (is_defined or needs_schema):
        definition = connection.msgdef if is_defined else definition_of(connection.msgtype)
        writer.storage.add_msgtype(connection._replace(msgdef=definition))
        writer.added_types.add(connection.msgtype)
    writer.storage.add_connection(connection, dump_qos_v8(extension.offered_qos_profiles))
    writer.connections.append(connection)
    writer.counts[connection.id] = 0
    return connection
