"""Decides whether one runtime can be trusted with the next pair."""

import logging
import time
from collections import deque
from collections.abc import Callable
from statistics import median

from mfgan_ros.enhancer import KEPT_SIZES, StereoEnhancer
from mfgan_ros.errors import blames_input
from mfgan_ros.live.lane import Lane, Pair, Step
from mfgan_ros.live.waiting import wait_for

FIRST_STEP_S = 3.0  # includes compiling the model for the image size
MIN_TIMEOUT_S = 0.05  # the scheduler alone can delay a thread by nearly as much
FIRST_HOLD_S, MAX_HOLD_S = 2.0, 60.0
PROBATION_PAIRS = 10
HUNG_AFTER_S, MAX_HUNG_THREADS = 30.0, 3
_TIMED_STEPS = 32

logger = logging.getLogger(__name__)


class Runner:
    """Gives an enhanced pair in time, or None.

    After a failure it rests, twice as long with each relapse. It then runs in the background on
    live pairs, and serves again only after several good ones in a row. A lone late step is no
    failure: seconds without the network would cost SLAM more than the one pair does. Nor is
    a step that waits for the CPU, since a stand-in would have to wait too.
    """

    def __init__(
        self,
        start: Callable[[str], StereoEnhancer],
        enhancer: StereoEnhancer | None = None,
        *,
        must_keep_up: bool = False,
        timeout_s: float = 0.0,
    ) -> None:
        self.failure = ""  # why it last stopped serving; empty once it serves again
        self._start, self._must_keep_up, self._fixed_timeout_s = start, must_keep_up, timeout_s
        self._lane = Lane(start, enhancer)
        self._hung: list[Lane] = []
        self._sizes: dict[tuple[int, ...], deque[float]] = {}  # those compiled, with step times
        self._pending: Step | None = None
        self._durations_s: deque[float] = deque(maxlen=_TIMED_STEPS)
        self._trials_left = 0
        self._hold_s, self._rest_until, self._strict_until = 0.0, 0.0, 0.0

    @property
    def backend(self) -> str:
        return self._lane.backend

    def reset(self) -> None:
        self._lane.forget = True

    def attempt(self, pair: Pair, stamp: float, period_s: float, patience_s: float) -> Pair | None:
        """Waits `patience_s`, or longer if this runtime is known to need it."""
        if self._trials_left:
            self._judge_trial(period_s)
        if self._trials_left:
            if self._pending is None and time.monotonic() >= self._rest_until:
                self._pending = self._lane.submit(pair, stamp)
            return None
        return self._serve(pair, stamp, period_s, patience_s)

    def _serve(self, pair: Pair, stamp: float, period_s: float, patience_s: float) -> Pair | None:
        is_first = self._switch_to(pair[0].shape)
        timeout_s = self._timeout_s(is_first, patience_s)
        step = self._lane.submit(pair, stamp)
        was_starved = wait_for(step, timeout_s, forgives_load=not self._fixed_timeout_s)
        if not step.done():
            self._pending = step
            if is_first:
                self._trials_left = 1
            else:
                self._stall(f"stalled for more than {timeout_s * 1e3:.0f} ms")
            return None
        if (error := step.exception()) and blames_input(error):
            self._sizes.popitem()
            raise error
        if was_starved and not error:  # its duration says nothing about the runtime
            return step.result()[0]
        return self._accept(step, period_s)

    def _switch_to(self, shape: tuple[int, ...]) -> bool:
        """True if the runtime has yet to compile for it."""
        is_new = shape not in self._sizes
        self._durations_s = self._sizes.pop(shape, deque(maxlen=_TIMED_STEPS))
        self._sizes = dict([*self._sizes.items(), (shape, self._durations_s)][-KEPT_SIZES:])
        return is_new

    def _timeout_s(self, is_first: bool, patience_s: float) -> float:
        if is_first:  # an engine takes minutes to build, and a standby must not hold images up
            waits = self.backend != "tensorrt" and not self._must_keep_up
            return max(FIRST_STEP_S, self._fixed_timeout_s) if waits else 0.0
        ranked = sorted(self._durations_s) or [FIRST_STEP_S]
        slow_s = ranked[int(0.9 * (len(ranked) - 1))]  # not the slowest, which may be a stall
        return self._fixed_timeout_s or max(patience_s, 3 * slow_s, MIN_TIMEOUT_S)

    def _accept(self, step: Step, period_s: float) -> Pair | None:
        if error := step.exception():
            self._fail(f"failed: {str(error) or type(error).__name__}")
            return None
        enhanced, duration_s = step.result()
        self._durations_s.append(duration_s)
        is_judged = self._must_keep_up and len(self._durations_s) >= 3
        if is_judged and (usual_s := median(self._durations_s)) > period_s:
            self._fail(f"is too slow, at {usual_s * 1e3:.0f} ms a pair")
        return enhanced

    def _judge_trial(self, period_s: float) -> None:
        if self._pending is None:
            return
        if not self._pending.done():
            if self._lane.stepping_for_s() > HUNG_AFTER_S:
                self._abandon_lane()
            return
        step, self._pending = self._pending, None
        if step.exception() is None and self._lane.started_at < self._rest_until:
            return  # the stalled step has ended at last, which proves nothing
        self._trials_left -= 1
        self._accept(step, period_s)
        if not self._trials_left:
            self.failure = ""
            logger.info("the %s runtime is ready", self.backend)

    def _abandon_lane(self) -> None:
        """A hung call cannot be interrupted, and keeps its memory: leave only a few behind."""
        self._hung = [lane for lane in self._hung if lane.stepping_for_s()]
        if len(self._hung) < MAX_HUNG_THREADS:
            self._hung.append(self._lane)
            self._lane.close()
            self._lane, self._pending = Lane(self._start, None, self.backend), None
            self._fail("hangs")

    def _stall(self, reason: str) -> None:
        if time.monotonic() < self._strict_until:
            self._fail(reason)
            return
        self._trials_left, self._strict_until = 1, time.monotonic() + MAX_HOLD_S
        self.failure = f"the {self.backend} runtime {reason}"
        logger.warning(self.failure)

    def _fail(self, reason: str) -> None:
        now = time.monotonic()
        is_relapse = self._hold_s and now < self._rest_until + MAX_HOLD_S
        self._hold_s = min(2 * self._hold_s, MAX_HOLD_S) if is_relapse else FIRST_HOLD_S
        self._rest_until, self._strict_until = now + self._hold_s, now + MAX_HOLD_S
        self._trials_left = PROBATION_PAIRS
        self._sizes = dict(list(self._sizes.items())[-1:])  # a new enhancer has no others
        self._durations_s.clear()
        self.failure = f"the {self.backend} runtime {reason}"
        self.reset()
