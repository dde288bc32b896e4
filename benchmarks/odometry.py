"""Each system on each recording, with and without enhancement: one table, and a plot for each.

python -m benchmarks.odometry RECORDING... --system dso --system salient-dso --plots out/odometry
"""

import argparse
import time
from collections.abc import Iterator
from itertools import accumulate, repeat
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mfgan_ros import StereoEnhancer
from mfgan_ros.cli.inputs import add_input_options, open_input
from mfgan_ros.cli.score import add_scoring_options
from mfgan_ros.cli.systems import CAMERAS, add_system_options, cameras_of, read_systems
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation import plots
from mfgan_ros.evaluation.baselines import UNTOUCHED, model_method
from mfgan_ros.evaluation.score import Scoring, score_track
from mfgan_ros.geometry.metrics import aligned
from mfgan_ros.geometry.trajectory import Trajectory, associate, rigid
from mfgan_ros.odometry import System, Track, run_odometry
from mfgan_ros.recordings import Recording
from mfgan_ros.recordings.darkened import darkened

COLUMNS = "Recording|System|Cameras|Input|Tracked|ATE (m)|RPE (m)|RPE (deg)|Drift (%)|ms a pair"


def mean_motion(truth: Trajectory) -> Track:
    """The best guess that needs no images: the recording's own mean step, again and again."""
    steps = np.linalg.solve(truth.poses[:-1], truth.poses[1:])
    turn = Rotation.from_matrix(steps[:, :3, :3]).mean().as_matrix()
    step = rigid(turn, steps[:, :3, 3].mean(axis=0))
    poses = np.array(list(accumulate(repeat(step, len(steps)), np.matmul, initial=np.eye(4))))
    return Track(Trajectory(poses, truth.stamps_ns), np.ones(len(poses), bool), 0, [])


def figures(truth: Trajectory, track: Track, scoring: Scoring) -> list[str]:
    score = score_track(truth, track, scoring)
    errors = [f"{value:.4f}" for value in (score.ate_m, score.rpe_m, score.rpe_deg)]
    drift = "" if score.t_rel_percent is None else f"{score.t_rel_percent:.2f}"
    return [f"{score.tracked_share:.0%}", *errors, drift]


def compare(
    recording: Recording, systems: dict[str, System], arguments: argparse.Namespace, number: int
) -> Iterator[list[str]]:
    if (truth := recording.truth) is None:
        raise MfganError(f"{recording.name} has no ground truth")
    scoring = Scoring(arguments.max_drift, arguments.segments)
    seen = darkened(recording, arguments.darkness) if arguments.darkness else recording
    methods = [UNTOUCHED] if arguments.untouched else [UNTOUCHED, model_method(StereoEnhancer())]
    for row, (name, system) in enumerate(systems.items(), 1):
        paths = {}
        for method in methods:
            start = time.perf_counter()
            track = run_odometry(system, method.enhance(seen))
            pair_ms = 1000 * (time.perf_counter() - start) / len(track.tracked)
            at_frames, estimate = associate(truth, track.trajectory)
            paths[method.name] = aligned(at_frames, estimate)
            setting = [name, cameras_of(name, recording), method.name]
            yield [*setting, *figures(truth, track, scoring), f"{pair_ms:.0f}"]
        if arguments.plots:
            stem = f"{number}-{name if name in CAMERAS else f'command{row}'}"
            plots.save(plots.paths(at_frames, paths), arguments.plots / f"{stem}.png")
    yield ["mean motion", "none", "", *figures(truth, mean_motion(at_frames), scoring), ""]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path, help="with ground truth")
    parser.add_argument("--darkness", type=float, help="simulate a night this many times darker")
    parser.add_argument("--untouched", action="store_true", help="leave out the enhanced runs")
    parser.add_argument("--plots", type=Path, help="a folder, for 1-dso.png and so on")
    add_system_options(parser)
    add_scoring_options(parser)
    add_input_options(parser)
    arguments = parser.parse_args(argv)
    try:
        recordings = [open_input(path, arguments) for path in arguments.recordings]
        systems = read_systems(arguments)
        print(f"| {COLUMNS.replace('|', ' | ')} |\n{'|---' * len(COLUMNS.split('|'))}|")
        for number, recording in enumerate(recordings, 1):
            for cells in compare(recording, systems, arguments, number):
                print(f"| {' | '.join([recording.name, *cells])} |", flush=True)
    except MfganError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
