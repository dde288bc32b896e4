"""What `mfgan train --night` gains: python -m benchmarks.adaptation TRAIN_FOLDER TEST_FOLDER."""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.results.bench import Bench
from benchmarks.results.ladders import Ladder
from benchmarks.results.real_video import CLIPS, true_matches
from mfgan_ros import cli
from mfgan_ros.evaluation.survey import survey
from mfgan_ros.evaluation.true_matches import TrueMatches
from mfgan_ros.odometry import ExternalCommand, OrbSlam3

SIMULATED = {"striped": ("striped", 280), "suited": ("reference", 100)}  # sensor and darkness


def adapted(night: Path, output: Path) -> str | None:
    """The new model, or None if the command wrote none."""
    started = time.monotonic()
    status = cli.main(["train", "--night", str(night), "--output", str(output)])
    print(f"Adapting to {night.name} took {(time.monotonic() - started) / 60:.1f} minutes")
    return None if status else str(output)


def simulated_night(name: str, train: Path, folder: Path) -> Path:
    sensor, darkness = SIMULATED[name]
    if not (night := folder / name).exists():
        options = f"--sensor={sensor}", f"--darkness={darkness}"
        cli.main(["darken", str(train / "kitti_raw"), str(night), *options])
    return night


def on_the_drone(bench: Bench) -> TrueMatches:
    return TrueMatches(*true_matches(bench.model, bench.data, CLIPS["drone"]))


def on_another_drive(sensor: str, darkness: int, bench: Bench) -> dict[str, object]:
    """True matches in the same darkness, and each system's limit with four noise seeds."""
    day = bench.scenes.kitti("06")
    (found,) = survey(bench.scenes.night(day, darkness, sensor).open(), [bench.model])[0].values()
    nights = [(day, seed) for seed in range(4)]
    return {"over time": found.over_time, "across the eyes": found.across_eyes} | {
        system: Ladder(bench, system, nights, sensor).limit(bench.model_for(system))
        for system in bench.systems
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--dso", metavar="COMMAND", help="runs stereo DSO; see docs/slam.md")
    parser.add_argument("--cameras", nargs="+", choices=["drone", *SIMULATED])
    parser.add_argument("--output", type=Path, default=Path("out/adaptation"), help="it resumes")
    arguments = parser.parse_args()
    systems = {"orbslam3": OrbSlam3()}
    if arguments.dso:
        systems["dso"] = ExternalCommand(arguments.dso)
    shipped = Bench(arguments.test, arguments.output / "runs", systems, "")
    for name in arguments.cameras or ["drone", *SIMULATED]:
        night, measure = arguments.train / "night_video" / name, on_the_drone
        if name in SIMULATED:
            night = simulated_night(name, arguments.train, arguments.output)
            measure = partial(on_another_drive, *SIMULATED[name])
        if model := adapted(night, arguments.output / f"{name}.safetensors"):
            print(f"{name}, shipped: {measure(shipped)}")
            print(f"{name}, adapted: {measure(replace(shipped, model_file=model))}", flush=True)


if __name__ == "__main__":
    main()
