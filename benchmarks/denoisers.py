"""The enhancer beside classical video denoisers: python -m benchmarks.denoisers DATA.

hqdn3d needs the ffmpeg program.
"""

import argparse
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.results.real_video import CLIPS, samples
from mfgan_ros.enhancer import Enhancer, StereoEnhancer
from mfgan_ros.evaluation.aligned_mean import AlignedMean
from mfgan_ros.evaluation.baselines import EachEye, blur
from mfgan_ros.evaluation.true_matches import TrueMatches
from mfgan_ros.image import Image

Denoiser = Callable[[Sequence[Image]], Image]  # from a camera's frames to the last one, denoised

TIMED_FRAMES = 40


def streamed(enhancer: Enhancer, frames: Sequence[Image]) -> Image:
    enhancer.reset()
    return [enhancer(frame, None)[0] for frame in frames][-1]


def non_local_means(frames: Sequence[Image]) -> Image:
    """OpenCV's defaults. Its window is symmetric, so the two frames before stand at either side."""
    before, last, newest = [frames[0], frames[0], *frames][-3:]
    return cv2.fastNlMeansDenoisingMulti([before, newest, last], 1, 3)


def hqdn3d(frames: Sequence[Image]) -> Image:
    height, width = frames[0].shape
    raw = ["-f", "rawvideo", "-pix_fmt", "gray"]
    command = ["ffmpeg", "-v", "error", *raw, "-s", f"{width}x{height}", "-i", "-"]
    printed = subprocess.check_output(
        [*command, "-vf", "hqdn3d", *raw, "-"], input=b"".join(frames)
    )
    return np.frombuffer(printed, np.uint8).reshape(-1, height, width)[-1]


def milliseconds(denoiser: Denoiser, frames: Sequence[Image]) -> float:
    """For one more frame, which leaves out the cost of starting."""

    def least(count: int) -> float:
        clip, times = (list(frames) * count)[:count], []
        for _ in range(3):
            started = time.perf_counter()
            denoiser(clip)
            times.append(1e3 * (time.perf_counter() - started))
        return min(times)

    if denoiser is non_local_means:  # it keeps no state, so only the last frame is worked on
        return least(3)
    return (least(1 + TIMED_FRAMES) - least(1)) / TIMED_FRAMES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    denoisers: dict[str, Denoiser] = {
        "mfgan": partial(streamed, StereoEnhancer(backend="cpu")),
        "fastNlMeansDenoisingMulti": non_local_means,
        "Aligned mean": partial(streamed, AlignedMean(EachEye(blur))),
        "hqdn3d": hqdn3d,
    }
    timed = samples(data, CLIPS["robotcar"])[-1][0].past
    frames = [cv2.resize(pair.left, (1280, 960)) for pair in timed]
    print("| | ms for one 1280x960 eye", *CLIPS, sep=" | ", end=" |\n")
    print("|---" * (len(CLIPS) + 2) + "|")
    for name, denoiser in denoisers.items():
        cells = [f"{milliseconds(denoiser, frames):.1f}"]
        for clip in CLIPS.values():
            found = [
                referee(
                    *(denoiser([pair.left for pair in run]) for run in (e.past, e.future[::-1]))
                )
                for e, referee in samples(data, clip)
            ]
            cells.append(f"{TrueMatches.averaged(found).count:.0f}")
        print(f"| {name}", *cells, sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    main()
