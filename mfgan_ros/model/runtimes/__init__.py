"""One module for each way to run a model, and the interface that they share."""

import os
from typing import Protocol

from mfgan_ros.image.blocks import Bytes
from mfgan_ros.model.contract import Cues

MAX_AUTOMATIC_THREADS = 4  # more gain little, and SLAM needs the cores
LEAST_PIXELS_A_THREAD = 100_000  # with fewer, waiting for each other costs more than it saves


class Stream(Protocol):
    """A model compiled for one image size, with the state that it keeps between pairs."""

    pair: Bytes  # the blocks that the next step reads

    def step(self, cues: Cues) -> tuple[Bytes, bool]:
        """The enhanced blocks, valid until the next step, and whether all values were finite."""

    def reset(self) -> None: ...


class Runtime(Protocol):
    """Starts quickly, or raises BackendError with the reason that it cannot run here."""

    def open(self, width: int, height: int, eyes: int = 2) -> Stream: ...


def thread_count(setting: int, pixels: int | None = None) -> int:
    worthwhile = max(1, pixels // LEAST_PIXELS_A_THREAD) if pixels else MAX_AUTOMATIC_THREADS
    return setting or min(len(os.sched_getaffinity(0)), MAX_AUTOMATIC_THREADS, worthwhile)
