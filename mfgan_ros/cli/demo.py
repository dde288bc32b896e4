"""`mfgan demo`: dark pairs through a real ROS 2 graph, ending in a before/after picture."""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mfgan_ros.camera import encodings
from mfgan_ros.cli.inputs import add_input_options, input_source, open_input
from mfgan_ros.cli.options import add_settings, read_settings
from mfgan_ros.cli.outputs import add_force, output_file
from mfgan_ros.enhancer import EnhancerSettings
from mfgan_ros.errors import MfganError
from mfgan_ros.live.preview import before_and_after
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
        recording = open_input(path, arguments)
        playing = [str(path), *_play_options(arguments)]
        parameters = _parameters(arguments, recording.rig)
        recorder = run_demo(playing, parameters, recording.rig, len(recording))
        if recorder.sample is None:
            raise MfganError("no image came out of the node; its messages above say why")
        before, after = (list(map(encodings.decode, side)) for side in recorder.sample)
        write_png(draft, before_and_after(before, after))
    count = len(recorder.sent_at)
    print(f"{recording.unit + 's:':<10}{count} of {recorder.played} enhanced")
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
    return flags + [f"--{name}={value}" for name, value in options.items() if value != ""]


def _parameters(arguments: argparse.Namespace, rig: str) -> list[str]:
    settings = asdict(read_settings(arguments, EnhancerSettings)) | {"rig": rig}
    quoted = {name: json.dumps(value, ensure_ascii=False) for name, value in settings.items()}
    return [word for name, value in quoted.items() for word in ("-p", f"{name}:={value}")]
