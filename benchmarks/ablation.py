"""The paper's ablation, run small: python -m benchmarks.ablation TRAIN_FOLDER TEST_FOLDER.

Night is simulated on one KITTI drive, day is another, and the measures come from a third.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import torch

from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.evaluation.baselines import UNTOUCHED, Method
from mfgan_ros.evaluation.survey import survey
from mfgan_ros.image import Image
from mfgan_ros.model.networks.checkpoint import build_generator
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.loop import train
from mfgan_ros.training.recipe import Footage, read_recipe

VARIANTS = {"cy": "paper_cy", "cy, tmp": "paper_cy_tmp", "cy, st": "paper_cy_st", "MFGAN": "paper"}
SIZE = (400, 128)
SMALL = {
    "size": SIZE,
    "layers": {"width": 8, "residuals": 3},
    "critic_width": 8,
    "night": [Footage(path="kitti_raw", simulate_night=True)],
    "day": [Footage(path="kitti/sequences/01")],
}
DARKNESS = 50


def shrunk(left: Image, right: Image) -> tuple[Image, Image]:
    left, right = (cv2.resize(eye, SIZE, interpolation=cv2.INTER_AREA) for eye in (left, right))
    return left, right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--output", type=Path, default=Path("out/ablation"), help="it resumes")
    arguments = parser.parse_args()
    makers = {"untouched": UNTOUCHED.make_enhancer}
    for label, name in VARIANTS.items():
        recipe = read_recipe(name)
        length = {"steps": arguments.steps, "epochs": None, "crop_px": 64, "learning_rate": 1e-3}
        stages = [recipe.stages[0].model_copy(update=length)]
        recipe = recipe.model_copy(update=SMALL | {"stages": stages})
        torch.manual_seed(recipe.seed)
        generator = build_generator(recipe.generator, recipe.layers)
        with tempfile.TemporaryDirectory() as scratch:
            data = TrainingData(recipe, arguments.train, Path(scratch), [recipe.seed])
            train(generator, recipe, data, arguments.output / name)
        checkpoint = arguments.output / name / "stage1" / "best.safetensors"
        makers[label] = partial(StereoEnhancer, checkpoint, "torch")
    day = open_recording(arguments.test / "kitti" / "sequences" / "06")
    night = darkened(replace(day.mapped(shrunk), calibration=None), DARKNESS)
    methods = [Method(label, make, uses_past=True) for label, make in makers.items()]
    print("| Variant | E_tmp | E_st | True matches |\n|---|---|---|---|")
    for label, found in survey(night, methods)[0].items():
        assert found.over_time is not None
        errors = f"{found.e_tmp_px:.2f} | {found.e_st_px:.2f}"
        print(f"| {label} | {errors} | {found.over_time.count:.0f} |")


if __name__ == "__main__":
    main()
