"""`mfgan node`: the enhancer node, without ros2 launch."""

import argparse
import atexit
import os

from mfgan_ros.live.memory import reuse_freed_images


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_ros_arguments(parser)


def add_ros_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help="remappings and parameters, such as -r left/image:=/cam/left/image_raw",
    )


def run(arguments: argparse.Namespace) -> None:
    reuse_freed_images()  # importing rclpy starts threads
    from mfgan_ros.ros.node import run_node  # so that --help works without ROS

    run_node(arguments.ros_args)
    leave()


def leave() -> None:
    """Python's own shutdown can crash under a runtime that hangs or still builds its engine."""
    atexit._run_exitfuncs()  # flushes the log, and removes an engine file that is half written
    os._exit(0)
