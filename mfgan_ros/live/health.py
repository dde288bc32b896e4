"""Turns the pipeline's counts into figures, and into problems that say what to do."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mfgan_ros.camera.pairing import HARMLESS_SKEW_NS, describe_skew
from mfgan_ros.live.pipeline import DROP_CAUSES, Tally
from mfgan_ros.live.supervisor import Supervisor

OK, WARN, ERROR = 0, 1, 2  # as in DiagnosticStatus
WINDOW_S = 3.0
SHARED_MEMORY_FIX = (
    "for large images, give the camera's process the shared-memory profile "
    "(`mfgan doctor` prints the line)"
)


class Problem(NamedTuple):
    kind: str
    level: int
    text: str
    repeats: bool = True  # in the log


class Report(NamedTuple):
    problems: list[Problem]  # the worst first
    figures: dict[str, str]


class Input(NamedTuple):
    topic: str
    has_publisher: bool
    lost: int  # in transport


class Output(NamedTuple):
    topic: str
    publishers: int
    info_topic: str  # the camera's, which is passed on beside it
    info_size: tuple[int, ...]


@dataclass(frozen=True)
class _Moment:
    time: float
    tally: Tally = field(default_factory=Tally)
    lost: int = 0


class Health:
    """Judges the last few seconds, so that a problem which has passed stops being reported."""

    def __init__(self, enhancer: Supervisor, now: float) -> None:
        self._enhancer = enhancer
        self._moments = deque([_Moment(now)])

    def report(
        self,
        now: float,
        tally: Tally,
        inputs: Sequence[Input],
        outputs: Sequence[Output],
        other_topics: Callable[[], list[str]],
        enabled: bool,
    ) -> Report:
        last = _Moment(now, tally, sum(each.lost for each in inputs))
        self._moments.append(last)
        while now - self._moments[1].time >= WINDOW_S:
            self._moments.popleft()
        first = self._moments[0]
        problems = [
            *(self._runtime_problems() if enabled else ()),
            *_drop_problems(first, last, inputs),
            *_silent_inputs(first, last, inputs, other_topics),
            *_output_problems(tally.size, outputs),
        ]
        figures = {
            "backend": self._enhancer.serving if enabled else "pass-through",
            "model": str(self._enhancer.model_path),
            "pairs_filtered": str(self._enhancer.filtered),
            **_figures(first, last),
        }
        return Report(sorted(problems, key=lambda problem: -problem.level), figures)

    def _runtime_problems(self) -> Iterator[Problem]:
        chosen, serving = self._enhancer.chosen, self._enhancer.serving
        if failures := self._enhancer.failures:
            text = f"{'; '.join(failures)}; using the {serving} and trying to recover"
            if serving != chosen:
                yield Problem("runtime", ERROR, text)
        elif serving != chosen:
            text = f"the {chosen} runtime is being prepared; using the {serving} meanwhile"
            yield Problem("preparing", WARN, text)


def _drop_problems(first: _Moment, last: _Moment, inputs: Sequence[Input]) -> Iterator[Problem]:
    dropped = last.tally.dropped - first.tally.dropped
    both = " and ".join(each.topic for each in inputs)
    received = _received(first, last)
    if dropped["bad_frame"]:
        yield Problem("bad_frame", ERROR, last.tally.last_error)
    if dropped["repeated_stamp"]:
        text = f"stamps on {both} repeat or are zero; the driver must stamp each image"
        yield Problem("repeated_stamp", ERROR, text)
    if lost := last.lost - first.lost:
        yield Problem("lost", WARN, f"{lost} images were lost in transport; {SHARED_MEMORY_FIX}")
    if dropped["unpaired"] and all(received) and last.tally.published == first.tally.published:
        text = f"no stamps on {both} agree; trigger the cameras together, or raise max_skew_ms"
        yield Problem("unsynchronised", ERROR, text)
    elif dropped["unpaired"] and all(received):
        text = f"{dropped['unpaired']} images had no partner; {SHARED_MEMORY_FIX}"
        yield Problem("unpaired", WARN, text)
    if last.tally.skew_ns > HARMLESS_SKEW_NS and all(received):
        yield Problem("skew", WARN, describe_skew(both, last.tally.skew_ns), repeats=False)
    if dropped["out_of_order"]:
        yield Problem("out_of_order", WARN, f"pairs on {both} came out of order")
    if dropped["start_up"]:
        text = (
            f"{dropped['start_up'] // len(inputs)} pairs were dropped while the model was starting"
        )
        yield Problem("start_up", WARN, text)
    if dropped["overload"]:
        text = (
            f"{dropped['overload'] // len(inputs)} pairs were dropped to keep up, at "
            f"{last.tally.step_s * 1e3:.0f} ms a pair; try output_encoding:=mono8 or a lower rate"
        )
        yield Problem("overload", WARN, text)


def _silent_inputs(
    first: _Moment, last: _Moment, inputs: Sequence[Input], other_topics: Callable[[], list[str]]
) -> Iterator[Problem]:
    is_awaited = last.tally.requests_to_prepare > first.tally.requests_to_prepare  # by a player
    for each, received in zip(inputs, _received(first, last), strict=True):
        if received or is_awaited or last.time - first.time < WINDOW_S:
            continue
        likely = f"other image topics: {', '.join(other_topics()[:12]) or 'none'}"
        if each.has_publisher:
            why = f"which has a publisher; {likely}; {SHARED_MEMORY_FIX}"
        elif inputs[0].has_publisher:
            why = (
                f"which nobody publishes; {likely}; for one topic, set rig to mono or side_by_side"
            )
        else:
            why = f"which nobody publishes; {likely}"
        yield Problem(each.topic, WARN, f"no images on {each.topic}, {why}")


def _output_problems(size: tuple[int, ...], outputs: Sequence[Output]) -> Iterator[Problem]:
    for topic, publishers, info_topic, info_size in outputs:
        if size and all(info_size) and info_size not in ((), size):
            text = "{} is for {}x{} but the images are {}x{}; it is passed on unchanged"
            yield Problem(info_topic, WARN, text.format(info_topic, *info_size, *size))
        if publishers > 1:
            text = f"another node also publishes {topic}, so SLAM gets a mix; remap it"
            yield Problem(topic, WARN, text)


def _received(first: _Moment, last: _Moment) -> list[int]:
    """On each topic. The tally before the first has room for two."""
    return [new - old for new, old in zip(last.tally.received, first.tally.received, strict=False)]


def _figures(first: _Moment, last: _Moment) -> dict[str, str]:
    tally, span_s = last.tally, max(last.time - first.time, 1e-9)
    published, topics = tally.published - first.tally.published, len(tally.received)
    ranked = sorted(tally.latencies_s) if published else [math.nan]
    p50, p99 = (1e3 * ranked[int(share * len(ranked))] for share in (0.5, 0.99))
    return {
        "rate_in_hz": f"{sum(_received(first, last)) / topics / span_s:.1f}",
        "rate_out_hz": f"{published / topics / span_s:.1f}",
        "latency_p50_ms": f"{p50:.1f}",
        "latency_p99_ms": f"{p99:.1f}",
        "images_received": str(sum(tally.received)),
        "images_published": str(tally.published),
        "images_pending": str(tally.pending),
        **{f"dropped_{cause}": str(tally.dropped[cause]) for cause in DROP_CAUSES},
        "lost_in_transport": str(last.lost),
    }
