"""`mfgan demo`: dark pairs through a real ROS 2 graph, ending in a before/after picture."""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mfgan_ros.camera import encodings
from mfgan_ros.cli.inputs import add_input_options, input_source, open_input
from mfgan_ros.cli.options import add_settings, read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.enhancer import EnhancerSettings
from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image
from mfgan_ros.model.files import find_model
from mfgan_ros.recordings import InputOptions
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.image_files import write_png
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.ros.transport import stay_on_this_host

_DRIVE_PAIRS, _DRIVE_DARKNESS = 50, 200
_PICTURE = Path("out/demo.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", nargs="?", help="default: a rendered drive at simulated night")
    parser.add_argument("--picture", type=Path, default=_PICTURE, help="default: %(default)s")
    add_force(parser)
    add_settings(parser, EnhancerSettings)
    add_input_options(parser)


def run(arguments: argparse.Namespace) -> None:
    stay_on_this_host()
    from mfgan_ros.ros.demo import run_demo

    if arguments.picture.suffix.lower() != ".png":
        raise MfganError(f"--picture must name a .png file, not {arguments.picture}")
    find_model(arguments.model)  # before the drive is rendered
    source = input_source(arguments.recording, arguments) if arguments.recording else None
    arguments.force |= arguments.picture == _PICTURE  # the demo's own, from an earlier run
    with (
        output_file(arguments.picture, arguments, source) as draft,
        tempfile.TemporaryDirectory() as scratch,
    ):
        path = Path(arguments.recording or _render_drive(Path(scratch, "drive"))).absolute()
        length = len(open_input(path, arguments))
        recorder = run_demo([str(path), *_play_options(arguments)], _parameters(arguments), length)
        if recorder.sample is None:
            raise MfganError("no pair came out of the node; its messages above say why")
        write_png(draft, _before_and_after(recorder.sample))
    count = len(recorder.sent_at)
    print(f"pairs:    {count} of {recorder.played} enhanced")
    if count > 1:  # the first pairs come bunched, while DDS connects
        print(f"rate:     {1 / np.diff(recorder.sent_at[count // 4 :]).mean():.1f} Hz")
    print(f"latency:  {np.median(recorder.latencies_s) * 1e3:.1f} ms (median)")
    print(f"picture:  {arguments.picture.absolute()}")


def _render_drive(folder: Path) -> Path:
    print("rendering a short night drive", flush=True)
    write_kitti(darkened(RenderedDrive(length=_DRIVE_PAIRS).recording(), _DRIVE_DARKNESS), folder)
    return folder


def _play_options(arguments: argparse.Namespace) -> list[str]:
    options = asdict(read_settings(arguments, InputOptions))
    options["folder-rate"] = options.pop("rate")
    flags = ["--stills"] if options.pop("stills") else []
    return flags + [f"--{name}={value}" for name, value in options.items()]


def _parameters(arguments: argparse.Namespace) -> list[str]:
    settings = asdict(read_settings(arguments, EnhancerSettings))
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in settings.items()}
    return [word for name, value in quoted.items() for word in ("-p", f"{name}:={value}")]


def _before_and_after(sample: tuple[tuple[Any, Any], ...]) -> Image:
    """The input pair above the output pair."""
    rows = []
    for label, pair in zip(("camera", "enhanced"), sample, strict=True):
        row = np.hstack([encodings.decode(message) for message in pair])
        row = cv2.convertScaleAbs(row, alpha=255 / np.iinfo(row.dtype).max)
        cv2.putText(row, label, (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255, 255, 255), 2)
        rows.append(row)
    return np.vstack(rows)
