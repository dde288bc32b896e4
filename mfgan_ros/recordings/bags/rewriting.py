"""Copies a bag with its stereo images changed, and everything else as it was."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection, QosDurability

from mfgan_ros.camera import encodings
from mfgan_ros.image import Image
from mfgan_ros.image.png import encode_png
from mfgan_ros.recordings.bags.messages import image_fields
from mfgan_ros.recordings.bags.reading import Record
from mfgan_ros.recordings.bags.stereo import COMPRESSED, IMAGE, INFO, Shot, StereoBag
from mfgan_ros.recordings.bags.writing import Write, bag_writer
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame

HELD_BYTES = 32 << 20


class _Outbox:
    """Keeps the bag's order, by holding messages back behind an image that is not ready.

    If too many pile up, as when a camera stops, they go ahead: readers sort by time anyway.
    """

    def __init__(self, write: Write) -> None:
        self._write = write
        self._queue: deque[Record | Shot] = deque()
        self._ready: dict[Shot, Record] = {}
        self._held = 0

    def add(self, item: Record | Shot) -> None:
        self._queue.append(item)
        self._held += _weight(item) if isinstance(item, Record) else 0
        self._flush()

    def finish(self, shot: Shot, record: Record) -> None:
        self._ready[shot] = record
        self._held += _weight(record)
        self._flush()

    def _flush(self) -> None:
        unready: list[Shot] = []
        is_full = self._held > HELD_BYTES
        while self._queue and (is_full or not unready):
            item = self._queue.popleft()
            if isinstance(item, Shot) and item not in self._ready:
                unready.append(item)
                continue
            record = self._ready.pop(item) if isinstance(item, Shot) else item
            self._held -= _weight(record)
            self._write(record)
        self._queue.extendleft(reversed(unready))


def rewrite(source: StereoBag, change: Callable[[Recording], Recording], path: Path) -> None:
    bag, rows = source.bag, source.crop_rows
    eyes = {each.id for each in source.connections(IMAGE, COMPRESSED, on=source.topics)}
    infos = {each.id for each in source.connections(INFO, on=source.info_topics)}
    in_flight: deque[tuple[Shot, Shot]] = deque()

    def with_image(shot: Shot, image: Image) -> Record:
        return shot.record._replace(data=bag.serialized(_with_image(shot.message, image)))

    def encode(job: tuple[tuple[Shot, Shot], StereoFrame]) -> list[tuple[Shot, Record]]:
        shots, frame = job
        changed = dict(zip(shots, frame[:2], strict=True))  # a lone image is both of its pair
        return [(shot, with_image(shot, image)) for shot, image in changed.items()]

    def image_records() -> Iterator[Record]:
        for record in _selected_records(source):
            if record.connection.id in eyes:
                yield record
            elif rows and record.connection.id in infos:
                info = _cropped_info(bag.message(record), rows)
                outbox.add(record._replace(data=bag.serialized(info)))
            else:
                outbox.add(record)

    def pairs() -> Iterator[tuple[Shot, Shot]]:
        for pair in source.pairs(image_records(), outbox.add, keeps_lone=True):
            in_flight.append(pair)
            yield pair

    with bag_writer(path, bag.suffix, bag.connections, bag.custom_data) as write:
        outbox = _Outbox(write)
        frames = change(source.recording_of(pairs)).frames()
        for encoded in overlapped(encode, ((in_flight.popleft(), frame) for frame in frames)):
            for shot, record in encoded:
                outbox.finish(shot, record)


def _weight(record: Record) -> int:
    return len(record.data) + 200  # with Python's own share, which outweighs a small message


def _selected_records(source: StereoBag) -> Iterator[Record]:
    """Latched messages from before --start, such as /tf_static, still hold, so they move up."""
    bag, start = source.bag, source.start_ns
    if start is not None:
        latched = [c for c in bag.connections if _is_latched(c) and c.topic not in source.topics]
        for record in bag.records(latched, stop=start):
            yield record._replace(time_ns=start)
    yield from bag.records(bag.connections, start, source.stop_ns)


def _is_latched(connection: Connection) -> bool:
    if connection.topic == "/tf_static":  # converted bags often lose its QoS
        return True
    offers = getattr(connection.ext, "offered_qos_profiles", ())
    return bool(getattr(connection.ext, "latching", 0)) or any(
        offer.durability == QosDurability.TRANSIENT_LOCAL for offer in offers
    )


def _with_image(message: Any, image: Image) -> Any:
    if hasattr(message, "encoding"):
        return replace(message, **image_fields(image, message))
    encoding = encodings.encode(image)[0]
    data = np.frombuffer(encode_png(image), np.uint8)  # JPEG would add noise of its own
    return replace(message, format=f"{encoding}; png compressed {encoding}", data=data)


def _cropped_info(info: Any, rows: int) -> Any:
    rows *= max(info.binning_y, 1)
    if info.roi.height:
        return replace(info, roi=replace(info.roi, height=max(info.roi.height - rows, 0)))
    return replace(info, height=max(info.height - rows, 0))
