"""mfgan odometry INPUT OUTPUT"""

import argparse
import logging
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.cli.score import describe
from mfgan_ros.cli.systems import add_system_options, read_systems
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.agreement import require_same_axes
from mfgan_ros.evaluation.score import Scoring, score_track
from mfgan_ros.odometry.track import Track, estimates_of
from mfgan_ros.recordings.poses import FORMATS, write_trajectory

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a calibrated recording")
    parser.add_argument("output", type=Path, help="the pose file to write, one pose a frame")
    parser.add_argument("--format", choices=FORMATS, default="kitti", help="default: %(default)s")
    add_force(parser)
    add_system_options(parser)
    add_input_options(parser)


def run(arguments: argparse.Namespace) -> None:
    system, *others = read_systems(arguments).values()
    if others:
        raise MfganError("give one --system or one --command; mfgan evaluate compares several")
    source = input_source(arguments.input, arguments)
    recording = source.recording()
    truth = recording.truth  # a fault in it should show before the run
    with (
        output_file(arguments.output, arguments, source) as draft,
        closing(estimates_of(system, recording)) as estimates,
    ):
        track = Track.chain(
            tqdm(estimates, total=len(recording), unit=recording.unit, disable=None)
        )
        if not track.tracked.any():
            raise MfganError(f"no frame of {recording.name} was tracked")
        write_trajectory(draft, track.trajectory, arguments.format)
    scoring = Scoring(with_scale=recording.rig == "mono" and arguments.system != ["deepvo"])
    try:
        if truth:
            require_same_axes(truth, track.trajectory)
        score = score_track(truth, track, scoring)
    except MfganError as error:  # the poses are good all the same
        log.warning("not scored: %s", error)
        score = score_track(None, track)
    print(describe(score, scoring))
