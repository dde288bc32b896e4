"""What the networks are asked to do, as named loss terms that a stage's weights add up."""

import torch
from torch import Tensor, nn

from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.training import losses, restoration
from mfgan_ros.training.footage import Video
from mfgan_ros.training.recipe import Weights
from mfgan_ros.training.simulated import Clips

Terms = dict[str, Tensor]


def supervised(to_day: Generator, clips: Clips) -> tuple[Terms, Tensor]:
    """The terms on simulated night, whose target and flow are exact, and the last output."""
    if isinstance(to_day, Recurrent):
        return restoration.supervised(to_day, clips)
    first = min(1, len(clips.noisy) - 1)  # the frames that have a past, or the only one
    enhanced, target = to_day(clips.noisy / 255, first), clips.target[first:].float() / 255
    terms = {
        "supervised": losses.distance(enhanced, target),
        "grid": losses.grid_pattern(enhanced, target),
    }
    return terms | losses.consistency(enhanced, clips.flows()), enhanced[-1]


def cycle(
    there: Generator, back: Generator, critic: nn.Module, video: Video
) -> tuple[Terms, Tensor]:
    """One direction of the paper's equations 1 to 7, and the current fake pair."""
    fakes = there(video.pairs, first=1)
    (reconstructed,) = back(fakes.clamp(0, 1), first=1)  # no tone is defined beyond black and white
    terms = {
        "adversarial": losses.least_squares(critic(fakes[-1]), real=True),
        "cycle": losses.dissimilarity(reconstructed, video.pairs[2]),
    }
    return terms | losses.consistency(fakes, video.flows), fakes[-1]


def criticism(critic: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    """The discriminator's half of equation 3."""
    on_real = losses.least_squares(critic(real), real=True)
    return on_real + losses.least_squares(critic(fake.detach()), real=False)


def weighted(terms: Terms, weights: Weights) -> Tensor:
    """Equation 8."""
    return torch.stack([getattr(weights, name) * term for name, term in terms.items()]).sum()
