"""One way to write the three kinds of bag."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Final

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.bags.reading import Record, typestore
from mfgan_ros.recordings.suffixes import BAGS, VIDEOS
from mfgan_ros.storage.files import flushing

STORAGES = {".db3": rosbag2.StoragePlugin.SQLITE3, ".mcap": rosbag2.StoragePlugin.MCAP}
METADATA_VERSION: Final = 8  # the last that stores QoS as Humble reads it
LARGER_PAGES = "PRAGMA page_size = 16384; VACUUM"  # SQLite writes an image page by page
IDL_START = "=" * 80 + "\nIDL: "

Write = Callable[[Record], None]


@contextmanager
def bag_writer(
    path: Path, suffix: str, connections: Sequence[Connection], custom_data: dict[str, str]
) -> Iterator[Write]:
    """A ROS 2 bag is a folder stored as `suffix` says, unless `path` has a suffix of its own."""
    named = path.suffix.lower()
    if (suffix == ".bag") != (named == ".bag") or named in VIDEOS:
        raise MfganError(
            f"the output is a ROS 1 bag, so {path.name} must end in .bag"
            if suffix == ".bag"
            else f"the output is a ROS 2 bag, not {path.name}; name a folder, a .mcap or a .db3"
        )
    suffix = named if named in BAGS else suffix
    if suffix == ".db3" and set(str(path)) & set("?#%"):  # rosbags would take it for a URI
        raise MfganError(f"{path}: the path of a .db3 bag cannot hold ?, # or %")
    folder = path.with_name(f"{path.name}.parts") if named in BAGS else path
    file = path if suffix == ".bag" else folder / f"{folder.name}{suffix}"
    writer: Any
    if suffix == ".bag":
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(folder, version=METADATA_VERSION, storage_plugin=STORAGES[suffix])
        for entry in custom_data.items():
            writer.set_custom_data(*entry)
    try:
        with ExitStack() as until_closed, writer:
            if suffix == ".db3":
                with closing(sqlite3.connect(file)) as database:
                    database.executescript(LARGER_PAGES)
            until_closed.enter_context(flushing(file))
            copies = _copies(connections, partial(_add_ros1 if file == path else _add_ros2, writer))
            yield lambda record: writer.write(copies[record.connection.id], *record[1:])
    except sqlite3.Error as error:
        raise MfganError(f"cannot write {path.name}: {error}") from error
    if named in BAGS:
        file.rename(path)


def _copies(connections: Sequence[Connection], add: Callable[[Connection], Any]) -> dict[int, Any]:
    """A publisher that reconnected is two equal connections, which the writers refuse."""
    added: dict[str, Any] = {}
    keys = {each.id: repr((each.topic, each.msgtype, each.ext)) for each in connections}
    for each in connections:
        added[keys[each.id]] = added.get(keys[each.id]) or add(each)
    return {number: added[key] for number, key in keys.items()}


def _add_ros1(writer: Any, source: Connection) -> Connection:
    definition = {"msgdef": source.msgdef.data, "md5sum": source.digest, **source.ext._asdict()}
    return writer.add_connection(source.topic, source.msgtype, **definition)


def _add_ros2(writer: Any, source: Connection) -> Connection:
    """Humble's bags have no hashes of their types, and its .db3 files no definitions either."""
    name, text, standard = source.msgtype, source.msgdef.data, typestore(is_ros1=False)
    if not text and name in standard.types:
        text = standard.generate_msgdef(name, ros_version=2)[0]
    type_hash = source.digest if source.digest and source.msgdef.data else _hash(name, text)
    extension = source.ext._asdict()
    return writer.add_connection(source.topic, name, msgdef=text, rihs01=type_hash, **extension)


@cache
def _hash(name: str, definition: str) -> str:
    store, files = get_typestore(Stores.EMPTY), definition.split(IDL_START)[1:]
    try:
        for file in files:
            store.register(get_types_from_idl(file.partition("\n")[2]))
        store.register({} if files else get_types_from_msg(definition, name))
        return store.hash_rihs01(name)
    except (TypesysError, KeyError):  # its messages are copied all the same
        return "RIHS01_" + "0" * 64
