"""What the networks are asked to do, as named loss terms that a stage's weights add up."""

import torch
from torch import Tensor, nn

from mfgan_ros.networks.generator import Generator
from mfgan_ros.training import losses
from mfgan_ros.training.footage import Video
from mfgan_ros.training.recipe import Weights
from mfgan_ros.training.simulated import Clips

Terms = dict[str, Tensor]


def supervised(to_day: Generator, clips: Clips, weights: Weights) -> tuple[Terms, Tensor]:
    """The terms on simulated night, whose target and flow are exact, and the last output."""
    enhanced = to_day(clips.noisy, first=len(clips.noisy) - len(clips.target))
    terms = {"supervised": losses.distance(enhanced, clips.target)}
    if weights.grid:
        terms["grid"] = losses.grid_pattern(enhanced, clips.target)
    if weights.temporal and len(enhanced) > 1:
        terms["temporal"] = losses.temporal(enhanced[-2], enhanced[-1], clips.flows())
    if weights.stereo:
        terms["stereo"] = losses.stereo(enhanced[-1], clips.flows())
    return terms, enhanced[-1]


def cycle(
    there: Generator, back: Generator, critic: nn.Module, video: Video
) -> tuple[Terms, Tensor]:
    """One direction of the paper's equations 1 to 7, and the current fake pair."""
    previous, current = fakes = there(video.pairs, first=1)
    (reconstructed,) = back(fakes.clamp(0, 1), first=1)  # no tone is defined beyond black and white
    terms = {
        "adversarial": losses.least_squares(critic(current), real=True),
        "cycle": losses.dissimilarity(reconstructed, video.pairs[2]),
        "temporal": losses.temporal(previous, current, video.flows),
        "stereo": losses.stereo(current, video.flows),
    }
    return terms, current


def criticism(critic: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    """The discriminator's half of equation 3."""
    on_real = losses.least_squares(critic(real), real=True)
    return on_real + losses.least_squares(critic(fake.detach()), real=False)


def weighted(terms: Terms, weights: Weights) -> Tensor:
    """Equation 8."""
    return torch.stack([getattr(weights, name) * term for name, term in terms.items()]).sum()
