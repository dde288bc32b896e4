"""What a two-frame generator should make of a night, since it must learn its look as well."""

import cv2
import numpy as np
import torch

from mfgan_ros.model.networks import tone as tones
from mfgan_ros.model.networks.generator import to_blocks
from mfgan_ros.simulate.night import Floats
from mfgan_ros.training.recipe import ByGrain, Stage

DETAIL_RADIUS_PX = 8.0


def enhanced_ideally(noisy: Floats, clean: Floats, stage: Stage) -> Floats:
    """Noise-free grey levels along the tone curve: softened in coarse grain, crisper in fine.

    ORB needs local contrast, but DSO refuses to start on residuals above 9 grey levels, which
    grain and strong edges exceed together. Detail is taken from the logarithm, so that shadows gain
    as much as lit parts. The wider lighting stays: flattening changes a point as it moves.
    """
    tone = tones.measure(to_blocks(torch.from_numpy(noisy[:1]) / 255))
    slope = tones.slope(tone)
    log_level, black, log_grain = tone[0].tolist()
    lift = 1 - 1 / float(slope)
    clean = _blurred(clean, 0.01 + lift * _at(stage.softening_px, log_grain))
    toned = tones.apply(torch.from_numpy(clean), slope, tone[:, 1:2])
    logs = np.log((clean - black).clip(0) + 0.25 * np.exp(log_level) + 2 * np.exp(log_grain))
    detail = torch.from_numpy(logs - _blurred(logs, DETAIL_RADIUS_PX)).float()
    limited = 0.5 * (detail / 0.5).tanh()  # or lamps would get dark halos
    return (toned + lift * _at(stage.contrast, log_grain) * limited).clamp(0, 1).numpy()


def _at(curve: ByGrain, log_grain: float) -> float:
    grains, values = zip(*sorted(curve.items()), strict=True)
    return float(np.interp(log_grain, np.log(grains), values))


def _blurred(images: Floats, sigma_px: float) -> Floats:
    planes = images.reshape(-1, *images.shape[-2:]).astype(np.float32)
    blurred = [cv2.GaussianBlur(plane, (0, 0), sigma_px) for plane in planes]
    return np.reshape(blurred, images.shape)
