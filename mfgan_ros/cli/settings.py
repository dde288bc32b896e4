"""`mfgan settings`: the calibration file of ORB-SLAM or DSO, from a recording or a live camera."""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np

from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.cli.options import read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import Camera, InputOptions, Recording, StereoCalibration
from mfgan_ros.recordings.layouts import Source
from mfgan_ros.recordings.slam_settings import SYSTEMS, settings_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        nargs="?",
        help="a recording; without one, --left and --right are a live camera's camera_info topics "
        "and --rate is its frame rate",
    )
    add("--for", dest="system", choices=SYSTEMS, required=True, help="the system that will read it")
    given = parser.add_mutually_exclusive_group().add_argument
    given("--rectified", action="store_true", help="the system will be given rectified images")
    given("--raw", action="store_true", help="it will be given a live camera's raw images")
    add("-o", "--output", type=Path, help="the file to write, instead of standard output")
    add_force(parser)
    add_input_options(parser)


def run(arguments: argparse.Namespace) -> None:
    source = input_source(arguments.input, arguments) if arguments.input else None
    if arguments.output is None:
        print(_text(source, arguments), end="")
        return
    with output_file(arguments.output, arguments, source) as draft:
        draft.write_text(_text(source, arguments))


def _text(source: Source | None, arguments: argparse.Namespace) -> str:
    rig, rate_hz = (
        _from_recording(source.recording(), arguments.rate) if source else _from_camera(arguments)
    )
    return settings_text(rig.rectified() if arguments.rectified else rig, arguments.system, rate_hz)


def _from_recording(recording: Recording, rate_hz: float) -> tuple[StereoCalibration, float]:
    rig = recording.require_calibration()
    periods = np.diff([frame.stamp_ns for frame in islice(recording.frames(), 12)])
    periods = periods[periods > 0]
    return rig, round(1e9 / float(np.median(periods)), 1) if len(periods) else rate_hz


def _from_camera(arguments: argparse.Namespace) -> tuple[StereoCalibration, float]:
    from mfgan_ros.ros.camera_info import read_camera_infos

    options = read_settings(arguments, InputOptions)
    topics = options.left or "left/camera_info", options.right or "right/camera_info"
    cameras = map(Camera.from_message, read_camera_infos(*topics))
    rig = StereoCalibration(*cameras).cropped(options.crop)
    if not (rig.is_rectified or arguments.rectified or arguments.raw):
        raise MfganError(
            "camera_info describes image_raw and image_rect alike; "
            "say with --raw or --rectified which of them the system will be given"
        )
    return rig, options.rate
