"""`mfgan doctor`: what is installed, what would run, and whether it keeps up."""

import argparse
import importlib
import logging
import os
import platform
from collections.abc import Iterator
from dataclasses import asdict
from importlib import metadata, util

import cv2
import numpy as np

from mfgan_ros.cli.options import add_settings, image_size, read_settings
from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.timing import night_pairs, time_side_by_side
from mfgan_ros.model.runtimes import engines
from mfgan_ros.ros import transport

_PACKAGES = ("mfgan_ros", "openvino", "rosbags", "cuda-bindings", "torch", "pyorbslam3")
_BUSIEST_SHARE = 0.8  # of a frame period; receiving and publishing take the rest
_JETSON_CURE = "sudo apt install nvidia-l4t-dla-compiler, and give Docker --runtime nvidia"

Finding = tuple[str, str, str]  # "ok", "FAIL" or blank; subject; text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", type=image_size, default="1280x960", metavar="WxH", help="default: 1280x960")
    add("--rate", type=float, default=16.0, help="pairs per second to keep up with (default: 16)")
    add("--colour", action="store_true", help="the camera is colour, and so is the output")
    add_settings(parser, EnhancerSettings)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.rate > 0:
        raise MfganError(f"--rate must be above 0, not {arguments.rate:g}")
    logging.getLogger("mfgan_ros.model.runtimes.choice").setLevel(logging.WARNING)  # said below
    failed = False
    for findings in (_installation(), _tensorrt(), _ros(), _enhancer(arguments)):
        for mark, subject, text in findings:
            print(f"{mark:<5}{subject:<15}{text}", flush=True)
            failed |= mark == "FAIL"
    return int(failed)


def _installation() -> Iterator[Finding]:
    cores = len(os.sched_getaffinity(0))
    yield "", "machine", f"{platform.machine()}, {cores} cores, Python {platform.python_version()}"
    yield "", "numpy", np.__version__
    yield "", "OpenCV", cv2.__version__
    for package in _PACKAGES:
        try:
            yield "", package, metadata.version(package)
        except metadata.PackageNotFoundError:
            yield "", package, "not installed"


def _tensorrt() -> Iterator[Finding]:
    """By its modules, since pip and JetPack have many names for the packages that bring them."""
    package = next(filter(util.find_spec, engines.PACKAGES), None)
    if package is None:
        yield "", "tensorrt", "not installed"
        return
    try:
        yield "", "tensorrt", f"{importlib.import_module(package).__version__} ({package})"
    except (ImportError, OSError) as error:
        cure = _JETSON_CURE if "libnvdla" in str(error) else "install it as in docs/install.md"
        yield "FAIL", "tensorrt", f"{package} is installed, but cannot be imported: {error}; {cure}"


def _ros() -> Iterator[Finding]:
    try:
        utilities = importlib.import_module("rclpy.utilities")
        importlib.import_module("mfgan_ros.ros.node")
    except ImportError as error:
        mark = "" if error.name == "rclpy" else "FAIL"  # recordings need no ROS
        cure = "source ROS's setup.bash or, without ROS, pip install '.[ros]'"
        yield mark, "ROS 2", f"{error}; for the node, {cure}"
        return
    middleware = utilities.get_rmw_implementation_identifier()
    yield "ok", "ROS 2", f"{os.environ.get('ROS_DISTRO', 'from pip')}, {middleware}"
    if reason := transport.obstacle(os.environ):
        yield "", "DDS profile", f"not applied, because {reason}"
    else:
        yield "ok", "DDS profile", "applied to mfgan's own processes"
    if "fastrtps" in middleware:
        profile = transport.shipped_profile(os.environ)
        yield "", "", f"for the camera and SLAM: export {transport.variable()}={profile}"


def _enhancer(arguments: argparse.Namespace) -> Iterator[Finding]:
    width, height = arguments.size
    try:
        enhancer = StereoEnhancer(**asdict(read_settings(arguments, EnhancerSettings)))
        yield "ok", "model", str(enhancer.model_path)
        enhancer.prepare(width, height)
    except MfganError as error:
        yield "FAIL", "enhancer", str(error)
        return
    yield "ok", "backend", enhancer.backend
    for backend, reason in enhancer.passed_over.items():
        yield "", "", f"not {backend}: {reason}"
    if enhancer.backend == "tensorrt":  # `prepare` refuses an engine that fails it
        yield "ok", "GPU self-check", "the engine agrees with the CPU on a test pattern"
    else:
        yield "", "GPU self-check", "only for tensorrt"

    pairs = night_pairs(width, height, arguments.colour)
    timing = time_side_by_side({"": enhancer}, pairs, repeats=30)[""]
    share = timing.median_ms / 1e3 * arguments.rate
    keeps_up = share <= _BUSIEST_SHARE
    yield (
        "ok" if keeps_up else "FAIL",
        "speed",
        f"{'keeps up' if keeps_up else 'cannot keep up'} with {width}x{height} at "
        f"{arguments.rate:g} Hz: {timing.median_ms:.1f} ms a pair, {share:.0%} of a frame period",
    )
