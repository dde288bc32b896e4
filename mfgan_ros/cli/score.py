"""mfgan score TRUTH ESTIMATE"""

import argparse
import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.cli.options import read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.agreement import Readings, agreeing
from mfgan_ros.evaluation.score import Score, Scoring, score_trajectory
from mfgan_ros.geometry.metrics import aligned
from mfgan_ros.geometry.trajectory import Trajectory, associate
from mfgan_ros.recordings import InputOptions, bags, euroc
from mfgan_ros.recordings.poses import read_readings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", type=Path, help="a pose file, or a recording with ground truth")
    parser.add_argument("estimate", type=Path, help="a pose file, such as KITTI's or TUM's")
    for file in "truth", "estimate":
        parser.add_argument(
            f"--{file}-columns",
            default="",
            metavar="NAMES",
            help="where the file leaves a doubt: 't x y z qw qx qy qz', with - for one to skip",
        )
    parser.add_argument("--positions-only", action="store_true", help="ignore the orientations")
    parser.add_argument("--scale", action="store_true", help="also align the scale, for monocular")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--plot", type=Path, help="draw both paths into this .png, .svg or .pdf")
    add_force(parser)
    add_scoring_options(parser)
    add_input_options(parser)


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-drift",
        type=float,
        default=Scoring.max_drift_percent,
        metavar="PERCENT",
        help="a run with more drift has failed (default: %(default)g)",
    )
    parser.add_argument(
        "--segments",
        type=numbers,
        default=(),
        metavar="M,M",
        help="segment lengths for drift (default: KITTI's, or shorter ones under 100 m of path)",
    )


def numbers(text: str) -> tuple[float, ...]:
    return tuple(dict.fromkeys(float(word) for word in text.split(",")))


def run(arguments: argparse.Namespace) -> None:
    scoring = Scoring(arguments.max_drift, arguments.segments, arguments.scale)
    estimates, source = _read_file(arguments.estimate, arguments.estimate_columns), None
    if arguments.truth.is_dir() or bags.recognises(arguments.truth):
        if arguments.truth_columns:
            raise MfganError(f"{arguments.truth} is a recording; --truth-columns needs a pose file")
        source = input_source(arguments.truth, arguments)
        if (whole := source.recording().truth) is None:
            raise MfganError(f"{source.root} has no ground truth")
        truths, match = {"": whole}, partial(_at_frames, source.root, source.stamps_ns)
    elif read_settings(arguments, InputOptions) != InputOptions():
        raise MfganError(f"{arguments.truth} is a pose file; --start and the like need a recording")
    else:
        truths, match = _read_file(arguments.truth, arguments.truth_columns), None
    if arguments.positions_only:
        truths = {names: replace(each, positions_only=True) for names, each in truths.items()}
    files = Readings(arguments.truth, truths), Readings(arguments.estimate, estimates)
    truth, estimate = agreeing(*files, scoring, match)
    score = score_trajectory(truth, estimate, scoring)
    if arguments.plot:
        from mfgan_ros.evaluation import plots

        moved = aligned(*associate(truth, estimate), scoring.with_scale)
        with output_file(arguments.plot, arguments, source) as draft:
            plots.save(plots.paths(truth, {arguments.estimate.name: moved}), draft)
    print(json.dumps(asdict(score), indent=2) if arguments.json else describe(score, scoring))


def describe(score: Score, scoring: Scoring) -> str:
    lines = [f"tracked   {score.tracked_share:.1%}, restarts: {score.restarts}"]
    if score.truth_is_odometry:
        lines += ["against   visual odometry, which is not ground truth and has errors of its own"]
    if score.ate_m is not None:
        alignment = "aligned with scale" if scoring.with_scale else "rigid alignment"
        lines += [
            f"ATE       {score.ate_m:.6f} m (RMSE, {alignment})",
            "RPE       none, and no drift: they need the orientations of both"
            if score.rpe_m is None
            else f"RPE       {score.rpe_m:.6f} m, {score.rpe_deg:.4f} deg (RMSE, one frame)",
        ]
    if score.t_rel_percent is not None:
        lines += [
            f"t_rel     {score.t_rel_percent:.2f}% ({score.segments_name})",
            f"r_rel     {score.r_rel_deg_per_100m:.2f} deg per 100 m",
        ]
    return "\n".join([*lines, f"FAILED    {scoring.failure}"] if score.failed else lines)


def _read_file(path: Path, columns: str) -> dict[str, Trajectory]:
    """A file that lies in a EuRoC folder has the calibration beside it that leads to the camera."""
    found, mount = read_readings(path, columns), euroc.camera_in_body_of(path)
    return found if mount is None else {key: each.of_camera(mount) for key, each in found.items()}


def _at_frames(
    root: Path, stamps_ns: list[int], whole: Trajectory, estimate: Trajectory
) -> tuple[Trajectory, Trajectory]:
    """A recording's truth may have a rate of its own, and cover more or less than its frames."""
    truth, covered = whole.at(np.array(stamps_ns, np.int64))
    if len(truth) < 2:
        raise MfganError(f"{root}: its ground truth and its frames do not overlap in time")
    if covered.all() or estimate.stamps_ns is not None:
        return truth, estimate
    if estimate.frames is not None:
        return replace(truth, frames=np.flatnonzero(covered)), estimate
    if len(estimate) != len(covered):
        raise MfganError(
            f"{root} has {len(covered)} pairs and the estimate {len(estimate)} poses; as "
            "they differ in length, each pose needs a stamp or a frame number"
        )
    return truth, estimate[covered]
