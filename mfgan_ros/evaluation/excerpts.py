"""Two nearby pairs of a recording, enhanced by runs that share no input.

One run goes forward to the first pair, and one backward to the second. Noise that an enhancer
carries along would otherwise match itself, and pass for detail.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from mfgan_ros.evaluation.baselines import Method
from mfgan_ros.image.stamps import continues
from mfgan_ros.recordings import Recording, StereoFrame

WARM_UP_PAIRS = 12


@dataclass(frozen=True)
class Excerpt:
    past: list[StereoFrame]  # ends with the first pair
    future: list[StereoFrame]  # begins with the second; empty if no pair follows the first

    def forward(self, method: Method, count: int = 1) -> list[StereoFrame]:
        """Up to `count` enhanced pairs, which end with the first."""
        return _last(count, method, self.past)

    def backward(self, method: Method) -> StereoFrame:
        """The second pair, enhanced."""
        end_ns = self.future[-1].stamp_ns
        mirrored = [pair._replace(stamp_ns=end_ns - pair.stamp_ns) for pair in self.future[::-1]]
        return _last(1, method, mirrored)[0]


def excerpts(recording: Recording, firsts: Collection[int], gap: int = 1) -> Iterator[Excerpt]:
    """At each of the pairs numbered `firsts`, in one reading, with one excerpt in memory."""
    ahead = gap + WARM_UP_PAIRS
    window = deque[StereoFrame | None]([None] * WARM_UP_PAIRS, WARM_UP_PAIRS + 1 + ahead)
    padded = islice(chain(recording.frames(), [None] * ahead), max(firsts) + 1 + ahead)
    for first, frame in enumerate(padded, start=-ahead):
        window.append(frame)
        if first in firsts:
            pairs = list(window)
            yield Excerpt(
                past=_unbroken(pairs[WARM_UP_PAIRS::-1], direction=-1)[::-1],
                future=_unbroken(pairs[WARM_UP_PAIRS:], direction=1)[gap:],
            )


def _unbroken(pairs: Sequence[StereoFrame | None], direction: int) -> list[StereoFrame]:
    """Up to the first gap, change of size or end of the recording."""
    run: list[StereoFrame] = []
    for pair in pairs:
        if pair is None or (run and not _follows(*(run[-1], pair)[::direction])):
            break
        run.append(pair)
    return run


def _follows(before: StereoFrame, after: StereoFrame) -> bool:
    period_s = (after.stamp_ns - before.stamp_ns) / 1e9
    return period_s > 0 and continues(0, period_s) and before.left.shape == after.left.shape


def _last(count: int, method: Method, pairs: list[StereoFrame]) -> list[StereoFrame]:
    seen = pairs if method.uses_past else pairs[-count:]
    return list(deque(method.enhance(Recording("", seen.__iter__, len(seen))).frames(), count))
