"""The output of commands: whole or absent, and never the input."""

import argparse
import glob
import logging
import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mfgan_ros.cli.inputs import add_input_options, input_source
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import Recording, StereoFrame
from mfgan_ros.recordings.layouts import Source
from mfgan_ros.recordings.suffixes import BAGS, VIDEOS
from mfgan_ros.storage.files import staged
from mfgan_ros.storage.overwriting import check_output, real_path, write_manifest

LOG_PERIOD_S = 10
INPUT_OPTIONS = ("estimate", "vocabulary", "weights", "saliency", "labels")

log = logging.getLogger(__name__)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an earlier output")


def add_input_and_output(parser: argparse.ArgumentParser, output_help: str) -> None:
    parser.add_argument(
        "input", type=Path, help="a bag, a video, a data set's sequence, or a folder"
    )
    parser.add_argument("output", type=Path, help=output_help)
    add_force(parser)
    add_input_options(parser)


@contextmanager
def output_file(
    output: Path, arguments: argparse.Namespace, source: Source | None
) -> Iterator[Path]:
    """The path to write, which becomes `output` if the block completes. Enter it before the work.

    The inputs that it spares are `source` and the files that `arguments` name; see `add_force`.
    """
    if output.is_dir():
        raise MfganError(f"{output} is a folder; name a file")
    with _output(output, arguments, source) as draft:
        yield draft


@contextmanager
def source_and_draft(arguments: argparse.Namespace) -> Iterator[tuple[Source, Path]]:
    """The input, and the path to write, which becomes the output if the block completes."""
    source, output = input_source(arguments.input, arguments), arguments.output
    with _output(output, arguments, source) as draft:
        if output.is_file() and output.suffix.lower() not in BAGS + VIDEOS:
            raise MfganError(f"{output} is no bag or video, so even --force will not replace it")
        yield source, draft


@contextmanager
def _output(output: Path, arguments: argparse.Namespace, source: Source | None) -> Iterator[Path]:
    inputs = _named_inputs(arguments) + (source.paths if source else [])
    check_output(output, inputs, arguments.force)
    real = real_path(output)
    try:
        with staged(real) as draft:
            yield draft
            if draft.is_dir():
                write_manifest(draft)
            check_output(output, inputs, arguments.force)  # hours may have passed
    except OSError as error:
        if error.filename and not str(error.filename).startswith(str(real.parent / ".partial-")):
            raise
        raise MfganError(f"cannot write {output}: {error.strerror or error}") from error


def rewrite(arguments: argparse.Namespace, change: Callable[[Recording], Recording]) -> None:
    """Write the input, changed, as a recording of the same kind."""
    with progress(arguments.output) as counted, source_and_draft(arguments) as (source, draft):
        source.rewrite(lambda recording: counted(change(recording)), draft)


@contextmanager
def progress(output: Path) -> Iterator[Callable[[Recording], Recording]]:
    """Counts a recording's frames: as a bar on a terminal, or as a line now and then in a log."""
    started = reported = time.monotonic()
    count, unit = 0, "frame"

    def frames(recording: Recording) -> Iterator[StereoFrame]:
        nonlocal count, unit, reported
        bar.total, unit = len(recording), recording.unit
        bar.unit = unit
        for count, frame in enumerate(recording.frames(), start=1):
            bar.update()
            if bar.disable and time.monotonic() > reported + LOG_PERIOD_S:
                log.info("%d of %d %ss", count, len(recording), unit)
                reported = time.monotonic()
            yield frame

    with tqdm(leave=False, disable=None) as bar, logging_redirect_tqdm():
        yield lambda recording: replace(recording, frames=partial(frames, recording))
    print(f"wrote {count} {unit}s to {output} in {time.monotonic() - started:.1f} s")


def _named_inputs(arguments: argparse.Namespace) -> list[Path]:
    given = vars(arguments)
    paths = [given[name] for name in INPUT_OPTIONS if given.get(name)]
    if given.get("truth") and given["truth"].is_file():
        paths.append(given["truth"])
    if given.get("model"):  # what runs is an export beside it
        model = Path(given["model"]).expanduser()
        paths += [model, *model.parent.glob(f"{glob.escape(model.stem)}*.onnx")]
    for command in given.get("command", ()):
        words = (word.rpartition("=")[2] for word in shlex.split(command))
        paths += map(Path, filter(os.path.isfile, words))
    return paths
