"""Left and right images to stereo pairs, by stamp. Used live and offline."""

from collections import Counter, deque
from collections.abc import Callable
from itertools import takewhile
from typing import Generic, TypeVar

from mfgan_ros.image.stamps import continues

LEFT, RIGHT = 0, 1
MAX_SKEW_NS = 50_000_000
HARMLESS_SKEW_NS = 3_000_000
# Less than half, so that a frame is never as near to its partner's neighbour.
_MAX_SKEW_IN_PERIODS = 0.45
_HISTORY = 16
_PERIODS_AS_PROOF = 8

Payload = TypeVar("Payload")
Match = tuple[int, int]  # places in the left and the right queue


class Pairer(Generic[Payload]):
    """Gives each pair as soon as its second image is added.

    Only a skew that is new for this camera has to wait: 10 ms may also be the next frame of a fast
    camera, which the stamps that follow will show.

    Every image added is in a pair, waiting, or counted in `dropped` and given to `on_drop`. The
    causes are "unpaired", "repeated_stamp" and "out_of_order". At most `depth` wait for each eye.
    """

    def __init__(
        self,
        max_skew_ns: int = MAX_SKEW_NS,
        depth: int = 16,
        on_drop: Callable[[Payload], object] | None = None,
    ) -> None:
        self.dropped: Counter[str] = Counter()
        self._max_skew_ns, self._depth, self._on_drop = max_skew_ns, depth, on_drop
        self._waiting: tuple[deque[tuple[int, Payload]], ...] = (deque(), deque())
        self._last_stamps: list[int | None] = [None, None]
        self._periods: deque[int] = deque(maxlen=_HISTORY)
        self._skews: deque[int] = deque(maxlen=_HISTORY)
        self._run: deque[int] = deque(maxlen=_HISTORY)  # the left stamps of the last pairs
        self._dropped_straggler = False

    @property
    def waiting(self) -> int:
        """How many images wait for their partner."""
        return sum(map(len, self._waiting))

    @property
    def skew_ns(self) -> int:
        """The largest among the last pairs."""
        return max(self._skews, default=0)

    def add(self, eye: int, stamp_ns: int, payload: Payload) -> list[tuple[Payload, Payload]]:
        """Add an image of the LEFT or RIGHT eye; returns the (left, right) that it completes."""
        own = self._waiting[eye]
        last, self._last_stamps[eye] = self._last_stamps[eye], stamp_ns
        if stamp_ns == last:  # nothing tells these two apart, so neither may be paired
            if own and own[-1][0] == stamp_ns:
                self._drop("repeated_stamp", own.pop()[1])
            self._drop("repeated_stamp", payload)
            return []
        steps = [abs(stamp_ns - waiting_ns) for waiting_ns, _ in own if waiting_ns != stamp_ns]
        steps += [stamp_ns - last] if last is not None and stamp_ns > last else []
        if steps:
            self._periods.append(min(steps))
        own.append((stamp_ns, payload))
        pairs = self._take(list(takewhile(self._is_certain, self._matches())))
        self._give_up(own, len(own) - self._depth)
        return pairs

    def flush(self) -> list[tuple[Payload, Payload]]:
        """At the end of a recording: returns the last pairs, and gives up on the other images."""
        pairs = self._take(self._matches())
        for queue in self._waiting:
            self._give_up(queue, len(queue))
        return pairs

    def _matches(self) -> list[Match]:
        """The nearest stamps, and among equals the newest, in the order of both queues."""
        limit = max(min([self._max_skew_ns, *(_MAX_SKEW_IN_PERIODS * p for p in self._periods)]), 1)
        near = [
            (-abs(left_ns - right_ns), left, right)
            for left, (left_ns, _) in enumerate(self._waiting[LEFT])
            for right, (right_ns, _) in enumerate(self._waiting[RIGHT])
            if abs(left_ns - right_ns) < limit
        ]
        matches: list[Match] = []
        for _, left, right in sorted(near, reverse=True):
            if all((left - other[LEFT]) * (right - other[RIGHT]) > 0 for other in matches):
                matches.append((left, right))
        return sorted(matches)

    def _is_certain(self, match: Match) -> bool:
        left_ns, right_ns = (self._waiting[eye][match[eye]][0] for eye in (LEFT, RIGHT))
        if abs(left_ns - right_ns) <= max(HARMLESS_SKEW_NS, 2 * self.skew_ns):
            return True
        later_images = self.waiting - sum(match) - 2
        return later_images >= 2 and len(self._periods) >= _PERIODS_AS_PROOF

    def _take(self, matches: list[Match]) -> list[tuple[Payload, Payload]]:
        pairs, lengths = [], list(map(len, self._waiting))
        for match in matches:
            for queue, length, place in zip(self._waiting, lengths, match, strict=True):
                # What came before a pair must not come out after it.
                self._give_up(queue, place - (length - len(queue)))
            (left_ns, left), (right_ns, right) = (queue.popleft() for queue in self._waiting)
            self._skews.append(abs(left_ns - right_ns))
            if self._advance(left_ns):
                pairs.append((left, right))
            else:
                self._drop("out_of_order", left, right)
        return pairs

    def _advance(self, stamp_ns: int) -> bool:
        """False for a straggler: a lone pair that the one before it would have continued.

        Any other step back starts a new run, so no jump can cost a second pair.
        """
        run = self._run
        is_back = bool(run) and stamp_ns <= run[-1]
        self._dropped_straggler = (
            is_back
            and not self._dropped_straggler
            and continues(stamp_ns / 1e9, run[-1] / 1e9)
            and (stamp_ns == run[-1] or (stamp_ns > run[0] and stamp_ns not in run))  # no loop
        )
        if self._dropped_straggler:
            return False
        if is_back:
            run.clear()
        run.append(stamp_ns)
        return True

    def _give_up(self, queue: deque[tuple[int, Payload]], count: int) -> None:
        for _ in range(count):
            self._drop("unpaired", queue.popleft()[1])

    def _drop(self, cause: str, *payloads: Payload) -> None:
        for payload in payloads:
            self.dropped[cause] += 1
            if self._on_drop:
                self._on_drop(payload)


def describe_skew(topics: str, skew_ns: int) -> str:
    return (
        f"the stamps on {topics} lie up to {skew_ns / 1e6:.1f} ms apart; if the exposures do too, "
        "SLAM's depth suffers in motion, so trigger the cameras together"
    )
