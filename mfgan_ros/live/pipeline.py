"""Image messages in, enhanced pairs out. Reception only pairs; a worker does the rest."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mfgan_ros.camera import encodings
from mfgan_ros.camera.pairing import LEFT, RIGHT, Pairer
from mfgan_ros.camera.rigs import split
from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image, as_pair, eyes_of
from mfgan_ros.image.bit_depth import BitDepth
from mfgan_ros.live.backlog import MAX_PAIRS, Backlog
from mfgan_ros.live.runtime_thread import Pair
from mfgan_ros.live.settings import LiveSettings
from mfgan_ros.live.supervisor import Supervisor

DROP_CAUSES = ("unpaired", "repeated_stamp", "out_of_order", "start_up", "overload", "bad_frame")
_PROOF_OF_STAMPS_S = 0.05
_DRAIN_S = 1.0


class Enhanced(NamedTuple):
    """Each has an entry for each eye."""

    sources: Sequence[Any]  # the messages that they came in
    before: Sequence[Image]
    after: Sequence[Image]


class _Job(NamedTuple):
    messages: Sequence[Any]  # one for each topic
    paired_at: float
    repeats: int  # of stamps, when it was paired


@dataclass(frozen=True)
class Tally:
    """Images since the start. Each that was received is published, dropped or pending."""

    received: tuple[int, ...] = (0, 0)  # on each topic
    published: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    pending: int = 0
    latencies_s: Sequence[float] = ()
    step_s: float = 0.0
    size: tuple[int, ...] = ()
    last_error: str = ""
    skew_ns: int = 0
    requests_to_prepare: int = 0


class Pipeline:
    """Takes a message from each of `topics` as a pair, and calls `publish` on its own thread."""

    def __init__(
        self,
        enhancer: Supervisor,
        settings: LiveSettings,
        topics: Sequence[str],
        publish: Callable[[Enhanced], None],
        input_bits: int = 0,
    ) -> None:
        self.settings = settings
        self._enhancer, self._topics, self._publish = enhancer, topics, publish
        self._to_bytes = BitDepth(input_bits)
        self._pairer: Pairer[Any] = Pairer(settings.max_skew_ms * 1_000_000)
        self._dropped = self._pairer.dropped
        self._backlog: Backlog[_Job] = Backlog()
        self._received, self._published, self._in_hand = [0] * len(topics), 0, 0
        self._latencies_s: deque[float] = deque(maxlen=256)
        self._size: tuple[int, ...] = ()
        self._last_error, self._is_closed = "", False
        self._forgets, self._requests_to_prepare = False, 0
        self._changed = threading.Condition()
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def add(self, eye: int, message: Any) -> None:
        now = time.monotonic()
        with self._changed:
            self._received[eye] += 1
            for pair in self._pairs_completed_by(eye, message):
                job = _Job(pair, now, self._dropped["repeated_stamp"])
                # The pairs that waited for the model to be compiled are no sign of overload.
                has_started = self._published > MAX_PAIRS * len(pair)
                cause = "overload" if has_started else "start_up"
                self._dropped[cause] += len(pair) * self._backlog.push(job, now)
                self._changed.notify()

    def tally(self) -> Tally:
        with self._changed:
            queued = len(self._topics) * len(self._backlog.items)
            return Tally(
                received=tuple(self._received),
                published=self._published,
                dropped=self._dropped.copy(),
                pending=self._pairer.waiting + queued + self._in_hand,
                latencies_s=tuple(self._latencies_s),
                step_s=self._backlog.step_s,
                size=self._size,
                last_error=self._last_error,
                skew_ns=self._pairer.skew_ns,
                requests_to_prepare=self._requests_to_prepare,
            )

    def prepare(self, width: int, height: int) -> bool:
        """For messages of this size. Does not wait; ask again until the answer is True."""
        self._requests_to_prepare += 1
        rig = self.settings.rig
        size = width // 2 if rig == "side_by_side" else width, height, 1 if rig == "mono" else 2
        return not self.settings.enabled or self._enhancer.prepare(size)

    def reset(self) -> None:
        """Forget the past before the next pair."""
        self._forgets = True

    def close(self) -> None:
        """Publish what has been paired, if that takes only a moment."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._worker.join(_DRAIN_S)

    def _pairs_completed_by(self, eye: int, message: Any) -> Sequence[Sequence[Any]]:
        if len(self._topics) == 1:
            return [[message]]
        return self._pairer.add(eye, encodings.stamp_ns(message), message)

    def _work(self) -> None:
        while job := self._next_job():
            started = time.monotonic()
            cause = self._process(job)
            with self._changed:
                self._in_hand = 0
                if cause:
                    self._dropped[cause] += len(job.messages)
                    continue
                self._published += len(job.messages)
                self._latencies_s.append(time.monotonic() - job.paired_at)
                self._backlog.record_step(time.monotonic() - started)

    def _next_job(self) -> _Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog.items or self._is_closed)
            if not self._backlog.items:
                return None
            self._in_hand = len(self._topics)
            return self._backlog.items.popleft()

    def _process(self, job: _Job) -> str | None:
        """Returns why the pair was not published."""
        try:
            pair = self._enhance(job.messages)
            if self._stamps_stand_still(job):
                return "repeated_stamp"
            self._publish(pair)
        except Exception as error:  # whatever one pair causes, the next must go through
            self._last_error = str(error) if isinstance(error, MfganError) else repr(error)
            return "bad_frame"
        return None

    def _enhance(self, messages: Sequence[Any]) -> Enhanced:
        pair, stamp = self._decode(messages), encodings.stamp_ns(messages[LEFT]) / 1e9
        forgets, self._forgets = self._forgets, False
        # Here, not in the runtime: the depth must outlive a failure, and pass-through needs it.
        bits = self._to_bytes.bits
        if forgets:
            self._to_bytes.reset()
        left, right = self._to_bytes(*pair, stamp)
        if forgets or bits != self._to_bytes.bits or not self.settings.enabled:
            self._enhancer.reset()
        before = eyes_of(left, right)
        after = eyes_of(*self._enhancer(left, right, stamp)) if self.settings.enabled else before
        return Enhanced([messages[LEFT], messages[-1]][: len(before)], before, after)

    def _stamps_stand_still(self, job: _Job) -> bool:
        """A driver that sets no stamps shows it only with its next image, so wait for that."""
        if len(job.messages) == 1 or (self._published and encodings.stamp_ns(job.messages[LEFT])):
            return False
        time.sleep(max(job.paired_at + _PROOF_OF_STAMPS_S - time.monotonic(), 0))
        return self._dropped["repeated_stamp"] > job.repeats

    def _decode(self, messages: Sequence[Any]) -> Pair:
        left, right = as_pair(self._decode_eye(*each) for each in enumerate(messages))
        if self.settings.rig == "side_by_side":
            left, right = split(left)
        if right is not None and (left.shape, left.dtype) != (right.shape, right.dtype):
            raise MfganError(
                f"{self._topics[RIGHT]} is {_describe(right)} but {self._topics[LEFT]} is "
                f"{_describe(left)}; check the remappings"
            )
        self._size = left.shape[1::-1]
        return left, right

    def _decode_eye(self, eye: int, message: Any) -> Image:
        try:
            return encodings.decode(message, grey=self.settings.output_encoding == "mono8")
        except MfganError as error:
            raise MfganError(f"{self._topics[eye]}: {error}") from None


def _describe(image: Image) -> str:
    kind = "grey" if image.ndim == 2 else "colour"
    return f"{image.shape[1]}x{image.shape[0]} ({8 * image.itemsize}-bit {kind})"
