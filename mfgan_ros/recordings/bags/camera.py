"""The camera in a bag: its topics, its frames and its calibration."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Any

from mfgan_ros.camera import encodings
from mfgan_ros.camera.calibration import Camera, StereoCalibration
from mfgan_ros.camera.pairing import HARMLESS_SKEW_NS, MAX_SKEW_NS, Pairer, describe_skew
from mfgan_ros.camera.rectification import as_stored
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.bags import topics
from mfgan_ros.recordings.bags.reading import IMAGES, INFO, Bag, Record
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame, located

# Offline, nothing is gained by giving up early on an eye that was recorded late.
PAIRING_DEPTH = 64

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Shot:
    """One image, as recorded and as a message."""

    record: Record
    message: Any


Shots = tuple[Shot, ...]  # of one frame, one for each topic


class BagCamera:
    def __init__(self, bag: Bag, options: InputOptions) -> None:
        self.bag, self.crop_rows = bag, options.crop
        self.warn = cache(partial(log.warning, "%s: %s", bag.path))  # it may be read many times
        self.image_topics = {connection.topic for connection in bag.of_type(*IMAGES)}
        # Where one eye of a pair is asked for, the other still shows whether they are rectified.
        self._eyes = topics.camera_topics(str(bag.path), self.image_topics, options)
        self.topics = self._eyes[:1] if options.wants_one_stream else self._eyes
        self.rig = options.rig_of(len(self.topics))
        infos = {connection.topic for connection in bag.of_type(INFO)}
        self._infos = topics.info_topics(self._eyes, infos, self.rig)
        self.info_topics = self._infos[:1] if self.rig == "mono" else self._infos
        self.start_ns, self.stop_ns = (
            int(bound) if math.isfinite(bound) else None
            for bound in options.bounds_ns(bag.start_ns)
        )
        if (self.start_ns or 0) >= bag.end_ns:
            lasts = f"{bag.path} lasts {(bag.end_ns - bag.start_ns) / 1e9:g} s"
            raise MfganError(f"no frame lies between --start and --end; {lasts}")

    def selected_shots(self) -> Iterator[Shots]:
        eyes = self.bag.of_type(*IMAGES, on=self.topics)
        return self.shots(self.bag.records(eyes, self.start_ns, self.stop_ns))

    def recording_of(self, shots: Callable[[], Iterator[Shots]]) -> Recording:
        bag = self.bag
        count = min(sum(c.msgcount for c in bag.of_type(*IMAGES, on=[t])) for t in self.topics)
        span_ns = min(self.stop_ns or bag.end_ns, bag.end_ns) - (self.start_ns or bag.start_ns)
        whole = Recording(
            str(bag.path),
            lambda: overlapped(lambda job: self._frame(*job), enumerate(shots())),
            max(round(count * span_ns / (bag.end_ns - bag.start_ns)), 1),
            self._calibration(),
            rig=self.rig,
        )
        return whole.cropped(self.crop_rows)

    def shots(
        self,
        records: Iterable[Record],
        on_shot: Callable[[Shot], object] = lambda shot: None,
        keeps_lone: bool = False,
    ) -> Iterator[Shots]:
        """Paired as the node would pair them. A lone image that is kept is its own partner."""
        ready: list[Shots] = []
        keep = (lambda shot: ready.append((shot, shot))) if keeps_lone else None
        pairer, count, skew_ns = Pairer[Shot](depth=PAIRING_DEPTH, on_drop=keep), 0, 0
        for record in chain(records, [None]):
            if record is None:
                frames: list[Any] = pairer.flush()
            else:
                shot = Shot(record, self.bag.message(record))
                on_shot(shot)
                eye = self.topics.index(record.connection.topic)
                stamp_ns = encodings.stamp_ns(shot.message)
                frames = pairer.add(eye, stamp_ns, shot) if self.topics[1:] else [(shot,)]
            count, skew_ns = count + len(frames), max(skew_ns, pairer.skew_ns)
            yield from ready + frames
            ready.clear()
        self._judge_pairing(count, pairer.dropped, skew_ns, keeps_lone)

    def first(self, topic: str, types: Iterable[str] = IMAGES) -> Shot:
        record = next(self.bag.records(self.bag.of_type(*types, on=[topic])))
        return Shot(record, self.bag.message(record))

    @property
    def is_rgb(self) -> bool:
        """Whether the left topic has red first. Frames that are read never have."""
        image = self.first(self.topics[0]).message
        return (image.encoding if hasattr(image, "encoding") else image.format).startswith("rgb")

    def _judge_pairing(
        self, count: int, dropped: Counter[str], skew_ns: int, keeps_lone: bool
    ) -> None:
        lone, both = dropped.total(), " and ".join(self.topics)
        if not (count or lone):
            raise MfganError(f"{self.bag.path}: no image lies between --start and --end")
        if not count or dropped["repeated_stamp"] > 2 * count:
            apart = f"lie over {MAX_SKEW_NS / 1e6:g} ms or about half a frame period apart"
            cause = "repeat" if dropped["repeated_stamp"] else apart
            raise MfganError(f"{self.bag.path}: {both} do not pair: their stamps {cause}")
        if skew_ns > HARMLESS_SKEW_NS:
            self.warn(describe_skew(both, skew_ns))
        if lone:
            fate = "each taken alone" if keeps_lone else "left out"
            self.warn(f"images without a partner, {fate}: {lone}")

    def _frame(self, number: int, shots: Shots) -> StereoFrame:
        images, stamp_ns = [], encodings.stamp_ns(shots[0].message)
        for shot in shots:
            elapsed = (shot.record.time_ns - self.bag.start_ns) / 1e9
            place = f"{self.bag.path}, {shot.record.connection.topic} at {elapsed:.3f} s"
            with located(place):
                images.append(encodings.decode(shot.message))
        with located(place):
            return StereoFrame.of_stored(images, self.rig, stamp_ns, f"{number:06d}")

    def _calibration(self) -> StereoCalibration | None:
        if not self._infos:
            return None
        cameras = (Camera.from_message(self.first(t, [INFO]).message) for t in self._infos)
        shots = tuple(map(self.first, self._eyes))  # pairing in earnest would read far ahead
        try:
            rig, frame = StereoCalibration(*cameras), self._frame(0, shots)
            rig.require_size(frame.left)
        except MfganError as error:
            self.warn(f"camera_info is of no use: {error}")
            return None
        is_pair = abs(frame.stamp_ns - encodings.stamp_ns(shots[-1].message)) < 10**7
        rig = as_stored(rig, [frame.eyes] * is_pair, bool(topics.RECTIFIED.search(self.topics[0])))
        return rig.left_only() if self.rig == "mono" else rig
