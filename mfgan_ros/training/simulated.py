"""Supervised clips: a moving scene filmed at night, with what it should become."""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

from mfgan_ros.errors import MfganError
from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.model.networks.motion import CELL_PX
from mfgan_ros.model.networks.two_frame import TwoFrame
from mfgan_ros.simulate.night import Floats
from mfgan_ros.training.conditions import Rng, draw_video_camera, sometimes
from mfgan_ros.training.filming import film, noise_free
from mfgan_ros.training.losses import Flows
from mfgan_ros.training.recipe import Stage
from mfgan_ros.training.scenes import draw_scene
from mfgan_ros.training.stills import ImageSet
from mfgan_ros.training.two_frame_target import enhanced_ideally

DISPARITY_PX = CELL_PX
# Simulating a clip costs more than learning from it, so each is shown several times, mirrored.
REUSES, POOL_STEPS = 10, 300


class Clips(NamedTuple):
    """Each is (time, batch, ...)."""

    noisy: Tensor  # (2, height, width) grey levels
    target: Tensor  # the same
    flow: Tensor  # (2, 3, rows, columns): x and y to the frame before, and 1 where that is known
    disparity: Tensor  # (1,) px
    dt: Tensor  # (1,) seconds

    def flows(self, shrink: int = 1) -> Flows:
        """Of the last pair, for each pixel of images that are so many times smaller."""
        size = [side // shrink for side in self.noisy.shape[-2:]]
        fields = functional.interpolate(self.flow[-1].flatten(1, 2), size, mode="bilinear")
        offsets, known = fields.unflatten(1, (2, 3)).split([2, 1], 2)
        across = (-self.disparity[-1] / shrink)[..., None, None].expand(-1, -1, *size)
        stereo = torch.cat([across, torch.zeros_like(across), torch.ones_like(across)], 1)
        return Flows(torch.cat([offsets / shrink, known], 2), stereo)


class SimulatedClips(Dataset[Clips]):
    """Each depends only on the seed and its index."""

    def __init__(
        self,
        image_sets: Sequence[ImageSet],
        stage: Stage,
        seed: Sequence[int],
        generator: Generator,
    ) -> None:
        self._image_sets, self.stage, self.seed = image_sets, stage, seed
        self._toned = isinstance(generator, TwoFrame)  # which learns its look from the target
        self._frames = stage.simulated_frames if self._toned else stage.recurrent_frames
        size, weights = stage.simulated_crop_px, stage.weights
        self._size = size - size % generator.contract().size_multiple_px
        least, key = (3, "simulated_frames") if self._toned else (2, "recurrent_frames")
        if weights.temporal and not weights.unpaired and self._frames < least:
            raise MfganError(f"a temporal weight needs {key} of {least} or more")

    def __getitem__(self, index: int) -> Clips:
        rng = np.random.default_rng([*self.seed, 1, index])
        weights = np.array([image_set.weight for image_set in self._image_sets])
        image_set = self._image_sets[rng.choice(len(weights), p=weights / weights.sum())]
        shoot = _film_real_pair if image_set.dark else _film_simulated_night
        noisy, target, *rest = shoot(image_set, self._frames, self._size, rng)
        if self._toned:
            target = 255 * enhanced_ideally(noisy, target, self.stage)
        arrays = noisy, target.astype(np.float16), *(each.astype(np.float32) for each in rest)
        return Clips(*(torch.from_numpy(array)[:, None] for array in arrays))


class SimulatedNights:
    """Batches that depend only on the seed and the step, so a resumed run sees the same ones."""

    def __init__(self, clips: SimulatedClips, device: torch.device) -> None:
        self._clips, self._device = clips, device
        self._size = clips.stage.simulated_batch
        self._pool: dict[int, Clips] = {}
        self._coming: Iterator[Clips] = iter(())

    def batch(self, step: int) -> Clips:
        end = self._size + step * self._size // REUSES
        wanted = range(max(0, end - POOL_STEPS * self._size // REUSES), end)
        if wanted[0] not in self._pool:
            self._pool, self._coming = {}, self._simulate_from(wanted[0])
        for index in range(max(self._pool, default=wanted[0] - 1) + 1, end):
            self._pool[index] = Clips(*(each.to(self._device) for each in next(self._coming)))
        self._pool = {index: clip for index, clip in self._pool.items() if index >= wanted[0]}
        rng = np.random.default_rng([*self._clips.seed, 0, step])
        chosen = [self._pool[index] for index in rng.choice(wanted, self._size, replace=False)]
        return _mirrored(joined(chosen), rng)

    def _simulate_from(self, first: int) -> Iterator[Clips]:
        """A GPU leaves the cores free, and needs them all to keep it fed."""
        workers = len(os.sched_getaffinity(0)) - 1 if self._device.type == "cuda" else 0
        if workers:
            cv2.setNumThreads(1)  # its pool of threads would not survive the fork
        return iter(DataLoader(self._clips, None, sampler=count(first), num_workers=workers))


def joined(clips: Sequence[Clips]) -> Clips:
    return Clips(*(torch.cat(parts, 1) for parts in zip(*clips, strict=True)))


def _film_simulated_night(
    image_set: ImageSet, frames: int, size: int, rng: Rng
) -> tuple[Floats, ...]:
    sensor, darkness, video = draw_video_camera(rng)
    scene = draw_scene(image_set, frames, (size + DISPARITY_PX, size), rng)
    exposures = 2 ** rng.normal(0, sometimes(rng, 0.2, 0, 0.3), (frames, 1, 1))
    light = scene.light * (exposures / darkness).astype(np.float32)
    clean = noise_free(light, sensor)
    eyes = []
    for left in 0, DISPARITY_PX:
        view, flow = np.s_[..., left : left + size], scene.flow[..., left // CELL_PX :]
        flow = flow[..., : size // CELL_PX]
        eyes.append((film(light[view], flow, sensor, video, rng), clean[view], flow))
    noisy, clean, flow = (np.stack(parts, 1) for parts in zip(*eyes, strict=True))
    period_s = sometimes(rng, 0.8, 1 / 30, 1 / 10)  # 0: a recording without times
    disparity = np.full((frames, 1), DISPARITY_PX)
    return noisy, clean, flow, disparity, period_s * scene.periods[:, None]


def _film_real_pair(image_set: ImageSet, frames: int, size: int, rng: Rng) -> tuple[Floats, ...]:
    """A frozen picture: there is only one dark image of each scene."""
    dark, clean = (np.tile(each, (frames, 2, 1, 1)) for each in image_set.dark_patch(size, rng))
    flow = np.zeros((frames, 2, 3, size // CELL_PX, size // CELL_PX))
    flow[:, :, 2] = 1
    return dark, clean, flow, np.zeros((frames, 1)), np.zeros((frames, 1))


def _mirrored(clips: Clips, rng: Rng) -> Clips:
    noisy, target, flow, disparity, dt = clips
    for component, axis in enumerate((-1, -2)):
        if rng.random() < 0.5:
            noisy, target, flow = noisy.flip(axis), target.flip(axis), flow.flip(axis)
            flow[..., component, :, :] *= -1
            disparity = -disparity if component == 0 else disparity
    return Clips(noisy, target, flow, disparity, dt)
