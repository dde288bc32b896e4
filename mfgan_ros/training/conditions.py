"""Random nights and random cameras. A network meets only the noise that it was shown."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mfgan_ros.simulate.night import Floats, Sensor

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def sometimes(rng: Rng, chance: float, low: float, high: float) -> float:
    return rng.uniform(low, high) if rng.random() < chance else 0.0


def draw_camera(rng: Rng) -> tuple[Sensor, float]:
    """A sensor, and the darkness that it looks into."""
    kind = rng.random()
    if kind < 0.08:  # daylight
        return Sensor(log_uniform(rng, 0.5, 5), 1.0, shot_noise=kind < 0.04), rng.uniform(0.8, 2)
    if kind < 0.18:  # dark but clean: rendered, or long exposed
        return Sensor(0.0, 1.0, 16, shot_noise=False), log_uniform(rng, 2, 100)
    darkness = log_uniform(rng, 150, 6000) if kind < 0.62 else log_uniform(rng, 10, 1500)
    read_noise_e = log_uniform(rng, 1.5, 5)
    if kind < 0.50:  # a plain machine-vision camera at the end of its range
        return Sensor(read_noise_e, log_uniform(rng, 4, 24)), darkness
    gain = min(log_uniform(rng, 3, 64), darkness / 1.5)
    sensor = Sensor(
        read_noise_e,
        gain,
        adc_bits=int(rng.choice([10, 12, 14])),
        row_noise_e=read_noise_e * sometimes(rng, 0.3, 0, 0.2),
        fixed_pattern_e=read_noise_e * sometimes(rng, 0.3, 0, 0.6),
        hot_pixel_share=sometimes(rng, 0.3, 0, 1e-3),
        pedestal=sometimes(rng, 0.25, 0, 0.004),
        curve="srgb" if rng.random() < 0.5 else rng.uniform(1.2, 2.4),
        black_level=sometimes(rng, 0.2, 0, 20),
        smear_px=sometimes(rng, 0.25, 0.4, 1.2),
        sharpening=sometimes(rng, 0.15, 0.2, 1.0),
        jpeg_quality=int(sometimes(rng, 0.25, 60, 98)),
    )
    if rng.random() < 0.6:
        sensor = replace(sensor, mosaic=(rng.uniform(0.4, 1), rng.uniform(0.3, 1)))
    return sensor, darkness


class Video(NamedTuple):
    """What a camera does across frames. 0 switches each off."""

    denoising: float = 0.0  # the share of the last frame that it keeps
    codec_quality: int = 0  # as JPEG's


def draw_video_camera(rng: Rng) -> tuple[Sensor, float, Video]:
    """Often one that sets its own gain, and smooths, sharpens and compresses what it sees."""
    if rng.random() < 0.6:
        return *draw_camera(rng), Video()
    darkness = log_uniform(rng, 15, 1500)
    sensor = Sensor(
        log_uniform(rng, 1, 4),
        darkness * log_uniform(rng, 0.01, 0.8),
        adc_bits=14,
        fixed_pattern_e=sometimes(rng, 0.2, 0, 1),
        hot_pixel_share=sometimes(rng, 0.2, 0, 3e-4),
        mosaic=(rng.uniform(0.4, 1), rng.uniform(0.3, 1)),
        curve="srgb" if rng.random() < 0.5 else rng.uniform(1.2, 2.4),
        black_level=sometimes(rng, 0.6, -25, 20),
        smear_px=sometimes(rng, 0.8, 0.5, 2.2),
        sharpening=sometimes(rng, 0.4, 0.2, 1.5),
        jpeg_quality=int(sometimes(rng, 0.4, 50, 98)),
    )
    video = Video(sometimes(rng, 0.25, 0.2, 0.7), int(sometimes(rng, 0.5, 55, 97)))
    return sensor, darkness, video


def light_pools(size: tuple[int, int], rng: Rng) -> Floats:
    logs = rng.normal(0, rng.uniform(0, 0.8), (3, 3)).astype(np.float32)
    return np.exp(cv2.resize(logs, size, interpolation=cv2.INTER_CUBIC))


def relight(scene: Floats, rng: Rng) -> Floats:
    """A day scene as it is lit at night: pools of light, black sky, blur, lamps and glare."""
    size = scene.shape[1], scene.shape[0]
    light = scene * light_pools(size, rng)
    if rng.random() < 0.2:  # nothing to see: the network must not invent anything here
        edge = cv2.resize(rng.normal(0, 1, (3, 3)).astype(np.float32), size)
        sky = np.float32(light.mean() * log_uniform(rng, 0.01, 0.5))
        light = np.where(edge > 0, light, sky)
    if rng.random() < 0.15:
        lamps = np.zeros_like(light)
        for _ in range(rng.integers(1, 4)):
            centre = [int(rng.integers(extent)) for extent in size]
            cv2.circle(lamps, centre, int(rng.integers(1, 7)), (log_uniform(rng, 2, 300),), -1)
        glare = cv2.resize(lamps, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        glare = cv2.resize(cv2.GaussianBlur(glare, (0, 0), rng.uniform(1, 5)), size)
        light = light + cv2.GaussianBlur(lamps, (0, 0), 0.8) + log_uniform(rng, 0.003, 0.1) * glare
    if rng.random() < 0.15:
        streak = np.zeros((11, 11), np.float32)
        x, y = (int(offset) for offset in rng.integers(-5, 6, 2))
        cv2.line(streak, (5 - x, 5 - y), (5 + x, 5 + y), (1.0,))
        light = cv2.filter2D(light, -1, streak / streak.sum())
    if rng.random() < 0.2:  # a wide aperture
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.5, 2))
    return light.clip(0)
