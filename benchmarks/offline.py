"""Times the commands that work on files: python -m benchmarks.offline [TABLE...]

The tables are overlap, commands, training and, only when named, memory. They need an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import repeat
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from mfgan_ros import StereoEnhancer
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.recordings import InputOptions, Recording, open_recording
from mfgan_ros.recordings.bags.converting import write_bag
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.image_files import write_png
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.layouts import open_source
from mfgan_ros.recordings.poses import write_trajectory
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.recordings.video.writing import write_video
from mfgan_ros.simulate.night import Night
from mfgan_ros.training.recipe import Recipe, Stills, read_recipe

CORES = len(os.sched_getaffinity(0))
CAMERA = 1280, 960
PAIRS = 60
POSES = 4541  # as KITTI 00
EVALUATED_SIZE, EVALUATED_PAIRS = (640, 360), 30

Size = tuple[int, int]
Row = list[str]


@cache
def night_pair(size: Size) -> tuple[Image, Image]:
    day = [cv2.resize(eye, size) for eye in RenderedDrive(length=1).frame(0)[:2]]
    return Night(100)(*(cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) for eye in day))


@contextmanager
def made(kind: str, size: Size, pairs: int) -> Iterator[Path]:
    """One noisy pair, repeated, as "grey PNG", "grey .mcap" and so on, or as "RobotCar"."""
    suffix = "".join(kind.partition(".")[1:])
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "in")
        for eye, image in zip(("left", "right"), night_pair(size), strict=True):
            folder = root / ("stereo" if kind == "RobotCar" else "") / eye  # its grey is a mosaic
            folder.mkdir(parents=True)
            write_png(file := Path(scratch, f"{eye}.png"), image)
            for index in range(pairs):
                os.link(file, folder / f"{14 * 10**14 + index * 62_500}.png")
        if suffix == ".mp4":
            write_video(open_recording(root).frames(), root.with_suffix(suffix), Fraction(1, 10))
        elif suffix:
            write_bag(open_recording(root), root.with_suffix(suffix))
        yield root.with_suffix(suffix)


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def drain(items: Iterable[object]) -> None:
    deque(items, maxlen=0)


def rewrite(path: Path, change: Callable[[Recording], Recording]) -> None:
    """The output stays beside the input, so that removing it is not timed."""
    output = Path(tempfile.mkdtemp(dir=path.parent), "out" + path.suffix)
    open_source(path, InputOptions()).rewrite(change, output)


def enhancing(threads: int = 0) -> Callable[[Recording], Recording]:
    """With the model compiled and warm."""
    enhancer = StereoEnhancer(threads=threads)
    enhancer(*night_pair(CAMERA))
    return lambda recording: recording.enhanced(lambda: enhancer)


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of `mfgan` in a process of its own."""
    script = (  # a child's ru_maxrss would start from its parent's
        "import sys; from mfgan_ros.cli import main; assert main(sys.argv[1:]) == 0;"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    start = time.perf_counter()
    line = [sys.executable, "-c", script, *map(str, arguments)]
    output = subprocess.run(line, capture_output=True, check=True).stdout
    return time.perf_counter() - start, int(output.split()[-1]) / 1024


def overlap() -> Iterator[Row]:
    yield ["Input", "Read, ms", "Enhance, ms", "Write, ms", "Limit, pairs/s", "Measured", "Share"]
    single, parallel = enhancing(threads=1), enhancing()
    for kind in "grey PNG", "RobotCar", "grey .mcap", "grey .db3":
        with made(kind, CAMERA, PAIRS) as path:
            yield [kind, *stages(path, single, parallel)]


def stages(
    path: Path, single: Callable[[Recording], Recording], parallel: Callable[[Recording], Recording]
) -> Row:
    """The limit is set by all stages' work spread over the cores, or by inference alone."""
    night = open_recording(path)
    first, bright = next(night.frames()), next(single(night).frames())[:2]
    in_memory = replace(night, frames=lambda: repeat(first, PAIRS))
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with mock.patch("mfgan_ros.recordings.overlap.WORKERS", 1):
        read, enhance, read_and_write = (
            seconds(stage, time.process_time)
            for stage in (
                lambda: drain(night.frames()),
                lambda: drain(single(in_memory).frames()),
                lambda: rewrite(path, lambda each: each.mapped(lambda *_: bright)),
            )
        )
    cv2.setNumThreads(threads)
    inference = seconds(lambda: drain(parallel(in_memory).frames()))
    limit = max((enhance + read_and_write) / CORES, inference)
    taken = min(seconds(lambda: rewrite(path, parallel)) for _ in range(2))
    work = [f"{1000 * each / PAIRS:.1f}" for each in (read, enhance, read_and_write - read)]
    return [*work, f"{PAIRS / limit:.0f}", f"{PAIRS / taken:.0f}", f"{limit / taken:.0%}"]


def commands() -> Iterator[Row]:
    """Whole processes. Start-up is the time for one pair, or for three poses."""
    yield ["Command", "Input", "Start-up, s", "Whole, s", "Rate after start-up"]
    for name, kind, pairs in (
        ("enhance", "grey PNG", 2 * PAIRS),
        ("convert", "grey PNG", 2 * PAIRS),
        ("convert", "RobotCar", PAIRS),
        ("darken", "grey PNG", PAIRS // 2),
    ):
        first, whole = (writing(name, kind, CAMERA, count)[0] for count in (1, pairs))
        rate = f"{(pairs - 1) / (whole - first):.0f} pairs/s"
        yield [name, f"{pairs} pairs, {kind}", f"{first:.2f}", f"{whole:.2f}", rate]
    yield ["score", f"{POSES} poses, KITTI", *(f"{scoring(n):.2f}" for n in (3, POSES)), ""]
    drive = "{} pairs, {}x{}, one run".format(EVALUATED_PAIRS, *EVALUATED_SIZE)
    yield ["evaluate", drive, "", f"{evaluating():.2f}", ""]


def writing(name: str, kind: str, size: Size, pairs: int) -> tuple[float, float]:
    with made(kind, size, pairs) as path:
        rig = "side_by_side" if path.suffix == ".mp4" else "stereo"
        return command(name, path, path.with_stem("out"), "--rig", rig)


def scoring(poses: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        paths = Path(scratch, "truth.txt"), Path(scratch, "estimate.txt")
        for seed, path in enumerate(paths):
            steps = np.random.default_rng(seed).normal([0, 0, 1], 0.01, (poses, 3))
            write_trajectory(path, Trajectory(rigid(np.eye(3), steps.cumsum(axis=0))))
        return command("score", *paths)[0]


@contextmanager
def night_and_day(size: Size, pairs: int) -> Iterator[tuple[Path, Path]]:
    """A rendered drive in grey, with its calibration and its poses."""
    drive = RenderedDrive(*size, pairs).recording().each_eye(luminance)
    with tempfile.TemporaryDirectory() as scratch:
        write_kitti(drive, day := Path(scratch, "day"))
        write_kitti(darkened(open_recording(day), 100), night := Path(scratch, "night"))
        yield night, day


def evaluating() -> float:
    """ORB-SLAM3 and the image measures, for the model and every baseline."""
    with night_and_day(EVALUATED_SIZE, EVALUATED_PAIRS) as (night, _):
        return command("evaluate", night, "--runs=1", "--output", night.with_suffix(".html"))[0]


def training() -> Iterator[Row]:
    """The whole of `mfgan train` includes loading, validation, the exports and the verdict."""
    yield ["Recipe", "Steps", "Whole, s", "A step, ms"]
    with night_and_day(CAMERA, 12) as (night, day):
        stills = [Stills(files=str(day / "image_0" / "*"))]
        stages = read_recipe("recurrent").stages[:1]
        supervised = Recipe(format=1, generator="recurrent", stills=stills, stages=stages)
        (recipe := day.with_name("supervised.yaml")).write_text(supervised.model_dump_json())
        for name, steps, arguments in (
            ("adapt", 100, ["--night", night, "--day", day]),
            ("recurrent, first stage", 250, [recipe]),  # its pool of clips must fill first
        ):
            output = day.with_name(f"{name}.safetensors")
            whole = command("train", *arguments, "--steps", steps, "--output", output)[0]
            step = step_seconds(output.with_suffix(".training") / "stage1")
            yield [name, str(steps), f"{whole:.0f}", f"{1000 * step:.0f}"]


def step_seconds(stage: Path) -> float:
    """By the run's own log: the mean between its last two validations."""
    log = EventAccumulator(str(stage)).Reload()
    start, end = log.Scalars("validation/supervised")[-2], log.Scalars("simulated/supervised")[-1]
    return float((end.wall_time - start.wall_time) / (end.step - start.step))


def memory() -> Iterator[Row]:
    yield ["Peak MB", "1,000 pairs", "10,000 pairs"]
    for kind in "grey PNG", "grey .mcap", "grey .db3", "side-by-side .mp4":
        yield [kind, *(f"{writing('enhance', kind, (96, 64), n)[1]:.0f}" for n in (1_000, 10_000))]


if __name__ == "__main__":
    tables = {table.__name__: table for table in (overlap, commands, training, memory)}
    for name in sys.argv[1:] or ("overlap", "commands", "training"):
        for number, row in enumerate(tables[name]()):
            rule = "\n" + "|---" * len(row) + "|" if number == 0 else ""
            print(f"| {' | '.join(row)} |{rule}", flush=True)
        print()
