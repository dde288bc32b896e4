"""The shipped generator. It gathers light over many frames, and brightens as far as that allows.

Each eye keeps a running mean at half size, in the camera's own grey levels. A step moves it along
the optical flow, joins the new image to it where the two agree, and removes what noise it can from
the result. The eyes share weights and tone, but no detail.
"""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.model.contract import Contract, Kept
from mfgan_ros.model.networks.generator import Generator, State, Step, each_eye, health_of
from mfgan_ros.model.networks.look import TONE_VALUES, Look, Restored
from mfgan_ros.model.networks.motion import Motion
from mfgan_ros.model.networks.quantised import Convolution, Rounding, doubling, layer
from mfgan_ros.model.networks.resampling import (
    ByteFilter,
    Doubling,
    Filter,
    Warp,
    blur,
    box_of_two,
    cell_mean,
    compressed,
    flat,
    parts,
    smooth_lighting,
    stacked,
)
from mfgan_ros.model.networks.sensor_faults import Banding, FixedPattern

PIXELS = 16  # of the half-size image, in a cell of 8x8 camera pixels
NOTES = 3  # learned channels that travel with the mean
FACTS = 5 + NOTES  # channels that tell the networks about each cell
MAX_FRAMES = 9.0  # more would save little noise, and gather the blur of more warps
FINEST_GRAIN = 0.15  # grey levels
INPUT_PEAK = 12.0  # units of local contrast


class Restoration(NamedTuple):
    scene: Restored
    flows: list[Tensor]
    state: State


class Recurrent(Generator):
    """Widths are channels at an eighth, a sixteenth and a 32nd of the camera's resolution."""

    def __init__(
        self,
        fine: int = 32,
        middle: int = 32,
        coarse: int = 48,
        small: int = 16,
        pattern_rows: int = 0,
        pattern_columns: int = 0,
        banded_rows: int = 0,
        banded_columns: int = 0,
    ) -> None:
        super().__init__()
        self.settings = {"fine": fine, "middle": middle, "coarse": coarse, "small": small}
        self.settings |= {"pattern_rows": pattern_rows, "pattern_columns": pattern_columns}
        self.settings |= {"banded_rows": banded_rows, "banded_columns": banded_columns}
        self.fixed_pattern = FixedPattern(pattern_rows, pattern_columns) if pattern_rows else None
        self.banding = nn.Sequential(
            *[Banding(of_columns=False)] * banded_rows, *[Banding(of_columns=True)] * banded_columns
        )
        self.halve = ByteFilter(4 * box_of_two(), Rounding(peak=255.0), stride=2)
        self.quarter = Filter(box_of_two(), stride=2)
        self.lighting = smooth_lighting()
        self.soften = blur(0.9, channels=2)
        self.motion, self.enlarge = Motion(small), Doubling()
        self.warp_mean, self.warp_notes = Warp(8), Warp(8, 1, "nearest")
        self.trust = Trust(small)
        self.denoise = Denoiser(fine, middle, coarse)
        self.look = Look()

    def rebuilt(self, **settings: int) -> "Recurrent":
        """With these weights, and other layers for the sensor's faults."""
        other = Recurrent(**{name: int(value) for name, value in self.settings.items()} | settings)
        other.load_state_dict(self.state_dict(), strict=False)
        return other

    def contract(self) -> Contract:
        state = {
            "mean": Kept(2, 1, 2),
            "quarter": Kept(2, 1, 4),  # the mean at smaller sizes, for finding the flow
            "sixteenth": Kept(2, 1, 16),
            "notes": Kept(2, 1 + NOTES, 8),  # first, how many frames' worth of light it holds
            "flow": Kept(2, 2, 16),
            "interval": Kept(1, 1),
            "tone": Kept(1, TONE_VALUES),
        }
        return Contract(32, state, takes_one_eye=True)

    def step(self, blocks: Tensor, state: State, cues: Tensor) -> Step:
        dt, steady = cues.split(1, 1)
        scene, _, state = self.restore(blocks, state, dt)
        enhanced, tone = self.look(blocks, scene, state["tone"], steady)
        # Every layer feeds one of these, which are far smaller than the image.
        healthy = health_of(tone, scene.detail[:, :, :1], state["notes"], state["flow"])
        return Step(enhanced, state | {"tone": tone}, healthy)

    def restore(self, blocks: Tensor, state: State, dt: Tensor) -> Restoration:
        """The scene as the camera would have shown it without noise."""
        raw = self.halve(blocks.float(), channels_last=True) / 4
        new = self.banding(self.fixed_pattern(raw) if self.fixed_pattern else raw)
        flows = self._flows(new, state, dt)
        flow = self.enlarge(flows[-1].detach())
        frames, notes = parts(self.warp_notes(state["notes"], flow, "zeros"), 1, NOTES)
        change = self.warp_mean(state["mean"], flow) - new

        # The networks see everything in units of contrast, so one night is much like another.
        level = cell_mean(new)
        lighting = self.lighting(level)
        sizes = stacked(cell_mean((new - lighting).abs()), cell_mean(change.abs())).detach()
        contrast, disagreement = parts(self.soften(sizes) + FINEST_GRAIN, 1, 1)
        grain = contrast.sqrt().mean((2, 3), keepdim=True).square()
        unit = (contrast * grain).sqrt()
        ratios = contrast / grain, unit / 2, (level + 1) / 30, disagreement / unit
        facts = *map(compressed, ratios), 2 * notes

        known = stacked(*facts, compressed(frames + 0.2))
        trust, keeps_light = self.trust(change * (1 / unit), known)
        # A Kalman filter's weight for the past, if the two show the same thing.
        frames = frames.flatten(2)
        weight = trust * frames / (frames + 1)
        frames = 1 / ((1 - weight) ** 2 + weight * trust / (frames + 1))
        frames = frames.clamp(max=MAX_FRAMES)
        weight, frames, keeps_light = (
            x.unflatten(2, new.shape[2:]) for x in (weight, frames, keeps_light)
        )
        mean = new + weight * (change - self.lighting(cell_mean(change) * (1 - keeps_light)))

        texture, known = mean - lighting, stacked(*facts, compressed(frames))
        kept, added, noise, notes = self.denoise(texture * (1 / unit), known)
        quarter = self.quarter(mean.detach())
        state = state | {
            "mean": flat(mean),
            "quarter": flat(quarter),
            "sixteenth": quarter.mean(1, keepdim=True),
            "notes": stacked(frames, notes),
            "flow": flows[-1].detach(),
            "interval": dt,
        }
        scene = Restored(lighting, kept * texture + added * unit, noise * unit, raw)
        return Restoration(scene, flows, state)

    def _flows(self, new: Tensor, state: State, dt: Tensor) -> list[Tensor]:
        # Motion goes on as it was, and further across a dropped frame.
        pace = ((dt + 1e-3) / (state["interval"] + 1e-3)).clamp(0.25, 4.0)
        frames = functional.avg_pool2d(parts(state["notes"].detach(), 1, NOTES)[0], 2)
        guess = state["flow"] * each_eye(pace)
        flows = self.motion(self.quarter(new), state["quarter"], state["sixteenth"], guess, frames)
        return [flow * frames.clamp(max=1.0) for flow in flows]  # without a past, nothing moved


class Reading(nn.Module):
    """A network's first layer, on each cell's pixels and the facts about it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.round = Rounding(signed=True, peak=INPUT_PEAK)
        self.pixels, self.facts = (
            Convolution(PIXELS, width, 1),
            Convolution(FACTS, width, 1, scale=0.5),
        )
        self.round_facts, self.round_features = Rounding(signed=True), Rounding()

    def forward(self, pixels: Tensor, facts: Tensor) -> Tensor:
        # Clipped in floating point too, so that every precision sees the same.
        pixels, facts = (self.round(x.clamp(-INPUT_PEAK, INPUT_PEAK)) for x in (pixels, facts))
        return self.round_features(
            (self.pixels(pixels) + self.round_facts(self.facts(facts))).relu()
        )


class Trust(nn.Module):
    """Where the past shows the same as the new image, and where its lighting still holds."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.read = Reading(width)
        self.far = nn.Sequential(
            layer(width, 2 * width, 2, 2), layer(2 * width, 2 * width), doubling(2 * width, width)
        )
        self.round_joined = Rounding()
        self.decide = Convolution(width, 2, 1, scale=0.1)

    def forward(self, change: Tensor, facts: Tensor) -> list[Tensor]:
        near = self.read(change, facts)
        logits = self.decide(self.round_joined((near + self.far(near)).relu()))
        return (2 * logits.flatten(2).float() + 1).sigmoid().split(1, 1)


class Denoiser(nn.Module):
    """A U-net. It gives the share of each pixel to keep, what to add, the noise, and new notes."""

    def __init__(self, fine: int, middle: int, coarse: int) -> None:
        super().__init__()
        self.read = Reading(fine)
        self.middle = nn.Sequential(layer(fine, middle, 2, 2), layer(middle, middle))
        self.coarse = nn.Sequential(
            layer(middle, coarse, 2, 2), layer(coarse, coarse), doubling(coarse, middle)
        )
        self.round_middle, self.round_fine = Rounding(), Rounding()
        self.up = nn.Sequential(layer(middle, middle), doubling(middle, fine))
        self.refine = layer(fine, fine)
        self.keep, self.add = (Convolution(fine, PIXELS, 1, scale=0.1) for _ in range(2))
        self.remark = Convolution(fine, 2 + NOTES, 1, scale=0.1)

    def forward(self, texture: Tensor, facts: Tensor) -> tuple[Tensor, ...]:
        fine = self.read(texture, facts)
        middle = self.middle(fine)
        middle = self.round_middle((middle + self.coarse(middle)).relu())
        features = self.refine(self.round_fine((fine + self.up(middle)).relu()))
        noise, notes = parts(self.remark(features).float(), 2, NOTES)
        kept = self.keep(features).float().sigmoid()
        added = self.add(features).float()
        pattern = added.mean((2, 3), keepdim=True)  # repeats with the cells: a false landmark
        return (
            kept,
            added - (pattern - pattern.mean(1, keepdim=True)),
            (noise - 1).exp(),
            notes.tanh(),
        )
