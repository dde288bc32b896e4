"""`mfgan enhance`: a recording in, the same kind of recording out."""

import argparse
from dataclasses import asdict

from mfgan_ros.cli.options import add_settings, read_settings
from mfgan_ros.cli.outputs import add_input_and_output, rewrite
from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_and_output(parser, "the folder, bag or video to write")
    add_settings(parser, EnhancerSettings)


def run(arguments: argparse.Namespace) -> None:
    settings = read_settings(arguments, EnhancerSettings)
    rewrite(arguments, lambda night: night.enhanced(lambda: StereoEnhancer(**asdict(settings))))
