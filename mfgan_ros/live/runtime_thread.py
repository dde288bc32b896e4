"""An enhancer on a thread of its own, so that nobody has to wait for it when it hangs."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mfgan_ros.enhancer import KEPT_SIZES, Size, StereoEnhancer, size_of
from mfgan_ros.errors import blames_input
from mfgan_ros.image import Image

MAX_STARVED_S = 5.0
_TIMED_STEPS = 32
_SLICES = 10
_FAIR_SHARE = 0.75  # of a core, for each thread that wants one

Pair = tuple[Image, Image | None]


class Step(NamedTuple):
    enhanced: Pair
    duration_s: float


class RuntimeThread:
    """Owns the enhancer, and starts a new one on the same backend after the old has failed."""

    def __init__(
        self, start: Callable[[str], StereoEnhancer], backend: str, first: StereoEnhancer | None
    ) -> None:
        self.backend, self.must_reset = backend, False
        # A place for the times of the last steps, for each size that is compiled.
        self.step_times_s: dict[Size, deque[float]] = {}
        self._start, self._enhancer = start, first
        self._stepping_since: float | None = None
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def prepare(self, size: Size) -> "futures.Future[None]":
        return self._submit(partial(self._prepare, size))

    def step(self, pair: Pair, stamp: float) -> "futures.Future[Step]":
        return self._submit(partial(self._step, pair, stamp))

    def stepping_for_s(self) -> float:
        """Compiling does not count, since an engine takes minutes to build."""
        since = self._stepping_since
        return 0.0 if since is None else time.monotonic() - since

    def close(self) -> None:
        self._jobs.put(None)

    def _submit(self, job: Callable[[], Any]) -> "futures.Future[Any]":
        result: futures.Future[Any] = futures.Future()
        self._jobs.put((job, result))
        return result

    def _run(self) -> None:
        for job, result in iter(self._jobs.get, None):
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error.with_traceback(None))  # which would keep the engine
                if not blames_input(error):
                    self.step_times_s = {}
                    self._enhancer = None  # only now: freeing it takes as long as a stall

    def _prepare(self, size: Size) -> None:
        self._enhancer = self._enhancer or self._start(self.backend)
        try:
            self._enhancer.prepare(*size)
        finally:
            self.backend = self._enhancer.backend  # `auto` may have moved on
        others = dict(self.step_times_s)
        own = others.pop(size, deque(maxlen=_TIMED_STEPS))
        self.step_times_s = dict([*others.items(), (size, own)][-KEPT_SIZES:])

    def _step(self, pair: Pair, stamp: float) -> Step:
        self._prepare(size_of(*pair))
        assert self._enhancer
        if self.must_reset:
            self.must_reset = False
            self._enhancer.reset()
        self._stepping_since = time.monotonic()
        try:
            return Step(self._enhancer(*pair, stamp), self.stepping_for_s())
        finally:
            self._stepping_since = None


def wait_for(step: "futures.Future[Step]", timeout_s: float, forgives_load: bool) -> bool:
    """Returns when the step is done or has stalled; True if it was short of CPU meanwhile.

    It waits in slices, so that a pause of the whole process does not count as a stall.
    """
    slice_s, was_starved = timeout_s / _SLICES, False
    give_up_at = time.monotonic() + timeout_s + MAX_STARVED_S
    futures.wait([step], timeout_s / 2)  # most steps end here, and cost no look at the threads
    slices_left = _SLICES // 2 if timeout_s else 0
    while slices_left and not step.done() and time.monotonic() < give_up_at:
        started, used_s = time.monotonic(), time.process_time()
        futures.wait([step], slice_s)
        cores = (time.process_time() - used_s) / (time.monotonic() - started)
        if forgives_load and cores < _FAIR_SHARE * _runnable_threads():
            was_starved = True
        else:
            slices_left -= 1
    return was_starved


def _runnable_threads() -> int:
    """Besides the caller. A runtime has threads of its own, so the whole process counts."""
    count = 0
    for thread in Path("/proc/self/task").iterdir():
        if int(thread.name) != threading.get_native_id():
            with suppress(OSError):  # it has just ended
                count += (thread / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    return count
