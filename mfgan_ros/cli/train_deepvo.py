"""mfgan train deepvo RECORDING..."""

import argparse
from pathlib import Path

import torch

from mfgan_ros.cli.inputs import open_input
from mfgan_ros.cli.options import image_size
from mfgan_ros.cli.train import add_run_options, training_folder
from mfgan_ros.errors import MfganError
from mfgan_ros.odometry.deepvo.frames import Shrink
from mfgan_ros.odometry.deepvo.network import Layout, Network
from mfgan_ros.odometry.deepvo.weights import load_network, save_network
from mfgan_ros.training.deepvo import read_runs, train_deepvo
from mfgan_ros.training.processes import rank, training_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", nargs="+", type=Path, help="calibrated, with ground truth")
    parser.add_argument("--width", type=float, help="of the layers: 1 (default), 0.125 for a CPU")
    parser.add_argument("--size", type=image_size, metavar="WxH", help="default: 608x184")
    parser.add_argument("--with-saliency", action="store_true", help="also feed it saliency")
    parser.add_argument("--model", type=Path, help="earlier weights to go on from")
    add_run_options(parser, "deepvo", steps=50_000)


def run(arguments: argparse.Namespace) -> None:
    recordings = [open_input(path, arguments) for path in arguments.recordings]
    network = _first_network(arguments)
    folder = training_folder(arguments, arguments.model)
    shrink = Shrink(network.layout)
    runs = [run for recording in recordings for run in read_runs(recording, shrink)]
    with training_device() as device:
        train_deepvo(network.to(device).train(), runs, arguments.steps, folder / "deepvo.pt")
    if rank() == 0:
        save_network(network, arguments.output)
        print(f"Wrote {arguments.output}; give it to --system deepvo as --weights")


def _first_network(arguments: argparse.Namespace) -> Network:
    width, size = arguments.width, arguments.size
    if arguments.model:
        if width is not None or size or arguments.with_saliency:
            raise MfganError("--model brings its own --width, --size and --with-saliency")
        return load_network(arguments.model)
    torch.manual_seed(0)
    columns, rows = size or (Layout.columns, Layout.rows)
    width = Layout.width if width is None else width
    return Network(Layout(width, columns, rows, arguments.with_saliency))
