"""The pairs that wait for inference."""

from collections import deque
from statistics import median_low
from typing import Generic, TypeVar

MAX_PAIRS = 10
_PAIRS_AT_START = 8  # the memory peaks then
_CATCH_UP_S = 1.0

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """Holds as many pairs as can be caught up within a second, and at least the newest.

    A fast enhancer thus rides out a burst or a hiccup, and an overloaded one adds no latency.
    """

    def __init__(self) -> None:
        self.items: deque[Item] = deque()
        self._arrivals: deque[float] = deque(maxlen=2 * MAX_PAIRS)
        # Long enough that a burst of load on the machine is ridden out, not taken for overload.
        self._steps_s = deque([0.0], maxlen=4 * MAX_PAIRS)

    @property
    def step_s(self) -> float:
        return median_low(self._steps_s)

    def record_step(self, duration_s: float) -> None:
        self._steps_s.append(duration_s)

    def push(self, item: Item, now: float) -> int:
        """Add a pair, and return how many of the oldest had to go."""
        self._arrivals.append(now)
        self.items.append(item)
        excess = max(len(self.items) - self._capacity(), 0)
        for _ in range(excess):
            self.items.popleft()
        return excess

    def _capacity(self) -> int:
        if len(self._arrivals) <= _PAIRS_AT_START or not self.step_s:
            return _PAIRS_AT_START
        span_s = max(self._arrivals[-1] - self._arrivals[0], 1e-9)
        spare_hz = 1 / self.step_s - (len(self._arrivals) - 1) / span_s
        return min(max(int(spare_hz * _CATCH_UP_S), 1), MAX_PAIRS)
