"""`mfgan darken`: a day recording as a noisy camera would have seen it at night."""

import argparse

from mfgan_ros.cli.outputs import add_input_and_output, rewrite
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.simulate.night import PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_and_output(parser, "the folder, bag or video to write")
    add = parser.add_argument
    add("--darkness", type=float, default=100.0, help="divides the light (default 100)")
    add("--sensor", choices=PRESETS, default="reference", help="the simulated camera")
    add("--seed", type=int, default=0, help="of the noise")


def run(arguments: argparse.Namespace) -> None:
    seed = arguments.seed % 2**64  # numpy refuses a negative one
    rewrite(arguments, lambda day: darkened(day, arguments.darkness, arguments.sensor, seed))
