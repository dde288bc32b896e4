"""Targets for a denoiser without clean images: later frames, aligned to the one it is shown.

Their noise is another, so the best guess at them is the noise-free scene (Ehret et al., 2019).
A run over the reversed segment averages several of them, which makes each step count for more.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from mfgan_ros.image import Image
from mfgan_ros.image.flow import flow_within, warp
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.model.networks.resampling import flat
from mfgan_ros.training.adaptation.segments import Segment, restored
from mfgan_ros.training.restoration import scene_error, unroll
from mfgan_ros.training.stills import random_window

LEAST_AVERAGED = 3  # frames in a target
LIGHTING_PX = 25  # at half size; over more than this, a target takes its own frame's brightness
CLIP_FRAMES, CLIPS, CROP_PX = 6, 4, 192  # of a step


class Neighbours(NamedTuple):
    """Each is (frames, eyes, rows, columns), at half size."""

    segment: Segment
    targets: Image  # NaN where no neighbour shows the place
    moved_px: Image  # how far away the neighbour shows it


def align_neighbours(generator: Recurrent, segment: Segment) -> Neighbours:
    targets, moved_px = zip(*_last_to_first(generator, segment), strict=True)
    return Neighbours(segment, np.array(targets[::-1]), np.array(moved_px[::-1]))


def neighbour_loss(generator: Recurrent, neighbours: Sequence[Neighbours], step: int) -> Tensor:
    rng = np.random.default_rng(step)
    drawn = [neighbours[at] for at in rng.integers(len(neighbours), size=CLIPS)]
    noisy, targets = (
        torch.from_numpy(np.stack(parts, 1)).float()
        for parts in zip(*(_crop(each, rng) for each in drawn), strict=True)
    )
    # Restoration keeps the eyes apart, so any two clips make a pair.
    dt = torch.full((CLIP_FRAMES, CLIPS // 2, 1), drawn[0].segment.period_s)
    found, targets = (
        unroll(generator, noisy.unflatten(1, (-1, 2)), dt),
        targets.flatten(0, 1)[:, None],
    )
    unknown = targets.isnan()  # there, nothing is asked
    targets = torch.where(unknown, found.scene.detach(), targets).relu()
    return scene_error(found._replace(mean=torch.where(unknown, targets, found.mean)), targets)[0]


def _last_to_first(generator: Recurrent, segment: Segment) -> Iterator[tuple[Image, Image]]:
    later = deque[tuple[Image, Image]](maxlen=segment.gap)
    for seen, (_, step) in enumerate(
        restored(generator, segment.frames[::-1], segment.period_s), 1
    ):
        scenes = flat(step.scene.lighting + step.scene.detail)[:, 0].numpy()
        views = np.array(
            [
                cv2.divide(s + 2, cv2.blur(s, (41, 41)) + 2, scale=128, dtype=cv2.CV_8U)
                for s in scenes
            ]
        )
        if seen >= segment.gap + LEAST_AVERAGED:
            eyes = zip(flat(step.scene.new)[:, 0].numpy(), views, strict=True)
            aligned = [_aligned(new, view, *later[0], eye) for eye, (new, view) in enumerate(eyes)]
            targets, moved_px = np.array(aligned, np.float16).swapaxes(0, 1)
            yield targets, moved_px
        later.append((views, step.state["mean"][:, 0].numpy()))


def _aligned(new: Image, view: Image, views: Image, means: Image, eye: int) -> tuple[Image, Image]:
    """The mean of both eyes' neighbours, and the distance to this eye's own."""
    total, count, distances = np.zeros_like(new), np.zeros_like(new), []
    for other, mean in zip(views, means, strict=True):
        flow, shows = flow_within(view, other, np.s_[:, :])
        change = warp(mean, flow, cv2.INTER_CUBIC) - new
        shows &= np.isfinite(change)
        change = np.where(shows, change, np.float32(0))
        total += shows * (change - cv2.blur(change, (LIGHTING_PX, LIGHTING_PX)))
        count += shows
        distances.append(np.hypot(flow[..., 0], flow[..., 1]))
    return new + total / np.where(count > 0, count, np.nan), distances[eye]


def _crop(neighbours: Neighbours, rng: np.random.Generator) -> tuple[Image, Image]:
    """One eye's frames and targets."""
    frames, targets = neighbours.segment.frames, neighbours.targets
    half = min(CROP_PX, *frames.shape[2:]) // 32 * 16
    rows, columns = random_window([side // 2 for side in frames.shape[2:]], half, half, rng)
    first, eye = rng.integers(len(targets) - CLIP_FRAMES + 1), rng.integers(frames.shape[1])
    clip = np.s_[first : first + CLIP_FRAMES, eye]
    noisy = frames[clip][:, 2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]
    return noisy, targets[clip][:, rows, columns]
