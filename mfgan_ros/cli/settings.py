"""`mfgan settings`: the calibration file of ORB-SLAM or DSO, from a recording or a live camera."""

import argparse
from itertools import islice
from pathlib import Path

from mfgan_ros.camera.calibration import Imu
from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.cli.options import read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.errors import MfganError
from mfgan_ros.odometry.slam_settings import SYSTEMS, settings_text
from mfgan_ros.recordings import Camera, InputOptions, StereoCalibration
from mfgan_ros.recordings.bags.source import BagSource
from mfgan_ros.recordings.bags.topics import RECTIFIED
from mfgan_ros.recordings.layouts import Source
from mfgan_ros.recordings.recording import rate_hz

Found = tuple[StereoCalibration, float, bool, Imu | None]  # with the rate, and whether red is first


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
    found = _from_source(source, arguments) if source else _from_camera(arguments)
    rig, rate, is_rgb, imu = found
    if arguments.rectified:
        rig, imu = rig.rectified(), imu and imu.rectified(rig.left)
    return settings_text(rig, arguments.system, rate, is_rgb=is_rgb, imu=imu)


def _from_source(source: Source, arguments: argparse.Namespace) -> Found:
    recording = source.recording()
    rig = recording.require_calibration()
    rate = rate_hz(islice(recording.frames(), 12))
    is_rgb = isinstance(source, BagSource) and source.camera.is_rgb
    imu = recording.read_imu() if arguments.system == "orbslam3" else None
    return rig, round(rate, 1) if rate else arguments.rate, is_rgb, imu


def _from_camera(arguments: argparse.Namespace) -> Found:
    from mfgan_ros.ros.camera_encodings import read_encodings_beside
    from mfgan_ros.ros.camera_info import read_camera_infos

    options = read_settings(arguments, InputOptions)
    left, is_mono = options.left or "left/camera_info", options.rig == "mono"
    infos = read_camera_infos(left, left if is_mono else options.right or "right/camera_info")
    rig = StereoCalibration(*map(Camera.from_message, infos[is_mono:])).cropped(options.crop)
    if not (rig.is_rectified or arguments.rectified or arguments.raw):
        raise MfganError(
            "camera_info describes image_raw and image_rect alike; "
            "say with --raw or --rectified which of them the system will be given"
        )
    encodings = {} if arguments.system == "dso" else read_encodings_beside(left)
    colour = {topic: name for topic, name in encodings.items() if name.startswith(("rgb", "bgr"))}
    given = [n for t, n in colour.items() if bool(RECTIFIED.search(t)) == arguments.rectified]
    is_rgb = any(name.startswith("rgb") for name in given or colour.values())
    return rig, options.rate, is_rgb, None
