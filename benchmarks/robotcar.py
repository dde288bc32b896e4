"""The MFGAN paper's Table 2: stereo ORB-SLAM and DSO on a RobotCar night, plain and enhanced.

The paper's five test sequences are about 700 m each, but it does not say where they lie. By
default they start at the same tenths of the route as their numbers.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.results.section import Section
from mfgan_ros.cli.score import numbers
from mfgan_ros.cli.systems import add_system_options, read_systems
from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import LOW_FAST, UNTOUCHED, Method, model_method
from mfgan_ros.evaluation.comparison import Outcome
from mfgan_ros.evaluation.score import Score, Scoring, score_track
from mfgan_ros.odometry import System, run_odometry
from mfgan_ros.recordings import Recording, open_recording

TEST_SEQUENCES = (1, 4, 6, 7, 9)
SEQUENCE_M = 700.0
BONNET_ROWS = 160
SCORING = Scoring(max_drift_percent=100.0)  # the paper drops only runs that lose the track


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.robotcar", description=__doc__)
    add = parser.add_argument
    add("drive", type=Path, help="2014-12-16-18-44-24, with stereo, and gps or rtk")
    add("--models", required=True, help="the SDK's models folder, with the look-up tables")
    add("--part", type=numbers, action="append", metavar="START,END", help="a sequence, in seconds")
    add("--crop", type=int, default=BONNET_ROWS, help="bottom rows (default: %(default)s)")
    add("--runs", type=int, default=5, help="default: %(default)s")
    add("--model", default="", help="instead of the shipped model")
    add_system_options(parser)
    arguments = parser.parse_args(argv)
    if arguments.runs < 1 or any(len(part) != 2 for part in arguments.part or ()):
        parser.error("--runs is at least 1, and each --part is START,END")
    open_ = partial(open_recording, arguments.drive, models=arguments.models, crop=arguments.crop)
    whole = open_()
    if whole.truth is None:
        raise MfganError(f"{arguments.drive} has no ground truth; add its gps or rtk download")
    parts = arguments.part or spread_parts(whole)
    sequences = {f"{start:g} to {end:g} s": open_(start=start, end=end) for start, end in parts}
    model = model_method(StereoEnhancer(arguments.model))
    table = Section(["System", "Sequence", "Night", "Enhanced"])
    for name, system in read_systems(arguments).items():
        night = LOW_FAST if LOW_FAST.configure(system) else UNTOUCHED
        columns = [
            [median_run(system, method, each, arguments.runs) for each in sequences.values()]
            for method in (night, model)
        ]
        table.rows += [[name, *row] for row in zip(sequences, *map(cells, columns), strict=True)]
        table.rows.append([name, "mean", *map(mean_cell, columns)])
    print(table.markdown())


def spread_parts(drive: Recording) -> list[tuple[float, float]]:
    truth, first_ns = drive.truth, next(drive.frames()).stamp_ns
    assert truth is not None and truth.stamps_ns is not None
    metres, seconds = truth.distances_m, (truth.stamps_ns - first_ns) / 1e9
    starts = np.array(TEST_SEQUENCES) * metres[-1] / 10
    ends = starts + min(SEQUENCE_M, metres[-1] / 10)
    return list(zip(*np.interp([starts, ends], metres, seconds).clip(min=0), strict=True))


def median_run(system: System, method: Method, sequence: Recording, runs: int) -> Score:
    configured = method.configure(system)
    assert configured is not None
    tracks = [run_odometry(configured, method.enhance(sequence)) for _ in range(runs)]
    return Outcome.of([(score_track(sequence.truth, t, SCORING), t) for t in tracks]).median


def cells(scores: list[Score]) -> list[str]:
    return [f"{_drift([s])}, {s.tracked_share:.0%} tracked, {s.restarts} restarts" for s in scores]


def mean_cell(scores: list[Score]) -> str:
    return f"{_drift(scores)}, {sum(score.failed for score in scores)} of {len(scores)} lost"


def _drift(scores: list[Score]) -> str:
    """As in the paper, X is a lost track, and a mean leaves those out."""
    kept = [(s.t_rel_percent or 0, s.r_rel_deg_per_100m or 0) for s in scores if not s.failed]
    if any(score.t_rel_percent is None for score in scores):
        raise MfganError("the car does not move in one of the sequences; choose others with --part")
    return "{:.2f}%, {:.2f} deg/100 m".format(*map(mean, zip(*kept, strict=True))) if kept else "X"


if __name__ == "__main__":
    try:
        main()
    except (MfganError, OSError) as error:
        sys.exit(str(error))
