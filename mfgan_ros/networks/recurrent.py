"""The shipped generator. It gathers light over many frames, and brightens as far as that allows.

Each eye keeps a running mean at half size, in the camera's own grey levels. A step moves it along
the optical flow, joins the new image to it where the two agree, and removes what noise it can from
the result. The eyes share weights and tone, but no detail.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.networks.generator import Generator, State, Step, each_eye, health_of
from mfgan_ros.networks.look import TONE_VALUES, Look
from mfgan_ros.networks.motion import Motion
from mfgan_ros.networks.quantised import Convolution, Rounding, doubling, layer
from mfgan_ros.networks.resampling import (
    Filter,
    Warp,
    blur,
    cell_mean,
    flat,
    gaussian,
    separable,
    taps,
)
from mfgan_ros.runtimes.contract import Contract, Kept

PIXELS = 16  # of the half-size image, in a cell of 8x8 camera pixels
NOTES = 3  # learned channels that travel with the mean
MAX_FRAMES = 9.0  # more would save little noise, and gather the blur of more warps
FINEST_GRAIN = 0.15  # grey levels
INPUT_PEAK = 12.0  # units of local contrast


class Restored(NamedTuple):
    """All in the camera's grey levels, and in cells of 8x8 of its pixels."""

    lighting: Tensor  # what changes over more than about 30 px
    detail: Tensor  # the rest, denoised
    noise: Tensor  # logs of the mean error in the new image, and in the running mean
    new: Tensor
    flows: list[Tensor]
    state: State


class Recurrent(Generator):
    """Widths are channels at an eighth, a sixteenth and a 32nd of the camera's resolution."""

    def __init__(self, fine: int = 32, middle: int = 48, coarse: int = 64, small: int = 16) -> None:
        super().__init__()
        self.settings = {"fine": fine, "middle": middle, "coarse": coarse, "small": small}
        self.halve = Filter(separable(taps(lambda d: (d.abs() < 1 / 8).float(), 4, 4, 2, 0)), 2)
        self.quarter = Filter(separable(taps(gaussian(0.13), 4, 4, 2)), 2)
        self.lighting = Filter(separable(taps(gaussian(1.1), 1, 4, reach=2)))
        self.soften = blur(0.9, channels=2)
        self.motion = Motion(small)
        self.warp_mean, self.warp_notes = Warp(8, mode="bicubic"), Warp(8, side=1)
        self.trust = Trust(small)
        self.denoise = Denoiser(fine, middle, coarse)
        self.look = Look()

    def contract(self) -> Contract:
        state = {
            "mean": Kept(2, 1, 2),
            "quarter": Kept(2, 1, 4),  # the mean again, for finding the flow
            "notes": Kept(2, 1 + NOTES, 8),  # first, how many frames' worth of light it holds
            "flow": Kept(2, 2, 16),
            "interval": Kept(1, 1),
            "tone": Kept(1, TONE_VALUES),
        }
        return Contract(32, state)

    def step(self, blocks: Tensor, state: State, dt: Tensor) -> Step:
        pixels = blocks.permute(0, 3, 1, 2).float()
        restored = self.restore(blocks, state, dt)
        enhanced, tone, sound = self.look(pixels, *restored[:4], state["tone"])
        state = restored.state | {"tone": tone}
        return Step(enhanced, state, health_of(sound, tone, state["notes"], state["flow"]))

    def restore(self, blocks: Tensor, state: State, dt: Tensor) -> Restored:
        """The scene as the camera would have shown it without noise."""
        new = self.halve(blocks.permute(0, 3, 1, 2).float())
        flows = self._flows(new, state, dt)
        flow = functional.interpolate(flows[-1].detach(), scale_factor=2.0, mode="bilinear")
        frames, notes = self.warp_notes(state["notes"], flow, "zeros").split([1, NOTES], 1)
        change = self.warp_mean(state["mean"], flow) - new

        # The networks see everything in units of contrast, so one night is much like another.
        level = cell_mean(new)
        lighting = self.lighting(level)
        texture = new - lighting
        sizes = self.soften(torch.cat([cell_mean(texture.abs()), cell_mean(change.abs())], 1))
        log_contrast, log_change = (sizes.detach() + FINEST_GRAIN).log().split(1, 1)
        log_grain = log_contrast.mean((2, 3), keepdim=True)
        log_unit = (log_contrast + log_grain) / 2
        unit = log_unit.exp()
        facts = [log_contrast - log_grain, log_unit, (level + 2).log() - 3, log_change - log_unit]

        relit = self.lighting(cell_mean(change))
        facts += [2 * notes, (frames + 0.5).log()]
        trust, keeps_light = self.trust(texture / unit, change / unit, torch.cat(facts, 1))
        # A Kalman filter's weight for the past, if the two show the same thing.
        weight = trust * (frames / (frames + 1))
        variance = cell_mean((1 - weight) ** 2 + weight * trust / (frames + 1))
        frames = (1 / variance).clamp(max=MAX_FRAMES)
        gathered = weight * (change - relit * (1 - keeps_light))
        mean, texture = new + gathered, texture + gathered

        facts[-1] = frames.log()
        kept, added, noise, notes = self.denoise(texture / unit, torch.cat(facts, 1))
        state = state | {
            "mean": flat(mean),
            "quarter": flat(self.quarter(mean.detach())),
            "notes": torch.cat([frames, notes], 1),
            "flow": flows[-1].detach(),
            "interval": dt,
        }
        return Restored(
            lighting, kept * texture + added * unit, noise + log_unit, new, flows, state
        )

    def _flows(self, new: Tensor, state: State, dt: Tensor) -> list[Tensor]:
        # Motion goes on as it was, and further across a dropped frame.
        pace = ((dt + 1e-3) / (state["interval"] + 1e-3)).clamp(0.25, 4.0)
        frames = functional.avg_pool2d(state["notes"][:, :1].detach(), 2)
        guess = state["flow"] * each_eye(pace)
        flows = self.motion(self.quarter(new.detach()), state["quarter"], guess, frames)
        return [flow * frames.clamp(max=1.0) for flow in flows]  # without a past, nothing moved


FACTS = 8


class Trust(nn.Module):
    """Where the past shows the same as the new image, and where its lighting still holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.round = Rounding(signed=True, peak=INPUT_PEAK)
        self.near = nn.Sequential(layer(2 * PIXELS + FACTS, 2 * width, 1), layer(2 * width, width))
        self.far = nn.Sequential(
            layer(width, 2 * width, 2, 2), layer(2 * width, 2 * width), doubling(2 * width, width)
        )
        self.round_joined = Rounding()
        self.decide = Convolution(width, 2 * PIXELS, scale=0.1)

    def forward(self, texture: Tensor, change: Tensor, facts: Tensor) -> tuple[Tensor, ...]:
        near = self.near(self.round(torch.cat([texture, change, facts], 1)))
        logits = self.decide(self.round_joined((near + self.far(near)).relu()))
        return (2 * logits.float() + 1).sigmoid().chunk(2, 1)


class Denoiser(nn.Module):
    """A U-net. It gives the share of each pixel to keep, what to add, the noise, and new notes."""

    def __init__(self, fine: int, middle: int, coarse: int) -> None:
        super().__init__()
        self.round = Rounding(signed=True, peak=INPUT_PEAK)
        self.fine = layer(PIXELS + FACTS, fine)
        self.middle = nn.Sequential(layer(fine, middle, 2, 2), layer(middle, middle))
        self.coarse = nn.Sequential(
            layer(middle, coarse, 2, 2), layer(coarse, coarse), doubling(coarse, middle)
        )
        self.round_middle, self.round_fine = Rounding(), Rounding()
        self.up = nn.Sequential(layer(middle, middle), doubling(middle, fine))
        self.refine = layer(fine, fine)
        self.keep, self.add = (
            Convolution(fine, PIXELS, 1, scale=0.1),
            Convolution(fine, PIXELS, scale=0.1),
        )
        self.remark = Convolution(fine, 2 + NOTES, 1, scale=0.1)

    def forward(self, texture: Tensor, facts: Tensor) -> tuple[Tensor, ...]:
        fine = self.fine(self.round(torch.cat([texture, facts], 1)))
        middle = self.middle(fine)
        middle = self.round_middle((middle + self.coarse(middle)).relu())
        features = self.refine(self.round_fine((fine + self.up(middle)).relu()))
        noise, notes = self.remark(features).float().split([2, NOTES], 1)
        return (
            self.keep(features).float().sigmoid(),
            self.add(features).float(),
            noise - 1,
            notes.tanh(),
        )
