"""Searches a model's few settings for the most true matches, which have no gradient to follow."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import log

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from mfgan_ros.evaluation.held_out import Measures, Trial, summed_up
from mfgan_ros.image import Image
from mfgan_ros.image.blocks import unpack
from mfgan_ros.model.networks.look import TONE_VALUES, Restored, Trim, measure
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.training.adaptation.segments import restored

# The first step of each value, in the order that they are tried.
STEPS = {
    "black": 0.3,
    "faintness": 0.6,
    "gain": 0.4,
    "contrast": 0.6,
    "softening": 0.5,
    "sharpness": 0.4,
}
ROUNDS = 1.0, 0.5  # shares of those steps
MOVES = -1, 1, -2, 2  # all are tried: two steps may gain where one is lost in the noise
LEAST_GAIN = 0.02  # a smaller one is the measure's own noise
LEAST_BANDING_GAIN = 0.1  # the layer costs time, and takes a little from long straight edges
CELLS_WEIGHT, LOSS_WEIGHT = 0.25, 3.0
EPIPOLAR_SLACK = 0.02

View = tuple[Tensor, Restored, tuple[int, ...]]  # the blocks, the scene, and the image's size
Places = list[tuple[View, View]]  # of one trial


def without_banding(generator: Recurrent, trials: Sequence[Trial]) -> Recurrent:
    """With a layer against banded rows, or columns, or both, where that clearly gains."""
    best = _measured(generator, trials, _restored(generator, trials))
    for direction in tqdm(("banded_rows", "banded_columns"), "banding"):
        candidate = generator.rebuilt(**{direction: 1})
        found = _measured(candidate, trials, _restored(candidate, trials))
        if merit_of(found, best) > LEAST_BANDING_GAIN:
            generator, best = candidate, found
    return generator


def trim_look(generator: Recurrent, trials: Sequence[Trial], rival: Measures) -> None:
    """Coordinate search. The scenes are restored once, since the look has no effect on them."""
    views, trim = _restored(generator, trials), generator.look.trim[0]
    darkest = min(_level(view) for places in views for view, _ in places)
    trim[Trim._fields.index("level")] = 0

    @cache
    def merit(values: tuple[float, ...]) -> float:
        trim[:] = torch.tensor(values)
        return merit_of(_measured(generator, trials, views), rival)

    best = tuple(trim.tolist())
    for share, name in tqdm(list(product(ROUNDS, STEPS)), "trimming"):
        step = share * STEPS[name] * (np.array(Trim._fields) == name)
        moved = max((tuple((best + n * step).round(3).tolist()) for n in MOVES), key=merit)
        if merit(moved) > merit(best) + LEAST_GAIN:
            best = moved
    trim[:] = torch.tensor(best)
    trim[Trim._fields.index("level")] = darkest


def merit_of(found: Measures, rival: Measures) -> float:
    """About the share of matches gained. The count alone rewards blur, and crowded corners."""
    gains = {name: log((found[name] + 1) / (rival[name] + 1)) for name in found.keys() & rival}
    cells, stereo = gains["matched_cells"], gains.get("stereo_matches", 0)
    losses = min(0, cells) + min(0, stereo) - max(0, gains.get("epipolar_px", 0) - EPIPOLAR_SLACK)
    return gains["true_matches"] + CELLS_WEIGHT * cells + LOSS_WEIGHT * losses


def _restored(generator: Recurrent, trials: Sequence[Trial]) -> list[Places]:
    return [trial.views(partial(_views, generator)) for trial in trials]


def _measured(generator: Recurrent, trials: Sequence[Trial], views: list[Places]) -> Measures:
    images = ([(_shown(generator, a), _shown(generator, b)) for a, b in each] for each in views)
    return summed_up(map(Trial.matches, trials, images))


def _level(view: View) -> float:
    untrimmed = Trim(*torch.zeros(len(Trim._fields), 1, 1))
    return float(measure(view[1], untrimmed, torch.zeros(1, 1)).log_level.exp())


def _views(generator: Recurrent, clip: Image, period_s: float) -> Iterator[View]:
    for blocks, step in restored(generator, clip, period_s):
        yield blocks.round().byte(), step.scene, clip.shape[2:]


@torch.no_grad()
def _shown(generator: Recurrent, view: View) -> list[Image]:
    blocks, scene, size = view
    levels, _ = generator.look(blocks, scene, torch.zeros(1, TONE_VALUES), torch.zeros(1, 1))
    return [unpack(eye, *size) for eye in levels.clamp(0, 255).round().byte().contiguous().numpy()]
