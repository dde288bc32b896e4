"""What enhancing a recording costs on this machine, and what the machine runs."""

import os
import platform
import time
from dataclasses import dataclass
from importlib import metadata
from itertools import islice

import numpy as np

from mfgan_ros.enhancer import Enhancer, StereoEnhancer
from mfgan_ros.model.files import digest
from mfgan_ros.recordings import Recording
from mfgan_ros.recordings.recording import rate_hz

TIMED_FRAMES = 20
PACKAGES = "mfgan", "openvino", "tensorrt", "cuda", "torch", "opencv", "numpy", "pyorbslam"


@dataclass(frozen=True)
class Cost:
    median_ms: float
    worst_ms: float
    cpu_ms: float  # of all threads, for one pair
    rate_hz: float | None  # the recording's

    @property
    def summary(self) -> str:
        text = f"{self.median_ms:.1f} ms a frame, and {self.worst_ms:.1f} ms at worst"
        if not self.rate_hz:
            return text
        cores, most_hz = self.cpu_ms * self.rate_hz / 1e3, 1e3 / self.median_ms
        if most_hz < self.rate_hz:
            return f"{text}: too slow for {self.rate_hz:.0f} Hz, so the node would drop frames"
        return f"{text}; {cores:.2f} CPU cores at {self.rate_hz:.0f} Hz"


def setup_of(enhancer: StereoEnhancer) -> dict[str, str]:
    """What a report must state for its figures to be repeated."""
    path, cores = enhancer.model_path, len(os.sched_getaffinity(0))
    installed = {f"{each.name} {each.version}" for each in metadata.distributions()}
    return {
        "Model": f"{path.name} ({digest(path)[:12]}), on the {enhancer.backend} backend",
        "Machine": f"{platform.platform()}, {cores} cores, Python {platform.python_version()}",
        "Versions": ", ".join(sorted(each for each in installed if each.startswith(PACKAGES))),
    }


def cost_of(enhancer: Enhancer, recording: Recording) -> Cost:
    frames = list(islice(recording.frames(), TIMED_FRAMES))
    enhancer(*frames[0][:2])  # compiles
    enhancer.reset()
    clock, cpu_s = [time.perf_counter()], time.process_time()
    for frame in frames:
        enhancer(*frame[:2], frame.stamp_ns / 1e9)
        clock.append(time.perf_counter())
    cpu_ms, ms = 1e3 * (time.process_time() - cpu_s) / len(frames), 1e3 * np.diff(clock)
    return Cost(float(np.median(ms)), float(ms.max()), cpu_ms, rate_hz(frames))
