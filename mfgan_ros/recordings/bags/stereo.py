"""The stereo camera in a bag, as a Recording."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Connection

from mfgan_ros.camera import encodings
from mfgan_ros.camera.calibration import Camera, StereoCalibration
from mfgan_ros.camera.pairing import HARMLESS_SKEW_NS, MAX_SKEW_NS, Pairer, describe_skew
from mfgan_ros.camera.rectification import as_stored
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, rigid, rotations
from mfgan_ros.image import Image
from mfgan_ros.recordings.bags import topics
from mfgan_ros.recordings.bags.reading import Bag, Record
from mfgan_ros.recordings.image_files import size_of
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
INFO, POSE = "sensor_msgs/msg/CameraInfo", "geometry_msgs/msg/PoseStamped"
# Offline, nothing is gained by giving up early on an eye that was recorded late.
PAIRING_DEPTH = 64

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Shot:
    """One eye's image, as recorded and as a message."""

    record: Record
    message: Any


class StereoBag:
    def __init__(self, root: Path, options: InputOptions) -> None:
        self.root, self.paths, self.crop_rows = root, [root], options.crop
        self.bag = bag = Bag(root)
        self._warn = cache(partial(log.warning, "%s: %s", root))  # a bag may be read many times
        names = {connection.topic for connection in self.connections(IMAGE, COMPRESSED)}
        self.topics = topics.stereo_topics(str(root), names, options.left, options.right)
        infos = {connection.topic for connection in self.connections(INFO)}
        self.info_topics = [topics.info_topic(topic, infos) for topic in self.topics]
        self.start_ns, self.stop_ns = (
            bag.start_ns + round(min(seconds, 1e9) * 1e9) if 0 < seconds < math.inf else None
            for seconds in (options.start, options.end)
        )
        if (self.start_ns or 0) >= bag.end_ns:
            lasts = (bag.end_ns - bag.start_ns) / 1e9
            raise MfganError(f"no pair lies between --start and --end; {root} lasts {lasts:g} s")

    def connections(self, *types: str, on: Iterable[str | None] | None = None) -> list[Connection]:
        found = [c for c in self.bag.connections if c.msgtype in types and c.msgcount]
        return found if on is None else [c for c in found if c.topic in on]

    @property
    def stamps_ns(self) -> list[int]:
        return [encodings.stamp_ns(left.message) for left, _ in self._selected_pairs()]

    def recording(self) -> Recording:
        return self.recording_of(self._selected_pairs)

    def recording_of(self, pairs: Callable[[], Iterator[tuple[Shot, Shot]]]) -> Recording:
        bag = self.bag
        count = min(
            sum(c.msgcount for c in self.connections(IMAGE, COMPRESSED, on=[topic]))
            for topic in self.topics
        )
        span_ns = min(self.stop_ns or bag.end_ns, bag.end_ns) - (self.start_ns or bag.start_ns)
        whole = Recording(
            str(self.root),
            lambda: overlapped(self._frame, enumerate(pairs())),
            max(round(count * span_ns / (bag.end_ns - bag.start_ns)), 1),
            self._calibration(),
            self._truth,
        )
        return whole.cropped(self.crop_rows)

    def rewrite(self, change: Callable[[Recording], Recording], path: Path) -> None:
        from mfgan_ros.recordings.bags.rewriting import rewrite

        rewrite(self, change, path)

    def pairs(
        self,
        records: Iterable[Record],
        on_shot: Callable[[Shot], object] = lambda shot: None,
        keeps_lone: bool = False,
    ) -> Iterator[tuple[Shot, Shot]]:
        """Paired as the node would pair them. A lone image that is kept is its own partner."""
        ready: list[tuple[Shot, Shot]] = []
        keep = (lambda shot: ready.append((shot, shot))) if keeps_lone else None
        pairer, count, skew_ns = Pairer[Shot](depth=PAIRING_DEPTH, on_drop=keep), 0, 0
        for record in chain(records, [None]):
            if record is None:
                pairs = pairer.flush()
            else:
                shot = Shot(record, self.bag.message(record))
                on_shot(shot)
                eye = self.topics.index(record.connection.topic)
                pairs = pairer.add(eye, encodings.stamp_ns(shot.message), shot)
            count, skew_ns = count + len(pairs), max(skew_ns, pairer.skew_ns)
            yield from ready + pairs
            ready.clear()
        self._judge_pairing(count, pairer.dropped, skew_ns, keeps_lone)

    def _judge_pairing(
        self, count: int, dropped: Counter[str], skew_ns: int, keeps_lone: bool
    ) -> None:
        lone, both = dropped.total(), " and ".join(self.topics)
        if not count or dropped["repeated_stamp"] > 2 * count:
            apart = f"lie over {MAX_SKEW_NS / 1e6:g} ms or about half a frame period apart"
            cause = "repeat" if dropped["repeated_stamp"] else apart
            cause = f"their stamps {cause}" if lone else "no image lies between --start and --end"
            raise MfganError(f"{self.root}: {both} do not pair: {cause}")
        if skew_ns > HARMLESS_SKEW_NS:
            self._warn(describe_skew(both, skew_ns))
        if lone:
            fate = "each taken alone" if keeps_lone else "left out"
            self._warn(f"images without a partner, {fate}: {lone}")

    def decode(self, shot: Shot) -> Image:
        try:
            return encodings.decode(shot.message)
        except MfganError as error:
            elapsed = (shot.record.time_ns - self.bag.start_ns) / 1e9
            where = f"{self.root}, {shot.record.connection.topic} at {elapsed:.3f} s"
            raise MfganError(f"{where}: {error}") from None

    def _selected_pairs(self) -> Iterator[tuple[Shot, Shot]]:
        eyes = self.connections(IMAGE, COMPRESSED, on=self.topics)
        return self.pairs(self.bag.records(eyes, self.start_ns, self.stop_ns))

    def _frame(self, numbered: tuple[int, tuple[Shot, Shot]]) -> StereoFrame:
        number, shots = numbered
        left, right = map(self.decode, shots)
        return StereoFrame(left, right, encodings.stamp_ns(shots[0].message), f"{number:06d}")

    def _first(self, topic: str | None, *types: str) -> Shot:
        record = next(self.bag.records(self.connections(*types, on=[topic])))
        return Shot(record, self.bag.message(record))

    def _calibration(self) -> StereoCalibration | None:
        if None in self.info_topics or self.info_topics[0] == self.info_topics[1]:
            return None
        cameras = (Camera.from_message(self._first(t, INFO).message) for t in self.info_topics)
        try:
            rig = StereoCalibration(*cameras)
            size = size_of(self.decode(self._first(self.topics[0], IMAGE, COMPRESSED)))
            if size != rig.size:
                raise MfganError("it is for {}x{}, the images are {}x{}".format(*rig.size, *size))
        except MfganError as error:
            log.warning("%s: camera_info is of no use: %s", self.root, error)
            return None
        return as_stored(rig, self._first_pair(), bool(topics.RECTIFIED.search(self.topics[0])))

    def _first_pair(self) -> Iterator[tuple[Image, Image]]:
        """If the topics begin with one. Pairing them in earnest would read far ahead."""
        left, right = (self._first(topic, IMAGE, COMPRESSED) for topic in self.topics)
        if abs(encodings.stamp_ns(left.message) - encodings.stamp_ns(right.message)) < 10**7:
            yield self.decode(left), self.decode(right)

    def _truth(self) -> Trajectory | None:
        """As `mfgan convert` writes it."""
        truth, odometry = (
            self.connections(POSE, on=[topics.truth_topic(self.topics[0], is_odometry)])
            for is_odometry in (False, True)
        )
        records = self.bag.records(truth or odometry)
        poses = {encodings.stamp_ns(each): each.pose for each in map(self.bag.message, records)}
        if not poses:
            return None
        stamps = sorted(poses)
        places = [[getattr(poses[ns].position, axis) for axis in "xyz"] for ns in stamps]
        turns = [[getattr(poses[ns].orientation, axis) for axis in "xyzw"] for ns in stamps]
        is_oriented = bool(np.any(turns, axis=1).all())  # a GPS may leave the quaternion at zero
        turned = rotations().from_quat(turns).as_matrix() if is_oriented else np.eye(3)
        matrices, stamps_ns = rigid(turned, np.array(places)), np.array(stamps, np.int64)
        return Trajectory(
            matrices, stamps_ns, positions_only=not is_oriented, is_odometry=not truth
        )
