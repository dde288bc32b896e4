"""An enhancer on a thread of its own, so that nobody has to wait for it when it hangs."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.errors import blames_input
from mfgan_ros.image import Image

Pair = tuple[Image, Image]
Step = Future[tuple[Pair, float]]  # the enhanced pair, and the seconds that it took


class Lane:
    """Owns the enhancer, and starts a new one on the same backend after the old has failed."""

    def __init__(
        self,
        start: Callable[[str], StereoEnhancer],
        enhancer: StereoEnhancer | None,
        backend: str = "cpu",
    ) -> None:
        self.backend = enhancer.backend if enhancer else backend
        self.forget = False
        self.started_at = 0.0
        self._start, self._enhancer = start, enhancer
        self._size: tuple[int, ...] = ()
        self._is_stepping = False
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, pair: Pair, stamp: float) -> Step:
        step: Step = Future()
        self._jobs.put((step, pair, stamp))
        return step

    def stepping_for_s(self) -> float:
        return time.monotonic() - self.started_at if self._is_stepping else 0.0

    def close(self) -> None:
        self._jobs.put(None)

    def _run(self) -> None:
        for step, pair, stamp in iter(self._jobs.get, None):
            try:
                step.set_result(self._step(pair, stamp))
            except Exception as error:
                step.set_exception(error.with_traceback(None))  # which would keep the engine
                if not blames_input(error):
                    self._enhancer = None  # only now: freeing it takes as long as a stall

    def _step(self, pair: Pair, stamp: float) -> tuple[Pair, float]:
        if self._enhancer is None:
            self._enhancer, self._size = self._start(self.backend), ()
        if self._size != (size := pair[0].shape[1::-1]):
            try:
                self._enhancer.prepare(*size)
            finally:
                self.backend = self._enhancer.backend  # `auto` may have moved on
            self._size = size
        if self.forget:
            self.forget = False
            self._enhancer.reset()
        self.started_at, self._is_stepping = time.monotonic(), True
        try:
            return self._enhancer(*pair, stamp), time.monotonic() - self.started_at
        finally:
            self._is_stepping = False
