"""The paper's loss terms. Pairs are (batch, 2, height, width) in 0..1."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

SSIM_SHARE = 0.8  # the paper's alpha
GRID_PX = 4


class Flows(NamedTuple):
    """Each is (..., 3, height, width): x and y offsets to the same point, and 1 where it shows."""

    temporal: Tensor  # (batch, 2, ...), from each current eye to its previous frame
    stereo: Tensor  # (batch, ...), from the current left eye to the right one


def least_squares(verdicts: Tensor, real: bool) -> Tensor:
    return (verdicts - float(real)).square().mean()


def dissimilarity(a: Tensor, b: Tensor, valid: Tensor | None = None) -> Tensor:
    """The paper's F: a mix of SSIM over 3x3 windows and L1, averaged where `valid`."""
    mean_a, mean_b = _window_mean(a), _window_mean(b)
    product, squares = mean_a * mean_b, mean_a.square() + mean_b.square()
    covariance = _window_mean(a * b) - product
    variances = _window_mean(a.square() + b.square()) - squares
    ssim = (2 * product + 0.01**2) * (2 * covariance + 0.03**2)
    ssim = ssim / ((squares + 0.01**2) * (variances + 0.03**2))
    error = SSIM_SHARE * (1 - ssim) / 2 + (1 - SSIM_SHARE) * (a - b).abs()[..., 1:-1, 1:-1]
    if valid is None:
        return error.mean()
    valid = valid[..., 1:-1, 1:-1]
    return (error * valid).sum() / valid.sum().clamp(min=1)


def warped(images: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """(n, 1, height, width) images sampled where the offsets point, and whether that is inside."""
    height, width = images.shape[-2:]
    x = offsets[:, 0] + torch.arange(width, device=images.device)
    y = offsets[:, 1] + torch.arange(height, device=images.device)[:, None]
    grid = torch.stack([x * (2 / (width - 1)), y * (2 / (height - 1))], -1) - 1
    inside = grid.abs().amax(-1)[:, None] <= 1 + 1e-6
    return functional.grid_sample(images, grid, "bilinear", "border", True), inside


def along_flow(source: Tensor, target: Tensor, flow: Tensor) -> Tensor:
    """How much `target` differs from `source` warped onto it, where both show the same point."""
    size = target.shape[-2:]
    offsets, shows = flow.reshape(-1, 3, *size).split([2, 1], 1)
    moved, inside = warped(source.reshape(-1, 1, *size), offsets)
    return dissimilarity(moved, target.reshape(-1, 1, *size), shows * inside)


def temporal(previous: Tensor, current: Tensor, flows: Flows) -> Tensor:
    return along_flow(previous, current, flows.temporal)


def stereo(current: Tensor, flows: Flows) -> Tensor:
    return along_flow(current[:, 1], current[:, 0], flows.stereo)


def consistency(clip: Tensor, flows: Flows) -> dict[str, Tensor]:
    """Both terms for the last pair of a clip. A lone pair has no temporal one."""
    terms = {"temporal": temporal(clip[-2], clip[-1], flows)} if len(clip) > 1 else {}
    return terms | {"stereo": stereo(clip[-1], flows)}


def distance(enhanced: Tensor, target: Tensor) -> Tensor:
    """Each pair's RMS error, so that the hopelessly dark ones do not drown the others."""
    return ((enhanced - target).square().mean((-3, -2, -1)) + 1e-6).sqrt().mean()


def grid_pattern(enhanced: Tensor, target: Tensor) -> Tensor:
    """The error that repeats with the network's blocks. SLAM would track it as a landmark."""
    error = (enhanced - target).unflatten(-1, (-1, GRID_PX)).mean(-2)
    tile = error.unflatten(-2, (-1, GRID_PX)).mean(-3)
    return distance(tile, tile.mean((-2, -1), keepdim=True))


def _window_mean(x: Tensor) -> Tensor:
    rows = x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]  # several times faster than pooling
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
