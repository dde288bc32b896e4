"""One tone curve for both eyes. It moves slowly, because DSO needs points to keep their brightness.

A tone is a (batch, 3) tensor: the log of the scene's typical grey level above black, black, and
the log of its grain, the typical difference between pixels that are two apart.
"""

import torch
from torch import Tensor

DAY_LEVEL = 0.42  # of full scale
# Grey levels. In noise, more contrast only gives ORB false corners and DSO outliers.
MAX_LIFTED_GRAIN = 34.0
MAX_BLACK = 24.0  # grey levels; above this a scene's darkest part is scenery, not an offset
STEADY_RATE = 0.03  # of the difference, a frame
SUDDEN_CHANGE = (0.35, 1.05)  # log ratios between which following speeds up to a single frame


def measure(blocks: Tensor) -> Tensor:
    """The tone of (2 * batch, h, w, 16) pixel blocks."""
    samples = blocks[:, ::8].float().reshape(blocks.shape[0] // 2, -1, blocks.shape[-1])
    means = samples.mean(-1)
    black = (0.8 * means.amin(1, keepdim=True) - 1).clamp(0.0, MAX_BLACK)
    # Means of logs barely notice lamps and edges.
    level = (means - black + 1).log().mean(1, keepdim=True)
    grain = ((samples[..., 0] - samples[..., 10]).abs() + 1).log().mean(1, keepdim=True)
    return torch.cat([level, black, grain], 1)


def follow(previous: Tensor, measured: Tensor) -> Tensor:
    """Creep toward the measured tone, or jump to it at a tunnel's mouth."""
    start, end = SUDDEN_CHANGE
    change = measured - previous
    rate = ((change[:, :1].abs() - start) / (end - start)).clamp(STEADY_RATE, 1.0)
    return previous + rate * change


def slope(tone: Tensor, target_level: float = DAY_LEVEL) -> Tensor:
    """The slope at black that brings the typical level to `target_level`, if the grain allows.

    A curve toward day only brightens, and one toward night only darkens.
    """
    log_level, black, log_grain = tone.split(1, 1)
    wanted = slope_to(log_level, black, target_level)
    allowed = torch.minimum(wanted, MAX_LIFTED_GRAIN / log_grain.exp())
    return allowed.clamp(min=1.0) if target_level >= DAY_LEVEL else allowed.clamp(max=1.0)


def slope_to(log_level: Tensor, black: Tensor, target_level: float = DAY_LEVEL) -> Tensor:
    level = (log_level.exp() / (255 - black)).clamp(max=0.99)
    return (1 - level) / level * (target_level / (1 - target_level))


def apply(levels: Tensor, slope: Tensor, black: Tensor) -> Tensor:
    """Map grey levels to 0..1 along a curve that rolls off toward white instead of clipping."""
    lifted = (levels - black).relu()
    return lifted / (lifted * (1 - 1 / slope) + (255 - black) / slope)
