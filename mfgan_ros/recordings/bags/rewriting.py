"""Copies a bag with its camera's images changed, and everything else as it was."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import simplejpeg

from mfgan_ros.camera import encodings
from mfgan_ros.image import Image
from mfgan_ros.image.png import encode_png
from mfgan_ros.recordings.bags.camera import BagCamera, Shot, Shots
from mfgan_ros.recordings.bags.messages import image_fields
from mfgan_ros.recordings.bags.reading import IMAGES, INFO, Record
from mfgan_ros.recordings.bags.writing import Write, bag_writer
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame

HELD_BYTES = 32 << 20
JPEG_QUALITY = 95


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


def rewrite(camera: BagCamera, change: Callable[[Recording], Recording], path: Path) -> None:
    bag, rows = camera.bag, camera.crop_rows
    eyes = {each.id for each in bag.of_type(*IMAGES, on=camera.topics)}
    infos = {each.id for each in bag.of_type(INFO, on=camera.info_topics)}
    in_flight: deque[Shots] = deque()

    def with_image(shot: Shot, image: Image) -> Record:
        return shot.record._replace(data=bag.serialized(_with_image(shot.message, image)))

    def encode(job: tuple[Shots, StereoFrame]) -> list[tuple[Shot, Record]]:
        shots, frame = job
        # A lone image is both of its pair.
        changed = dict(zip(shots, frame.stored(camera.rig), strict=True))
        return [(shot, with_image(shot, image)) for shot, image in changed.items()]

    def image_records() -> Iterator[Record]:
        for record in bag.selection(bag.connections, camera.start_ns, camera.stop_ns):
            if record.connection.id in eyes:
                yield record
            elif rows and record.connection.id in infos:
                info = _cropped_info(bag.message(record), rows)
                outbox.add(record._replace(data=bag.serialized(info)))
            else:
                outbox.add(record)

    def shots() -> Iterator[Shots]:
        for frame in camera.shots(image_records(), outbox.add, keeps_lone=True):
            in_flight.append(frame)
            yield frame

    with bag_writer(path, bag.suffix, bag.connections, bag.custom_data) as write:
        outbox = _Outbox(write)
        frames = change(camera.recording_of(shots)).frames()
        for encoded in overlapped(encode, ((in_flight.popleft(), frame) for frame in frames)):
            for shot, record in encoded:
                outbox.finish(shot, record)


def _weight(record: Record) -> int:
    return len(record.data) + 200  # with Python's own share, which outweighs a small message


def _with_image(message: Any, image: Image) -> Any:
    if hasattr(message, "encoding"):
        return replace(message, **image_fields(image, message))
    encoding, pixels = encodings.encode(image)
    if bytes(message.data[:2]) == b"\xff\xd8":
        form = ("GRAY", "Gray") if image.ndim == 2 else ("BGR", "420")
        codec, data = "jpeg", simplejpeg.encode_jpeg(np.atleast_3d(pixels), JPEG_QUALITY, *form)
    else:
        codec, data = "png", encode_png(image)
    described = f"{encoding}; {codec} compressed {encoding}"
    return replace(message, format=described, data=np.frombuffer(data, np.uint8))


def _cropped_info(info: Any, rows: int) -> Any:
    rows *= max(info.binning_y, 1)
    if info.roi.height:
        return replace(info, roi=replace(info.roi, height=max(info.roi.height - rows, 0)))
    return replace(info, height=max(info.height - rows, 0))
