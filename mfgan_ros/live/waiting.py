"""Waits for a step, and tells a runtime that has stalled from one that gets no CPU."""

import threading
import time
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_STARVED_S = 5.0
_SLICES = 10
_FAIR_SHARE = 0.75  # of a core, for each thread that wants one


def wait_for(step: "futures.Future[Any]", timeout_s: float, forgives_load: bool) -> bool:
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
