"""The tests' camera and consumer, for the benchmarks that run the real node."""

import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))

from cpu_bursts import busy_cpu
from fake_messages import dark
from ros_rig import BAD_HEADERS, Rig, message

__all__ = [
    "BAD_HEADERS",
    "Rig",
    "RunQueueClock",
    "busy_cpu",
    "cpu_seconds",
    "dark",
    "megabytes",
    "message",
]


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
