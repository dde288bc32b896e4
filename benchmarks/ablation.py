"""The paper's ablation, run small: python -m benchmarks.ablation TRAIN_FOLDER TEST_FOLDER.

Night is simulated on one KITTI drive, day is another, and the measures come from a third.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch

from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.evaluation.baselines import UNTOUCHED, Method
from mfgan_ros.evaluation.survey import Survey, survey
from mfgan_ros.image import Image
from mfgan_ros.model.networks.checkpoint import build_generator
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.footage import FrameCache
from mfgan_ros.training.loop import train
from mfgan_ros.training.recipe import Recipe, read_recipe

VARIANTS = {"cy": "paper_cy", "cy, tmp": "paper_cy_tmp", "cy, st": "paper_cy_st", "MFGAN": "paper"}
SIZE = (400, 128)
SMALLER = {
    "size": SIZE,
    "layers": {"width": 8, "residuals": 3},
    "critic_width": 8,
    "night_stills": [],
}
DARKNESS = 50


def shrunk(left: Image, right: Image) -> tuple[Image, Image]:
    left, right = (cv2.resize(eye, SIZE, interpolation=cv2.INTER_AREA) for eye in (left, right))
    return left, right


def recipe_of(name: str, seed: int, steps: int) -> Recipe:
    small, weights = read_recipe("paper_small"), read_recipe(name).stages[0].weights
    changes = {"weights": weights, "steps": steps, "learning_rate": 1e-3}
    stage = small.stages[0].model_copy(update=changes)
    return small.model_copy(update=SMALLER | {"stages": [stage], "seed": seed})


def trained(recipe: Recipe, root: Path, folder: Path) -> Method:
    torch.manual_seed(recipe.seed)
    generator = build_generator(recipe.generator, recipe.layers)
    with tempfile.TemporaryDirectory() as scratch:
        data = TrainingData(recipe, root, Path(scratch), [recipe.seed])
        for frames in *data.night.caches, *data.day.caches:
            keep_flows(frames)
        train(generator, recipe, data, folder)
    checkpoint = folder / "stage1" / "best.safetensors"
    return Method(folder.name, partial(StereoEnhancer, checkpoint, "torch"), uses_past=True)


def keep_flows(frames: FrameCache) -> None:
    """These few small frames come round many times, and their flow is a third of a step."""
    whole = cache(partial(frames.flows, window=np.s_[:, :]))
    frames.flows = lambda end, window: whole(end)[:, :, window[0], window[1]]


def row(label: str, surveys: list[Survey]) -> str:
    """The mean, and the range over the seeds."""
    figures = [(s.e_tmp_px, s.e_st_px, s.over_time.count, s.across_eyes.count) for s in surveys]
    cells = [
        f"{each.mean():.{decimals}f}"
        + (f" ({each.min():.{decimals}f} to {each.max():.{decimals}f})" if len(each) > 1 else "")
        for each, decimals in zip(np.transpose(figures), (2, 2, 0, 0), strict=True)
    ]
    return f"| {label} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("out/ablation"), help="it resumes")
    arguments = parser.parse_args()
    methods: dict[str, list[Method]] = {UNTOUCHED.name: [UNTOUCHED]}
    for seed in range(arguments.seeds):
        for label, name in VARIANTS.items():
            recipe = recipe_of(name, seed, arguments.steps)
            folder = arguments.output / f"{name}-{seed}"
            methods.setdefault(label, []).append(trained(recipe, arguments.train, folder))
    day = open_recording(arguments.test / "kitti" / "sequences" / "06")
    night = darkened(replace(day.mapped(shrunk), calibration=None), DARKNESS)
    print("| Variant | E_tmp, px | E_st, px | True matches over time | Across the eyes |")
    print("|---|---|---|---|---|")
    for label, seeds in methods.items():
        print(row(label, list(survey(night, seeds)[0].values())))


if __name__ == "__main__":
    main()
