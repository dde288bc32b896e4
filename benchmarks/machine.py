"""Waits for, measures and burdens the processes on this machine."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HOGS_PER_CORE = 8


def wait_until(
    condition: Callable[[], Any],
    step: Callable[[], object] = lambda: time.sleep(0.002),
    timeout_s: float = 120,
) -> Any:
    """The timeout only ends what has failed, so it is long enough for a very busy machine."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        step()
    return result


@contextmanager
def busy_cpu(cores: set[int] | None = None) -> Iterator[None]:
    """Other processes take these cores, or all."""
    cores = cores or os.sched_getaffinity(0)
    loop = ["sh", "-c", f"while [ -e /proc/{os.getpid()} ]; do :; done"]
    hogs = [subprocess.Popen(loop) for _ in range(HOGS_PER_CORE * len(cores))]
    try:
        for hog in hogs:
            os.sched_setaffinity(hog.pid, cores)
        yield
    finally:
        for hog in hogs:
            hog.kill()
        for hog in hogs:
            hog.wait()


def megabytes(pid: int, kind: str) -> float:
    """One of the kernel's figures for a process, such as VmRSS."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{kind}:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class RunQueueClock:
    """The seconds for which these processes' threads, or this virtual machine, waited for a CPU."""

    def __init__(self, *pids: int) -> None:
        paths = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
        self._files = [path.open("rb") for path in paths]

    def __call__(self) -> float:
        queued_ns = sum(int(os.pread(file.fileno(), 64, 0).split()[1]) for file in self._files)
        stolen_ticks = int(Path("/proc/stat").read_bytes().split(maxsplit=9)[8])
        return queued_ns / 1e9 + stolen_ticks / os.sysconf("SC_CLK_TCK")
