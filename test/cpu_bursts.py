"""Other processes that take the CPU."""

import os
import subprocess
from contextlib import contextmanager

HOGS_PER_CORE = 8


@contextmanager
def busy_cpu():
    loop = ["sh", "-c", f"while [ -e /proc/{os.getpid()} ]; do :; done"]
    hogs = [subprocess.Popen(loop) for _ in range(HOGS_PER_CORE * len(os.sched_getaffinity(0)))]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
        for hog in hogs:
            hog.wait()
