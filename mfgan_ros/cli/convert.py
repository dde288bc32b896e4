"""`mfgan convert`: any recording as a ROS 2 bag."""

import argparse
import logging

from mfgan_ros.cli.outputs import add_input_and_output, progress, source_and_draft
from mfgan_ros.recordings.bags.converting import write_bag

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_and_output(parser, "a folder for an MCAP bag, or one .mcap or .db3 file")
    parser.add_argument("--rectified", action="store_true", help="rectify the images, if raw")


def run(arguments: argparse.Namespace) -> None:
    with progress(arguments.output) as counted, source_and_draft(arguments) as (source, draft):
        recording = source.recording()
        write_bag(counted(recording.rectified() if arguments.rectified else recording), draft)
    if recording.calibration is None:
        log.warning("%s has no calibration, so the bag has no camera_info", recording.name)
    if arguments.output.suffix.lower() != ".db3":
        log.info(
            "ros2 bag play on Humble needs ros-humble-rosbag2-storage-mcap for this bag; "
            "without that, name the output %s.db3",
            arguments.output.stem,
        )
