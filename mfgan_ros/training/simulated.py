"""Supervised clips: a moving window on a day image, filmed at night, with what it should become."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from mfgan_ros import night
from mfgan_ros.networks import tone as tones
from mfgan_ros.networks.generator import to_blocks
from mfgan_ros.night import Floats
from mfgan_ros.training.conditions import Rng, draw_camera, log_uniform, relight, sometimes
from mfgan_ros.training.losses import Flows
from mfgan_ros.training.recipe import ByGrain, Stage
from mfgan_ros.training.stills import Album

MAX_MOTION_PX = 20  # a frame, and between the eyes
DETAIL_RADIUS_PX = 8.0
# Simulating a clip costs more than learning from it, so each is shown several times, mirrored.
REUSES, POOL_STEPS = 10, 300


class Clips(NamedTuple):
    noisy: Tensor  # (time, batch, 2, height, width) in 0..1
    target: Tensor  # the same, for the frames that have a past (or the only one)
    tone: Tensor  # (batch, 2)
    shifts: Tensor  # (batch, 2, 2): the x and y of the temporal flow, then of the stereo flow

    def flows(self) -> Flows:
        offsets = torch.cat([self.shifts, torch.ones_like(self.shifts[..., :1])], -1)
        fields = offsets[..., None, None].expand(-1, -1, -1, *self.noisy.shape[-2:])
        return Flows(fields[:, :1].expand(-1, 2, -1, -1, -1), fields[:, 1])


class SimulatedNights:
    """Batches that depend only on the seed and the step, so a resumed run sees the same ones."""

    def __init__(self, albums: Sequence[Album], stage: Stage, seed: Sequence[int]) -> None:
        self._albums, self._stage, self._seed = albums, stage, seed
        self._pool = POOL_STEPS * stage.simulated_batch // REUSES
        self._clip = lru_cache(2 * self._pool)(self._make_clip)

    def batch(self, step: int) -> Clips:
        rng = np.random.default_rng([*self._seed, 0, step])
        size = self._stage.simulated_batch
        indices = step * size // REUSES + rng.integers(self._pool, size=size)
        return _joined([_mirrored(self._clip(int(index)), rng) for index in indices])

    def _make_clip(self, index: int) -> Clips:
        rng = np.random.default_rng([*self._seed, 1, index])
        weights = np.array([album.weight for album in self._albums])
        album = self._albums[rng.choice(len(weights), p=weights / weights.sum())]
        film = _film_real_pair if album.dark else _film_simulated_night
        noisy, clean, shifts = film(album, self._stage, rng)
        frames = torch.from_numpy(noisy) / 255
        tone = _tone_of_whole_image(frames[-1:], float(clean.min()), rng)
        target = enhanced_ideally(clean[-max(1, len(clean) - 1) :], tone, self._stage)
        return Clips(frames[:, None], target[:, None], tone, torch.tensor(shifts).float()[None])


def enhanced_ideally(clean: Floats, tone: Tensor, stage: Stage) -> Tensor:
    """Noise-free grey levels along the tone curve: softened in coarse grain, crisper in fine.

    ORB needs local contrast, but DSO refuses to start on residuals above 9 grey levels, which
    grain and strong edges exceed together. Detail is taken from the logarithm, so that shadows gain
    as much as lit parts. The wider lighting stays: flattening changes a point as it moves.
    """
    slope = tones.slope(tone)
    log_level, black, log_grain = tone[0].tolist()
    lift = 1 - 1 / float(slope)
    clean = _blurred(clean, 0.01 + lift * _at(stage.softening_px, log_grain))
    toned = tones.apply(torch.from_numpy(clean), slope, tone[:, 1:2])
    logs = np.log((clean - black).clip(0) + 0.25 * np.exp(log_level) + 2 * np.exp(log_grain))
    detail = torch.from_numpy(logs - _blurred(logs, DETAIL_RADIUS_PX)).float()
    limited = 0.5 * (detail / 0.5).tanh()  # or lamps would get dark halos
    return (toned + lift * _at(stage.contrast, log_grain) * limited).clamp(0, 1)


def _at(curve: ByGrain, log_grain: float) -> float:
    grains, values = zip(*sorted(curve.items()), strict=True)
    return float(np.interp(log_grain, np.log(grains), values))


def _blurred(images: Floats, sigma_px: float) -> Floats:
    planes = images.reshape(-1, *images.shape[-2:]).astype(np.float32)
    blurred = [cv2.GaussianBlur(plane, (0, 0), sigma_px) for plane in planes]
    return np.reshape(blurred, images.shape)


def _film_simulated_night(album: Album, stage: Stage, rng: Rng) -> tuple[Floats, Floats, Floats]:
    sensor, darkness = draw_camera(rng)
    size, frames = stage.simulated_crop_px, stage.simulated_frames
    # Rectification stretches a Bayer camera's noise.
    stretch = 1 + (sometimes(rng, 0.6, 0, 0.5) if sensor.mosaic else 0)
    window = round(size / stretch)
    reach = rng.choice([2, 6, MAX_MOTION_PX], p=[0.2, 0.3, 0.5])
    motion = rng.integers(-reach, reach + 1, 2)
    disparity = np.array([rng.integers(MAX_MOTION_PX + 1), 0])
    corners = np.array([[t * motion, t * motion + disparity] for t in range(frames)])
    corners -= corners.min((0, 1))
    width, height = corners.max((0, 1)) + window
    scene = relight(night.to_linear(album.patch(width, height, rng)), darkness, rng)
    patterns = [night.fixed_pattern(sensor, (window, window), rng) for _ in range(2)]
    exposures = 2 ** rng.normal(0, sometimes(rng, 0.1, 0, 0.4), (frames, 2)).astype(np.float32)
    noisy = np.empty((frames, 2, size, size), np.uint8)
    clean = np.empty(noisy.shape, np.float32)
    for time, eye in np.ndindex(frames, 2):
        x, y = corners[time, eye]
        light = scene[y : y + window, x : x + window] * exposures[time, eye]
        noisy[time, eye] = cv2.resize(night.expose(light, sensor, patterns[eye], rng), (size, size))
        clean[time, eye] = cv2.resize(night.expose_ideally(light, sensor), (size, size))
    return noisy, clean, np.array([motion, -disparity]) * size / window


def _film_real_pair(album: Album, stage: Stage, rng: Rng) -> tuple[Floats, Floats, Floats]:
    """A standstill: there is only one dark image of each scene."""
    dark, clean = album.dark_patch(stage.simulated_crop_px, rng)
    repeats = (stage.simulated_frames, 2, 1, 1)
    return np.tile(dark, repeats), np.tile(clean, repeats), np.zeros((2, 2))


def _tone_of_whole_image(pairs: Tensor, darkest: float, rng: Rng) -> Tensor:
    """A crop can be much darker or brighter than the image whose tone it gets."""
    log_level, black, log_grain = tones.measure(to_blocks(pairs))[0].tolist()
    lower = min(black, darkest) * rng.uniform(0, 1) if rng.random() < 0.4 else 0.0
    level = (np.exp(log_level) + black - lower) * log_uniform(rng, 0.45, 2.2)
    log_grain = max(0, log_grain + rng.normal(0, 0.15))
    return torch.tensor([[np.log(np.clip(level, 1.5, 200)), lower, log_grain]], dtype=torch.float32)


def _mirrored(clips: Clips, rng: Rng) -> Clips:
    noisy, target, tone, shifts = clips
    for axis, sign in (-1, [-1, 1]), (-2, [1, -1]):
        if rng.random() < 0.5:
            noisy, target, shifts = noisy.flip(axis), target.flip(axis), shifts * torch.tensor(sign)
    return Clips(noisy, target, tone, shifts)


def _joined(clips: Sequence[Clips]) -> Clips:
    noisy, target, tone, shifts = zip(*clips, strict=True)
    return Clips(torch.cat(noisy, 1), torch.cat(target, 1), torch.cat(tone), torch.cat(shifts))
