"""Optical flow from a new, noisy image to the kept one: a coarse search, then Lucas-Kanade.

Small networks only choose how far to trust each explicit estimate, so the flow has no learned bias.
Both images are a quarter of the camera's size, and the flow has one vector for each 16 px cell.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.model.networks.quantised import Convolution
from mfgan_ros.model.networks.resampling import (
    Doubling,
    Filter,
    Warp,
    blur,
    compressed,
    gaussian,
    parts,
    separable,
    stacked,
    taps,
)

CELL_PX = 16
SEARCH_CELLS = 3  # in every direction from the expected place
DETAIL_PX = 4.5  # the scale of what Lucas-Kanade aligns
FAINTEST = 0.02  # grey levels


def chooser(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """Its outputs start near zero."""
    last = Convolution(width, outputs, size=1, scale=0.1)
    return nn.Sequential(Convolution(inputs, width), nn.ReLU(), last)


def length(vectors: Tensor) -> Tensor:
    return compressed(vectors.abs().sum(1, keepdim=True) + 0.1)


def chosen(logits: Tensor, changes: list[Tensor]) -> Tensor:
    """The sum of the changes, each taken from none to two times."""
    shares = parts(2 * logits.float().sigmoid(), *[1] * len(changes))
    return torch.as_tensor(sum(a * b for a, b in zip(shares, changes, strict=True)))


class Search(nn.Module):
    """Compares 64 px windows at every offset around the flow that the last pair predicts."""

    offsets: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        side = 2 * SEARCH_CELLS + 1
        self.warp, self.near, self.wide = Warp(CELL_PX, side=1), blur(1.2, 2, 2), blur(1.2, 2, 2)
        self.shifts = Filter(torch.eye(side**2).reshape(-1, 1, side, side))
        steps = CELL_PX * torch.arange(-SEARCH_CELLS, SEARCH_CELLS + 1.0)
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).reshape(2, -1, 1, 1)
        self.enlarge = Doubling()
        self.expected = Filter(offsets)
        self.narrow, self.context = Convolution(side**2, width, 1), Convolution(5, width, 1)
        self.down = Convolution(width, width, stride=2)
        self.whole = Convolution(width, width, 1)
        self.around = Convolution(width, width)
        self.choose = chooser(width, width, side**2 + 3)

    def forward(self, new: Tensor, kept: Tensor, guess: Tensor, frames: Tensor) -> Tensor:
        views = stacked(new, self.warp(kept, guess))
        detail = views - self.near(views)
        here, there = parts(detail / (self.near(detail.abs()) + FAINTEST), 1, 1)
        costs = functional.avg_pool2d((self.shifts(there) - here).abs(), 4, 2, 1)
        fits = costs.mean(1, keepdim=True) - costs
        guess, frames = (functional.avg_pool2d(each, 2) for each in (guess, frames))
        smoothing = self.wide(guess) - guess
        facts = stacked(guess / 32, smoothing / 8, frames.clamp(max=3.0) / 3)
        local = (self.narrow(3 * fits) + self.context(facts)).relu()
        far = self.down(local).relu()
        far = (self.around(far) + self.whole(far.mean((2, 3), keepdim=True))).relu()
        logits = self.choose(local + functional.interpolate(far, size=local.shape[2:])).float()
        votes, keeps, trust = parts(logits, fits.shape[1], 1, 2)
        found = self.expected((14 * fits + 3 * votes).softmax(1))
        # Trust in the guess starts at 0.94, and is always below 1, so that it cannot run away.
        flow = guess * (keeps + 2.75).sigmoid() + chosen(trust, [found, smoothing / 2])
        return self.enlarge(flow)


def _detail(sigma_cells: float) -> Tensor:
    """Kernels for the smoothed image at four places in a cell, and for its slopes along x and y."""
    profile, half_px = gaussian(sigma_cells), 0.5 / CELL_PX
    slope = taps(lambda d: profile(d - half_px), 4, 2) - taps(lambda d: profile(d + half_px), 4, 2)
    smooth = taps(profile, 4, 2)
    return torch.cat([separable(smooth), separable(smooth, slope), separable(slope, smooth)])


class LucasKanade(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # A band without the mean, so that a change of light does not look like motion.
        band = _detail(DETAIL_PX / CELL_PX) - _detail(0.7)
        self.values, self.with_slopes = Filter(band[:4]), Filter(band)
        self.warp = Warp(CELL_PX)
        self.near, self.far = blur(0.8, 1, 8), blur(2.2, 4, 8)
        self.choose = chooser(8, width, 5)

    def forward(
        self, new: Tensor, kept: Tensor, flow: Tensor, guess: Tensor, frames: Tensor
    ) -> Tensor:
        moved, x, y = parts(self.with_slopes(self.warp(kept, flow)), 4, 4, 4)
        change = self.values(new) - moved
        variance = (change * change).mean(1, keepdim=True) + FAINTEST**2
        products = [
            (a * b).mean(1, keepdim=True)
            for a, b in ((x, x), (y, y), (x, y), (x, change), (y, change))
        ]
        evidence = products[0] + products[1] + 1e-4 * variance
        terms = stacked(*products, evidence, flow * evidence) / variance
        changes = [(guess - flow) * 0.2]
        facts = [frames.clamp(max=6.0) / 3, length(guess - flow)]
        for window in self.near, self.far:
            xx, yy, xy, along_x, along_y, weight, weighted = parts(window(terms), *[1] * 6, 2)
            xx, yy = xx + 0.05 * weight, yy + 0.05 * weight  # an edge alone fixes one direction
            step = stacked(yy * along_x - xy * along_y, xx * along_y - xy * along_x)
            step = (step / (xx * yy - xy * xy)).clamp(-CELL_PX, CELL_PX)
            smoothing = weighted / weight - flow
            changes += [step * 0.6, smoothing * 0.4]
            facts += [compressed((4 * weight).clamp(max=30.0)), length(step), length(smoothing)]
        return flow + chosen(self.choose(stacked(*facts)), changes)


class Motion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.search, self.refine = Search(2 * width), LucasKanade(width)

    def forward(
        self, new: Tensor, quarter: Tensor, sixteenth: Tensor, guess: Tensor, frames: Tensor
    ) -> list[Tensor]:
        """A coarse and a fine flow, from `new` in cells to a flat image of so many `frames`."""
        coarse = self.search(new.mean(1, keepdim=True), sixteenth, guess, frames)
        return [coarse, self.refine(new, quarter, coarse.detach(), guess, frames)]
