"""From the restored scene to the image that SLAM reads. Nothing here is learned.

One curve serves both eyes and moves slowly, because DSO needs a point to keep its brightness.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.networks import tone as tones
from mfgan_ros.networks.generator import each_eye
from mfgan_ros.networks.resampling import Filter, flat, gaussian, parts, separable, taps

SOFTENING_PX = 1.4
STRONG_DETAIL = 8.0  # grey levels; a stronger edge gives no more corners
# ORB-SLAM spends a fixed budget of features. Once the image has enough detail to fill it, more gain
# only swaps strong corners for weak ones. This is that much detail, in an image of a megapixel.
ENOUGH_DETAIL = 2.6
MOST_LIFTED_NOISE = 12.0  # grey levels in the running mean, before it is denoised
FINE_NOISE = 10.0
# Night fades into day between these typical grey levels, or between these amounts of detail.
DAY_LEVELS, DAY_DETAIL = (28.0, 50.0), (3.2, 4.0)
NOISY_SHARES = 0.45, 0.8  # noise over detail, between which a bright image comes to count as night
STEADY_RATE, MOST_CREEP = 0.05, 0.03  # of the difference, and as a log ratio, a frame
SUDDEN_CHANGE = 0.5, 1.0  # log ratios of the level, between which the tone comes to jump


class Tone(NamedTuple):
    """Each is (batch, 1)."""

    log_level: Tensor
    black: Tensor
    log_slope: Tensor
    night: Tensor  # 0 leaves the input as it is


TONE_VALUES = len(Tone._fields) + 1  # and the number of pairs that it rests on


class Look(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enlarge = Filter(separable(taps(gaussian(SOFTENING_PX / 4), 1, 4, 2, reach=2)), 2)

    def forward(
        self, blocks: Tensor, lighting: Tensor, detail: Tensor, noise: Tensor, kept: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The enhanced blocks, and what to keep of the tone."""
        tone, kept = follow(kept, measure(lighting, detail, noise))
        slope, black, night = map(each_eye, (tone.log_slope.exp(), tone.black, tone.night))
        # Where more noise is left, as at the image's edge or around a moving car, detail gains less.
        share = (FINE_NOISE / (slope * parts(noise, 1, 1)[1])).clamp(max=1.0)
        soft = self.enlarge(flat(lighting + detail * share)).permute(0, 2, 3, 1)
        return tones.apply(soft * night + blocks.float() * (1 - night), slope, black) * 255, kept


def measure(lighting: Tensor, detail: Tensor, noise: Tensor) -> Tone:
    """The tone that suits one pair."""
    eyes, _, rows, columns = lighting.shape
    lighting, detail, noise = (each[:, :, 1::4] for each in (lighting, detail, noise))

    def of_pair(maps: Tensor) -> Tensor:
        return maps.reshape(eyes // 2, -1)

    levels = of_pair(functional.avg_pool2d(lighting.mean(1, keepdim=True), (1, 4)))
    black = (0.8 * levels.amin(1, keepdim=True) - 1).clamp(0.0, tones.MAX_BLACK)
    log_level = (levels - black + 1).clamp(min=1.0).log().mean(1, keepdim=True)
    strength = of_pair(detail.abs().clamp(max=STRONG_DETAIL).mean(1)).mean(1, keepdim=True) + 0.01
    before, left = (of_pair(each).mean(1, keepdim=True) for each in parts(noise, 1, 1))
    day = torch.maximum(_ramp(log_level.exp(), DAY_LEVELS), _ramp(strength, DAY_DETAIL))
    night = torch.maximum(1 - day, _ramp(before / strength, NOISY_SHARES))
    megapixels = torch.ones_like(left) * (rows * columns) * 64e-6
    slope = torch.minimum(ENOUGH_DETAIL / (strength * megapixels.sqrt()), MOST_LIFTED_NOISE / left)
    slope = torch.minimum(slope, tones.slope_to(log_level, black)).clamp(min=1.0)
    return Tone(log_level, black * night, slope.log() * night, night)


def follow(kept: Tensor, measured: Tone) -> tuple[Tone, Tensor]:
    """The tone to use, and what to keep.

    The kept tone only creeps. While the light is far from it, as in a tunnel or a frame of glare,
    the measured one is used, so nothing has to be undone when the light comes back.
    """
    steady, pairs = kept.split([len(measured), 1], 1)
    change = torch.cat(measured, 1) - steady
    starting = (2 / (pairs + 2) - STEADY_RATE).relu() / (1 - STEADY_RATE)  # the mean fills up
    sudden = _ramp(change[:, :1].abs(), SUDDEN_CHANGE) * pairs.clamp(max=1.0)
    creep = (STEADY_RATE * change).clamp(-MOST_CREEP, MOST_CREEP)
    steady = steady + creep + starting * (1 - sudden) * (change - creep)
    tone = steady + sudden * (torch.cat(measured, 1) - steady)
    return Tone(*tone.split(1, 1)), torch.cat([steady, (pairs + 1).clamp(max=2 / STEADY_RATE)], 1)


def _ramp(value: Tensor, between: tuple[float, float]) -> Tensor:
    return ((value - between[0]) / (between[1] - between[0])).clamp(0.0, 1.0)
