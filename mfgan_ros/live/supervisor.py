"""An enhancer that always answers: the chosen runtime, else the CPU's, else the plain filter.

Each runtime is in one of five states, and the first that is SERVING gets the pair.

    PREPARING <-- a new size --- SERVING --- one late step --> LATE
        |                        ^  |  ^                         |
        +------ is compiled -----+  |  +------ it has ended -----+
                                 |  |
                 ten good pairs  |  |  an error, a second late step within a minute, or a hang
                                 |  v
                         PROBATION  RESTING    (an error or a hang leads here from every state)
                                 ^  |
                                 +--+  after 2 s, and twice as long with each relapse

A lone late step is no failure: seconds without the network would cost SLAM more than that one pair
does. Nor is a step that waits for the CPU, since a stand-in would have to wait too.
"""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, replace
from enum import Enum, auto
from statistics import median

import cv2

from mfgan_ros.enhancer import EnhancerSettings, Size, StereoEnhancer, size_of
from mfgan_ros.errors import blames_input
from mfgan_ros.image import Image
from mfgan_ros.image.filters import BlurAndTone
from mfgan_ros.live.runtime_thread import Pair, RuntimeThread, Step, wait_for

FILTER = "filter"
FIRST_STEP_S = 3.0  # includes compiling the model for the image size
MIN_TIMEOUT_S = 0.05  # the scheduler alone can delay a thread by nearly as much
FIRST_REST_S, MAX_REST_S = 2.0, 60.0
PROBATION_PAIRS = 10
HUNG_AFTER_S, MAX_HUNG_THREADS = 30.0, 3
_LONGEST_PERIOD_S = 1.0

logger = logging.getLogger(__name__)


class State(Enum):
    SERVING = auto()
    PREPARING = auto()
    LATE = auto()
    RESTING = auto()
    PROBATION = auto()  # runs on live pairs, but its output is not used


class Supervisor:
    """Raises at once if the chosen runtime cannot start. Later failures only show in `failures`."""

    def __init__(
        self,
        settings: EnhancerSettings,
        timeout_s: float = 0.0,
        start: Callable[..., StereoEnhancer] = StereoEnhancer,
    ) -> None:
        def restart(backend: str) -> StereoEnhancer:
            return start(**asdict(replace(settings, backend=backend)))

        first = restart(settings.backend)
        self.model_path, self.serving = first.model_path, first.backend
        self.filtered = 0  # pairs
        self.runtimes = [SupervisedRuntime(restart, first, timeout_s)]
        if first.backend != "cpu":
            self.runtimes.append(SupervisedRuntime(restart, None, timeout_s))
        self._preparations: dict[Size, Future[None]] = {}
        self._filter = BlurAndTone()
        self._last_stamp = 0.0
        self._periods_s = deque([_LONGEST_PERIOD_S], maxlen=16)

    @property
    def chosen(self) -> str:
        return self.runtimes[0].thread.backend

    @property
    def failures(self) -> list[str]:
        return [runtime.failure for runtime in self.runtimes if runtime.failure]

    def __call__(self, left: Image, right: Image | None, stamp: float) -> Pair:
        period_s = self._period_s(stamp)
        for runtime in self.runtimes:
            # Whatever stands in must still fit into the second frame period.
            patience_s = period_s * (1.5 if runtime is self.runtimes[-1] else 1.0)
            if enhanced := runtime.attempt((left, right), stamp, period_s, patience_s):
                self.serving = runtime.thread.backend
                self._filter.hold(_brightness(enhanced[0]))
                return enhanced
        self.serving = FILTER
        self.filtered += 1
        return self._filter(left, right)

    def prepare(self, size: Size) -> bool:
        """Compile ahead of the first pair, without waiting. Ask again until the answer is True."""
        if size not in self._preparations:
            self._preparations[size] = self.runtimes[0].thread.prepare(size)
        if is_done := self._preparations[size].done():
            del self._preparations[size]
        return is_done

    def reset(self) -> None:
        for runtime in self.runtimes:
            runtime.thread.must_reset = True

    def _period_s(self, stamp: float) -> float:
        if stamp > self._last_stamp:
            self._periods_s.append(min(stamp - self._last_stamp, _LONGEST_PERIOD_S))
        self._last_stamp = stamp
        return min(self._periods_s)


class SupervisedRuntime:
    """The state of one runtime. Without a `first` enhancer, it is the CPU standing by for a GPU."""

    def __init__(
        self, start: Callable[[str], StereoEnhancer], first: StereoEnhancer | None, timeout_s: float
    ) -> None:
        self.state, self.failure = State.SERVING, ""
        self.thread = RuntimeThread(start, first.backend if first else "cpu", first)
        self._start, self._is_standby, self._fixed_timeout_s = start, not first, timeout_s
        self._hung: list[RuntimeThread] = []
        self._background: Future[Step] | None = None  # a step that nobody waits for
        self._good_pairs = 0
        self._rest_s, self._rest_until, self._strict_until = 0.0, 0.0, 0.0

    def attempt(self, pair: Pair, stamp: float, period_s: float, patience_s: float) -> Pair | None:
        """Waits `patience_s`, or longer if this runtime is known to need it."""
        if self._background:
            self._follow(self._background, period_s)
        if self.state is State.SERVING:
            return self._serve(pair, stamp, period_s, patience_s)
        if not self._background and time.monotonic() >= self._rest_until:
            self.state, self._background = State.PROBATION, self.thread.step(pair, stamp)
        return None

    def _serve(self, pair: Pair, stamp: float, period_s: float, patience_s: float) -> Pair | None:
        times_s = self.thread.step_times_s.get(size_of(*pair))
        timeout_s = self._timeout_s(times_s, patience_s)
        step = self.thread.step(pair, stamp)
        was_starved = wait_for(step, timeout_s, forgives_load=not self._fixed_timeout_s)
        if not step.done():
            self._background = step
            if times_s is None:
                self.state = State.PREPARING
            else:
                self._stall(f"stalled for more than {timeout_s * 1e3:.0f} ms")
            return None
        if (error := step.exception()) and blames_input(error):
            raise error
        if error or not was_starved:  # a starved step's duration says nothing about the runtime
            self._judge(step, period_s)
        return None if error else step.result().enhanced

    def _timeout_s(self, times_s: deque[float] | None, patience_s: float) -> float:
        if times_s is None:  # an engine takes minutes to build, and a standby must not hold us up
            waits = self.thread.backend != "tensorrt" and not self._is_standby
            return max(FIRST_STEP_S, self._fixed_timeout_s) if waits else 0.0
        ranked = sorted(times_s) or [FIRST_STEP_S]
        slow_s = ranked[int(0.9 * (len(ranked) - 1))]  # not the slowest, which may be a stall
        return self._fixed_timeout_s or max(patience_s, 3 * slow_s, MIN_TIMEOUT_S)

    def _follow(self, step: Future[Step], period_s: float) -> None:
        if not step.done():
            if self.thread.stepping_for_s() > HUNG_AFTER_S:
                self._replace_thread()
            return
        self._background = None
        self._good_pairs += self.state is State.PROBATION
        self._judge(step, period_s)
        if self.state in (State.PREPARING, State.LATE) or self._good_pairs == PROBATION_PAIRS:
            self.state, self.failure, self._good_pairs = State.SERVING, "", 0
            logger.info("the %s runtime is ready", self.thread.backend)

    def _judge(self, step: Future[Step], period_s: float) -> None:
        if error := step.exception():
            self._fail(f"failed: {str(error) or type(error).__name__}")
            return
        enhanced, duration_s = step.result()
        times_s = self.thread.step_times_s.get(size_of(*enhanced), deque())
        times_s.append(duration_s)
        if self._is_standby and len(times_s) >= 3 and (usual_s := median(times_s)) > period_s:
            times_s.clear()
            self._fail(f"is too slow, at {usual_s * 1e3:.0f} ms a pair")

    def _replace_thread(self) -> None:
        """A hung call cannot be interrupted, and keeps its memory: leave only a few behind."""
        self._hung = [thread for thread in self._hung if thread.stepping_for_s()]
        if len(self._hung) < MAX_HUNG_THREADS:
            self._hung.append(self.thread)
            self.thread.close()
            self.thread = RuntimeThread(self._start, self.thread.backend, None)
            self._background = None
            self._fail("hangs")

    def _stall(self, reason: str) -> None:
        if time.monotonic() < self._strict_until:
            self._fail(reason)
        else:
            self._leave_service(State.LATE, reason)
            logger.warning(self.failure)

    def _fail(self, reason: str) -> None:
        now = time.monotonic()
        is_relapse = self._rest_s and now < self._rest_until + MAX_REST_S
        self._rest_s = min(2 * self._rest_s, MAX_REST_S) if is_relapse else FIRST_REST_S
        self._rest_until, self._good_pairs = now + self._rest_s, 0
        self.thread.must_reset = True
        self._leave_service(State.RESTING, reason)

    def _leave_service(self, state: State, reason: str) -> None:
        self.state, self.failure = state, f"the {self.thread.backend} runtime {reason}"
        self._strict_until = time.monotonic() + MAX_REST_S


def _brightness(image: Image) -> float:
    """Every eighth row is enough."""
    return cv2.mean(image.reshape(len(image), -1)[::8])[0]
