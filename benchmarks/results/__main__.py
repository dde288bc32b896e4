"""Measure the rows of docs/results.md, and say which targets are met."""

import argparse
import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2

from benchmarks.results import ladders
from benchmarks.results.bench import BaselinesDone, Bench
from benchmarks.results.daylight import daylight
from benchmarks.results.fingerprints import PROJECT
from benchmarks.results.motion import motion
from benchmarks.results.real_night import real_night
from benchmarks.results.real_video import PUBLISHABLE_CLIP, real_video
from benchmarks.results.section import Section, write_section
from benchmarks.results.tsukuba import tsukuba
from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image
from mfgan_ros.odometry import ExternalCommand, OrbSlam3, System
from mfgan_ros.storage.files import staged

PATIENCE_S = 30.0  # for each frame: a busy machine must not count as a lost track
ROWS: dict[str, Callable[[Bench], Section]] = {
    "real-video": real_video,
    "real-night": real_night,
    "orbslam3": partial(ladders.limits, system="orbslam3"),
    "dso": partial(ladders.limits, system="dso"),
    "sharp-turns": ladders.sharp_turns,
    "tsukuba": tsukuba,
    "daylight": daylight,
    "past": ladders.past,
    "motion": motion,
    "unseen-sensor": ladders.unseen_sensor,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.results", description=__doc__)
    parser.add_argument("data", type=Path, help="the test data, with the folder peers beside it")
    parser.add_argument("--dso", metavar="COMMAND", help="runs stereo DSO; see docs/slam.md")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--cache", type=Path, default=PROJECT / "out" / "results")
    whose = parser.add_mutually_exclusive_group()
    whose.add_argument("--model", default="", help="try this file; the docs stay as they are")
    whose.add_argument("--baselines-only", action="store_true", help="only fill the cache")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> None:
    if not (arguments.data / "kitti").is_dir():
        raise MfganError(f"{arguments.data} is not the test data; see docs/results.md")
    systems: dict[str, System] = {"orbslam3": OrbSlam3()}
    if arguments.dso:
        systems["dso"] = ExternalCommand(arguments.dso, frame_timeout_s=PATIENCE_S)
    model = None if arguments.baselines_only else arguments.model
    bench = Bench(arguments.data.resolve(), arguments.cache, systems, model)
    targets = []
    for name in arguments.rows:
        if name == "dso" and not arguments.dso:
            targets.append("dso: not run; it needs --dso")
            continue
        try:
            section = ROWS[name](bench)
        except BaselinesDone:
            continue
        text = f"{section.markdown()}\n\nModel `{bench.model_digest}`."
        print(f"\n## {name}\n\n{text}\n", flush=True)
        for clip, picture in section.pictures.items():
            _write_picture(
                arguments.cache / "pictures" / bench.model_digest / f"{clip}.jpg", picture
            )
            if clip == PUBLISHABLE_CLIP and not arguments.model:
                _write_picture(PROJECT / "docs" / "night.jpg", picture)
        if not arguments.model:
            write_section(PROJECT / "docs" / "results.md", name, text)
        targets += [f"{name}: {line[2:].replace('**', '')}" for line in section.targets]
    print("\n".join(targets))


def _write_picture(path: Path, picture: Image) -> None:
    with staged(path) as draft:
        draft.write_bytes(
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
        )
    print(f"wrote {path}")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mfgan_ros").setLevel(logging.INFO)
    try:
        main(parse_arguments())
    except (MfganError, OSError) as error:
        sys.exit(str(error))
