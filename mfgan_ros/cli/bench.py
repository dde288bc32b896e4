"""mfgan bench: the enhancer's time for a pair on this machine, beside CLAHE's."""

import argparse
from dataclasses import asdict

from mfgan_ros.cli.options import add_settings, image_size, read_settings
from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.evaluation.baselines import EachEye, clahe
from mfgan_ros.evaluation.timing import night_pairs, time_side_by_side


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=image_size, default="1280x960", metavar="WxH")
    parser.add_argument("--colour", action="store_true", help="BGR images instead of grey")
    add_settings(parser, EnhancerSettings)


def run(arguments: argparse.Namespace) -> None:
    width, height = arguments.size
    enhancer = StereoEnhancer(**asdict(read_settings(arguments, EnhancerSettings)))
    enhancer.prepare(width, height)
    ours = f"mfgan ({enhancer.backend})"
    pairs = night_pairs(width, height, arguments.colour)
    timings = time_side_by_side({ours: enhancer, "CLAHE (grey)": EachEye(clahe)}, pairs)
    print(f"One {width}x{height} {'colour' if arguments.colour else 'grey'} pair, uint8 to uint8")
    print(f"{'':<18}{'median ms':>10}{'p99 ms':>10}{'pairs/s':>10}")
    for name, (median_ms, p99_ms) in timings.items():
        print(f"{name:<18}{median_ms:>10.2f}{p99_ms:>10.2f}{1e3 / median_ms:>10.0f}")
    network, plain = (timing.median_ms for timing in timings.values())
    print(f"mfgan takes {network / plain:.1f} times CLAHE's time")
