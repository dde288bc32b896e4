"""What video output costs, in true matches and in time.

python -m benchmarks.video matches CLIP:GAP...
python -m benchmarks.video rate VIDEO
"""

import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from statistics import mean

from mfgan_ros import StereoEnhancer
from mfgan_ros.cli import main
from mfgan_ros.evaluation.true_matches import Referee
from mfgan_ros.recordings import StereoFrame, open_recording
from mfgan_ros.recordings.video.writing import write_video

FRAMES, WARM_UP = 26, 5
TIME_BASE = Fraction(1, 30_000)


def matches(
    clip: str | Path, gap: int, suffixes: tuple[str, ...] = (".mp4", ".avi")
) -> list[float]:
    """True matches of the enhanced frames: as they are, and out of each kind of file.

    The two frames of a match come from opposite runs, each written to a file of its own.
    """
    night = list(islice(open_recording(clip, rate=30).frames(), FRAMES))
    enhancer, runs = StereoEnhancer(), []
    for order in night, night[::-1]:
        enhancer.reset()
        timed = zip(night, order, strict=True)
        runs.append([at.with_eyes([enhancer.frame(f.left, at.stamp_ns / 1e9)]) for at, f in timed])
    margin = WARM_UP if len(night) > 4 * WARM_UP else 0
    times = range(margin, len(night) - gap - margin)
    referees = {t: Referee(night[t].left, night[t + gap].left) for t in times}
    return [
        mean(judge(forward[t].left, back[-1 - t - gap].left).count for t, judge in referees.items())
        for forward, back in [runs, *([stored(run, each) for run in runs] for each in suffixes)]
    ]


def stored(frames: list[StereoFrame], suffix: str) -> list[StereoFrame]:
    with tempfile.NamedTemporaryFile(suffix=suffix) as file:
        write_video(iter(frames), Path(file.name), Fraction(1, 30))
        return list(open_recording(file.name).frames())


def rate(video: str) -> Iterator[tuple[str, float, float]]:
    """Seconds on the clock and on the CPU: each stage alone, from memory, and then the command."""
    night, enhancer = open_recording(video), StereoEnhancer()
    frames = list(night.frames())
    enhancing = replace(night, frames=frames.__iter__).enhanced(lambda: enhancer)
    bright = list(enhancing.frames())
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out.mp4")
        stages: dict[str, Callable[[], object]] = {
            "decoding": lambda: deque(night.frames(), maxlen=0),
            "enhancing": lambda: deque(enhancing.frames(), maxlen=0),
            "encoding": lambda: write_video(iter(bright), output, TIME_BASE),
            "mfgan enhance": lambda: main(["enhance", video, f"{scratch}/whole.mp4"]),
        }
        for name, stage in stages.items():
            clock, cpu = time.perf_counter(), time.process_time()
            stage()
            yield name, time.perf_counter() - clock, time.process_time() - cpu


if __name__ == "__main__":
    if sys.argv[1:2] == ["matches"]:
        print("| Clip | Enhanced | MP4, MKV | AVI |\n|---|---|---|---|")
        for clip, _, gap in (word.rpartition(":") for word in sys.argv[2:]):
            counts = " | ".join(f"{count:.0f}" for count in matches(clip, int(gap)))
            print(f"| {Path(clip).name} | {counts} |", flush=True)
    elif sys.argv[1:2] == ["rate"]:
        rows = ["| {} | {:.1f} | {:.1f} |".format(*row) for row in rate(sys.argv[2])]
        print("| Stage | Clock, s | CPU, s |\n|---|---|---|", *rows, sep="\n")
    else:
        sys.exit(__doc__)
