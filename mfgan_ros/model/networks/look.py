"""From the restored scene to the image that SLAM reads. Nothing here is learned.

One curve serves both eyes and moves slowly, because DSO needs a point to keep its brightness.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.model.networks import tone as tones
from mfgan_ros.model.networks.generator import each_eye
from mfgan_ros.model.networks.quantised import Rounding
from mfgan_ros.model.networks.resampling import (
    ByteFilter,
    Filter,
    blur,
    cell_mean,
    flat,
    gaussian,
    parts,
    separable,
    taps,
)

SOFTENING_PX, FURTHER_SOFTENING_PX = 1.05, 1.9
SOFTENING_STEPS, SOFTENED_DETAIL = 76, 32.0  # so that the further softening fits in int8
STRONG_DETAIL = 8.0  # grey levels; a stronger edge gives no more corners
# ORB-SLAM spends a fixed budget of features. Once the image has enough detail to fill it, more gain
# only swaps strong corners for weak ones. This is that much detail, in an image of a megapixel.
ENOUGH_DETAIL = 3.5
# Between these shares of enough, there come to be corners to spare. Softening keeps the steadiest.
RICH_SHARES = 0.323, 0.456
# Such an image gets so many times its gain if it is noisy, and if it is clean. Softening would
# otherwise cost the faint parts of a clean image their corners.
RICH_GAINS = 0.74, 1.28
# Grey levels of noise in the input, between which the detail beyond half size is given up.
CLEAN_NOISES = 0.7, 1.1
LEAST_SHARP = 0.1  # of a clean image's finest detail
ONE_EYE_SHARP = 0.3  # more of it for one camera: monocular ORB-SLAM starts on nothing else
MOST_LIFTED_NOISE = 22.0  # grey levels, if none of the input's noise were removed
# DSO has no budget of features, but loses its track at a large step between night and day, or in
# much noise. So the steady look has these gains, as noise comes to outweigh detail by these shares.
STEADY_GAINS, STEADY_SHARES = (2.6, 0.83), (1.7, 2.8)
# A place keeps half its detail if it has this share of the mean detail, or of its own noise.
FAINT_SHARE, MOST_FAINT = 1.0, 0.9
# Where noise outweighs detail by these shares, the denoiser leaves too few corners for ORB-SLAM to
# start. So the detail alone is raised, except in the steady look: it adds to DSO's residuals.
MURKY_SHARES, MOST_CONTRAST = (4.7, 12.3), 7.0
CLEAN_CONTRAST = 0.9  # the same for a clean image that is short of detail
# Night fades into day between these typical grey levels, or between these amounts of detail.
DAY_LEVELS, DAY_DETAIL = (28.0, 50.0), (3.2, 4.0)
NOISY_SHARES = 0.8, 1.15  # noise over detail, between which a bright image comes to count as night
MOST_TRIMMED_BLACK = 0.6
# Between these shares of its own level, a trim fades out. It can cost a darker night its track.
TRIMMED_LEVELS = 0.45, 0.75
STEADY_RATE, MOST_CREEP = 0.04, 0.03  # of the difference, and as a log ratio, a frame
SUDDEN_CHANGE = 0.5, 1.0  # log ratios of the level, between which the tone comes to jump


class Restored(NamedTuple):
    """All in the camera's grey levels, and in cells of 8x8 of its pixels."""

    lighting: Tensor  # what changes over more than about 30 px
    detail: Tensor  # the rest, denoised
    noise: Tensor  # the mean error in the new image, and in the running mean
    new: Tensor


class Tone(NamedTuple):
    """Each is (batch, 1)."""

    log_level: Tensor
    black: Tensor
    log_slope: Tensor
    night: Tensor  # 0 leaves the input as it is
    sharp: Tensor  # 1 keeps the input's finest detail
    soft: Tensor  # 1 softens further
    faint: Tensor  # the detail that keeps half, over the noise at its place
    contrast: Tensor  # detail gains so many times more than the lighting does


class Trim(NamedTuple):
    """What adaptation may change for one camera. Zeros change nothing."""

    gain: Tensor  # a log ratio
    softening: Tensor  # added to `Tone.soft`
    sharpness: Tensor  # added to `Tone.sharp`
    faintness: Tensor  # a log ratio for `Tone.faint`
    black: Tensor  # a share of the typical level
    contrast: Tensor  # added to `Tone.contrast`
    level: Tensor  # the typical level of the darkest footage that these were chosen on


TONE_VALUES = len(Tone._fields) + 1  # and the number of pairs that it rests on


class Look(nn.Module):
    trim: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("trim", torch.zeros(1, len(Trim._fields)))
        self.enlarge = Filter(separable(taps(gaussian(SOFTENING_PX / 4), 1, 4, 2)), 2)
        softer = SOFTENING_STEPS * separable(taps(gaussian(FURTHER_SOFTENING_PX / 8), 4, 4))
        softer = softer.round()
        softer[:, :, 1, 1] -= softer.sum((1, 2, 3)).diag()
        self.soften = ByteFilter(softer, Rounding(signed=True, peak=SOFTENED_DETAIL))
        self.around = blur(1.3, reach=2)

    def forward(
        self, blocks: Tensor, scene: Restored, kept: Tensor, steady: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The enhanced blocks, and what to keep of the tone."""
        trim = Trim(*(self.trim * (1 - steady)).split(1, 1))  # it was chosen for corners
        tone, kept = follow(kept, measure(scene, trim, steady))
        tone = tone._replace(contrast=tone.contrast * (1 - steady))
        return self.show(blocks, scene, Tone(*map(each_eye, tone))), kept

    def show(self, blocks: Tensor, scene: Restored, tone: Tone) -> Tensor:
        # Gain is earned place by place: detail that barely stands over its noise is turned down.
        signal = self.around(cell_mean(scene.detail.abs())).square() + 1e-6
        share = signal / (signal + (tone.faint * parts(scene.noise, 1, 1)[1]).square())
        detail = scene.detail * (share + tone.contrast)
        faint = detail.clamp(-SOFTENED_DETAIL, SOFTENED_DETAIL)
        detail = detail + self.soften(faint) * (tone.soft / SOFTENING_STEPS)
        half_size = (scene.lighting + detail - scene.new * tone.sharp) * tone.night
        levels = self.enlarge(flat(half_size)).permute(0, 2, 3, 1)
        levels = levels + blocks.float() * (1 - tone.night * (1 - tone.sharp))
        return tones.apply(levels, tone.log_slope.exp(), tone.black) * 255


def measure(scene: Restored, trim: Trim, steady: Tensor) -> Tone:
    """The tone that suits one pair."""
    eyes, _, rows, columns = scene.lighting.shape
    lighting, detail, noise = (each[:, :, 1::4] for each in scene[:3])

    def of_pair(maps: Tensor) -> Tensor:
        return maps.reshape(len(steady), -1)

    levels = of_pair(functional.avg_pool2d(lighting.mean(1, keepdim=True), (1, 4)))
    black = (0.8 * levels.amin(1, keepdim=True) - 1).clamp(0.0, tones.MAX_BLACK)
    level = _log_level(levels - black).exp()
    applies = _ramp(level / (trim.level + 1e-3), TRIMMED_LEVELS)
    trim = Trim(*(torch.cat(trim, 1) * applies).split(1, 1))
    black = (black + trim.black.clamp(max=MOST_TRIMMED_BLACK) * (level - 1)).relu()
    log_level = _log_level(levels - black)
    strength = of_pair(detail.abs().clamp(max=STRONG_DETAIL).mean(1)).mean(1, keepdim=True) + 0.01
    before, left = (of_pair(each).mean(1, keepdim=True) for each in parts(noise, 1, 1))
    day = torch.maximum(_ramp(log_level.exp(), DAY_LEVELS), _ramp(strength, DAY_DETAIL))
    night = torch.maximum(1 - day, _ramp(before / strength, NOISY_SHARES))
    megapixels = torch.ones_like(left) * (rows * columns) * 64e-6
    supply = strength * megapixels.sqrt() / ENOUGH_DETAIL
    rich, clean = _ramp(supply, RICH_SHARES), 1 - _ramp(before, CLEAN_NOISES)
    is_monocular = (1 - steady) * (2 - torch.ones_like(steady) * eyes / len(steady))
    sharp = clean * (1 - (1 - LEAST_SHARP) * rich) + ONE_EYE_SHARP * rich * is_monocular
    sharp = (sharp + trim.sharpness).clamp(0.0, 1.0)
    soft = (rich + trim.softening).clamp(0.0, 1.5)
    for_corners = _between(1.0, _between(*RICH_GAINS, clean), rich) / supply
    for_dso = _between(*STEADY_GAINS, _ramp(before / strength, STEADY_SHARES)) / supply
    slope = torch.minimum(_between(for_corners, for_dso, steady), MOST_LIFTED_NOISE / before)
    slope = torch.minimum(slope, tones.slope_to(log_level, black)) * trim.gain.exp()
    faint = (FAINT_SHARE * strength / left).clamp(max=MOST_FAINT) * trim.faintness.exp()
    murky = _ramp(before / strength, MURKY_SHARES) ** 1.5
    contrast = MOST_CONTRAST * murky + CLEAN_CONTRAST * clean * (1 - rich) + trim.contrast
    log_slope = slope.clamp(min=1.0).log() * night
    return Tone(
        log_level, black * night, log_slope, night, sharp, soft, faint * (1 - sharp), contrast
    )


def follow(kept: Tensor, measured: Tone) -> tuple[Tone, Tensor]:
    """The tone to use, and what to keep.

    The kept tone only creeps. While the light is far from it, as in a tunnel or a frame of glare,
    the measured one is used, so nothing has to be undone when the light comes back. In the first
    pairs, while the running mean fills up, it moves faster.
    """
    slow, pairs = kept.split([len(measured), 1], 1)
    change = torch.cat(measured, 1) - slow
    starting = ((3 / (pairs + 3)).square() - STEADY_RATE).relu() / (1 - STEADY_RATE)
    sudden = _ramp(change[:, :1].abs(), SUDDEN_CHANGE) * pairs.clamp(max=1.0)
    creep = (STEADY_RATE * change).clamp(-MOST_CREEP, MOST_CREEP)
    slow = slow + creep + starting * (1 - sudden) * (change - creep)
    tone = slow + sudden * (torch.cat(measured, 1) - slow)
    return Tone(*tone.split(1, 1)), torch.cat([slow, (pairs + 1).clamp(max=1 / STEADY_RATE)], 1)


def _log_level(levels: Tensor) -> Tensor:
    return (levels + 1).clamp(min=1.0).log().mean(1, keepdim=True)


def _between(start: Tensor | float, end: Tensor | float, share: Tensor) -> Tensor:
    return start + (end - start) * share


def _ramp(value: Tensor, between: tuple[float, float]) -> Tensor:
    return ((value - between[0]) / (between[1] - between[0])).clamp(0.0, 1.0)
