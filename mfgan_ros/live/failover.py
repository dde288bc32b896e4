"""An enhancer that always answers: the chosen runtime, else the CPU's, else the plain filter."""

from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace

import cv2

from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.image import Image
from mfgan_ros.image.filters import BlurAndTone
from mfgan_ros.live.lane import Pair
from mfgan_ros.live.runner import Runner

FILTER = "filter"
_LONGEST_PERIOD_S = 1.0


class Failover:
    """Raises at once if the chosen runtime cannot start. Later failures only show in `failures`."""

    def __init__(
        self,
        settings: EnhancerSettings,
        timeout_s: float = 0.0,
        start: Callable[..., StereoEnhancer] = StereoEnhancer,
    ) -> None:
        first = start(**asdict(settings))
        self.model_path, self.serving = first.model_path, first.backend
        self.filtered = 0  # pairs

        def restart(backend: str) -> StereoEnhancer:
            return start(**asdict(replace(settings, backend=backend)))

        self._runners = [Runner(restart, first, timeout_s=timeout_s)]
        if first.backend != "cpu":
            self._runners.append(Runner(restart, must_keep_up=True, timeout_s=timeout_s))
        self._filter = BlurAndTone()
        self._last_stamp = 0.0
        self._periods_s = deque([_LONGEST_PERIOD_S], maxlen=16)

    @property
    def chosen(self) -> str:
        return self._runners[0].backend

    @property
    def failures(self) -> list[str]:
        return [runner.failure for runner in self._runners if runner.failure]

    def __call__(self, left: Image, right: Image, stamp: float) -> Pair:
        period_s = self._period_s(stamp)
        for runner in self._runners:
            # Whatever stands in must still fit into the second frame period.
            patience_s = period_s * (1.5 if runner is self._runners[-1] else 1.0)
            enhanced = runner.attempt((left, right), stamp, period_s, patience_s)
            if enhanced is not None:
                self.serving = runner.backend
                self._filter.hold(_brightness(enhanced[0]))
                return enhanced
        self.serving = FILTER
        self.filtered += 1
        return self._filter(left, right)

    def reset(self) -> None:
        for runner in self._runners:
            runner.reset()

    def _period_s(self, stamp: float) -> float:
        if stamp > self._last_stamp:
            self._periods_s.append(min(stamp - self._last_stamp, _LONGEST_PERIOD_S))
        self._last_stamp = stamp
        return min(self._periods_s)


def _brightness(image: Image) -> float:
    """Every eighth row is enough."""
    return cv2.mean(image.reshape(len(image), -1)[::8])[0]
