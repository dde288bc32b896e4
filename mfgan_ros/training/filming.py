"""A scene as a video camera records it, and as it would look if its noise were averaged away."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
from scipy.special import ndtri

from mfgan_ros.image.flow import warp
from mfgan_ros.simulate import night
from mfgan_ros.simulate.night import Floats, Sensor
from mfgan_ros.training.conditions import Rng, Video

QUANTILES = ndtri((np.arange(48) + 0.5) / 48)[:, None]


def film(light: Floats, flow: Floats, sensor: Sensor, video: Video, rng: Rng) -> Floats:
    """(time, height, width) 8-bit frames of one eye."""
    pattern = night.fixed_pattern(sensor, light.shape[1:], rng)
    frames = np.stack([night.expose(each, sensor, pattern, rng) for each in light])
    if video.denoising:
        for before, frame in pairwise(frames):
            frame[:] = _denoised(frame, before, video.denoising)
    if video.codec_quality:
        frames[0] = night.through_jpeg(frames[0], (video.codec_quality + 100) // 2)
        for before, frame, motion in zip(frames, frames[1:], flow[1:], strict=False):
            frame[:] = _predicted(frame, before, motion, video.codec_quality)
    return frames


def noise_free(light: Floats, sensor: Sensor) -> Floats:
    """The mean of endless frames, in grey levels.

    Noise that is clipped at black lifts that mean. A network cannot know by how much, and one that
    is asked to guess gives the same point another brightness in each frame.
    """
    roots = np.linspace(0, 1.2, 1024)  # of the share of full scale
    electrons = roots**2 * night.WHITE_E / sensor.gain
    spread = np.sqrt(electrons * sensor.shot_noise + sensor.read_noise_e**2)
    if sensor.mosaic:
        spread /= np.mean([*sensor.mosaic, 1, 1])
    plain = replace(sensor, mosaic=None, smear_px=0.0, sharpening=0.0)
    levels = night.expose_ideally((electrons + QUANTILES * spread) / night.WHITE_E, plain).mean(0)
    places = (np.sqrt(light * sensor.gain) / np.float32(roots[1])).clip(0, len(roots) - 1.001)
    below, levels = places.astype(np.intp), levels.astype(np.float32)
    clean = levels.take(below) + (places % 1) * np.diff(levels).take(below)
    if sensor.smear_px:
        return np.stack([cv2.GaussianBlur(each, (0, 0), sensor.smear_px) for each in clean])
    return clean


def _denoised(frame: Floats, before: Floats, strength: float) -> Floats:
    """A camera's own temporal filter, which keeps the last frame wherever little has changed."""
    change = before.astype(np.float32) - frame
    motion = abs(cv2.blur(change, (7, 7)))
    still = 1 / (1 + np.square(motion / (3 * np.median(motion[::8, ::8]) + 0.1)))
    return np.rint(frame + strength * still * change)


def _predicted(frame: Floats, before: Floats, flow: Floats, quality: int) -> Floats:
    """As H.264 does it: blocks move over from the last frame, and only large errors are mended."""
    blocks = np.rint(2 * flow[:2].transpose(1, 2, 0)) / 2
    moved = warp(before, cv2.resize(blocks, frame.shape[::-1], interpolation=cv2.INTER_NEAREST))
    guess = np.where(np.isnan(moved), frame, moved)
    halved = ((frame - guess) / 2 + 128.5).astype(np.uint8)  # so that any error fits in a byte
    return np.rint(guess + 2 * (night.through_jpeg(halved, quality) - 128.0)).clip(0, 255)
