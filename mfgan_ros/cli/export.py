"""mfgan export: a checkpoint to ONNX, or ONNX to a cached TensorRT engine."""

import argparse
from pathlib import Path

from mfgan_ros.cli.options import image_size
from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.model.files import BY_NAME, CHECKPOINT_SUFFIX, PRECISIONS, find_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", default="", help="default: the shipped model")
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--output", type=Path, help="one ONNX file; default: every precision, beside the model"
    )
    what.add_argument(
        "--engine", type=image_size, metavar="WxH", help="build, check and cache a TensorRT engine"
    )
    parser.add_argument("--precision", choices=PRECISIONS, default="float32", help="of --output")


def run(arguments: argparse.Namespace) -> None:
    model = find_model(arguments.model)
    if arguments.engine:
        StereoEnhancer(model, "tensorrt").prepare(*arguments.engine)
        print("The engine is ready, and agrees with the CPU on a test pattern.")
        return
    if model.suffix != CHECKPOINT_SUFFIX:
        raise MfganError(f"{model} is already an export; give its {CHECKPOINT_SUFFIX} checkpoint")
    # Late, because a vehicle builds its engine without torch.
    from mfgan_ros.model.networks.export import export, export_all

    if arguments.model not in BY_NAME and not arguments.output:
        print(*export_all(model), sep="\n")
        return
    output = arguments.output or Path(f"{model.stem}.onnx")  # never into the installed package
    if output.suffix != ".onnx" or output.exists():
        raise MfganError(f"{output} must be a new file whose name ends in .onnx")
    print(export(model, arguments.precision, output))
