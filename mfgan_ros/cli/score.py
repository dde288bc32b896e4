"""mfgan score TRUTH ESTIMATE"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.cli.options import read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.metrics import aligned
from mfgan_ros.evaluation.score import Score, Scoring, score_trajectory
from mfgan_ros.recordings import InputOptions, bags
from mfgan_ros.recordings.layouts import Source
from mfgan_ros.recordings.poses import read_trajectory
from mfgan_ros.recordings.trajectory import Trajectory, associate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("truth", type=Path, help="a pose file, or a recording with ground truth")
    parser.add_argument(
        "estimate", type=Path, help="KITTI, TUM, EuRoC, TartanAir or RobotCar poses"
    )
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
    estimate, source = read_trajectory(arguments.estimate), None
    if arguments.truth.is_dir() or bags.recognises(arguments.truth):
        source = input_source(arguments.truth, arguments)
        truth, estimate = _at_frames(source, estimate)
    elif read_settings(arguments, InputOptions) != InputOptions():
        raise MfganError(f"{arguments.truth} is a pose file; --start and the like need a recording")
    else:
        truth = read_trajectory(arguments.truth)
    score = score_trajectory(truth, estimate, scoring)
    if arguments.plot:
        from mfgan_ros.evaluation import plots

        moved = aligned(*associate(truth, estimate), scoring.with_scale)
        with output_file(arguments.plot, arguments, source) as draft:
            plots.save(plots.paths(truth, {arguments.estimate.name: moved}), draft)
    print(json.dumps(asdict(score), indent=2) if arguments.json else describe(score, scoring))


def describe(score: Score, scoring: Scoring) -> str:
    lines = [f"tracked   {score.tracked_share:.1%}, restarts: {score.restarts}"]
    if score.ate_m is not None:
        alignment = "aligned with scale" if scoring.with_scale else "rigid alignment"
        lines += [
            f"ATE       {score.ate_m:.6f} m (RMSE, {alignment})",
            f"RPE       {score.rpe_m:.6f} m, {score.rpe_deg:.4f} deg (RMSE, one frame)",
        ]
    if score.t_rel_percent is not None:
        lines += [
            f"t_rel     {score.t_rel_percent:.2f}% ({score.segments_name})",
            f"r_rel     {score.r_rel_deg_per_100m:.2f} deg per 100 m",
        ]
    return "\n".join([*lines, f"FAILED    {scoring.failure}"] if score.failed else lines)


def _at_frames(source: Source, estimate: Trajectory) -> tuple[Trajectory, Trajectory]:
    """A recording's truth may have a rate of its own, and cover more or less than its frames."""
    if (whole := source.recording().truth) is None:
        raise MfganError(f"{source.root} has no ground truth")
    truth, covered = whole.at(np.array(source.stamps_ns, np.int64))
    if len(truth) < 2:
        raise MfganError(f"{source.root}: its ground truth and its frames do not overlap in time")
    if covered.all() or estimate.stamps_ns is not None:
        return truth, estimate
    if estimate.frames is not None:
        return replace(truth, frames=np.flatnonzero(covered)), estimate
    if len(estimate) != len(covered):
        raise MfganError(
            f"{source.root} has {len(covered)} pairs and the estimate {len(estimate)} poses; as "
            "they differ in length, each pose needs a stamp or a frame number"
        )
    return truth, estimate[covered]
