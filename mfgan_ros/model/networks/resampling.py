"""Fixed filters and warps on images whose channels are the pixels of a square cell.

CPU runtimes are slow on one channel and fast on sixteen. So a half-size image travels as cells of
4x4 pixels, and is laid flat only to be sampled from.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.model.networks.quantised import Rounding, rounded

Profile = Callable[[Tensor], Tensor]  # a weight for each distance, in output cells


def gaussian(sigma: float) -> Profile:
    return lambda distance: (-0.5 * (distance / sigma) ** 2).exp()


def tent(distance: Tensor) -> Tensor:
    return (1 - distance.abs()).relu()


def box_of_two() -> Tensor:
    """The kernel that halves an image in cells of 4x4, at a stride of 2."""
    return separable(taps(lambda distance: (distance.abs() < 1 / 8).float(), 4, 4, 2, reach=0))


def taps(profile: Profile, inputs: int, outputs: int, stride: int = 1, reach: int = 1) -> Tensor:
    """One axis of a filter, (outputs, inputs, cells), between cells with so many pixels a side.

    An output cell covers `stride` input cells, and draws on `reach` more at either side.
    """
    cells = torch.arange(-reach, stride + reach)
    sources = (cells + (torch.arange(inputs)[:, None] + 0.5) / inputs) / stride
    targets = (torch.arange(outputs)[:, None, None] + 0.5) / outputs
    weights = profile(sources - targets)
    return weights / weights.sum((1, 2), keepdim=True)


def separable(down: Tensor, across: Tensor | None = None) -> Tensor:
    """The convolution kernel of a filter's `taps` along either axis."""
    across = down if across is None else across
    return torch.einsum("aby,cdx->acbdyx", down, across).flatten(0, 1).flatten(1, 2)


class Filter(nn.Module):
    """A convolution that is not learned, and repeats the cells along the image's edge."""

    kernel: Tensor

    def __init__(self, kernel: Tensor, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.stride, self.groups = stride, groups
        self.register_buffer("kernel", kernel.repeat(groups, 1, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if reach := (self.kernel.shape[-1] - self.stride) // 2:
            x = functional.pad(x, [reach] * 4, "replicate")
        return functional.conv2d(x, self.kernel, None, self.stride, groups=self.groups)


class ByteFilter(nn.Module):
    """A fixed convolution that runs in int8 with the learned layers. It pads with zeros."""

    kernel: Tensor

    def __init__(self, kernel: Tensor, rounding: Rounding, stride: int = 1) -> None:
        super().__init__()
        self.round, self.stride = rounding, stride
        self.register_buffer("kernel", kernel, persistent=False)

    def forward(self, x: Tensor, channels_last: bool = False) -> Tensor:
        """The kernel holds whole numbers, so every precision has the same one."""
        kernel, x = self.kernel, self.round(x)
        x = x.permute(0, 3, 1, 2) if channels_last else x  # after rounding, bytes stay in place
        if self.round.active:
            kernel = rounded(kernel, torch.ones(len(kernel), device=x.device), torch.int8)
        padding = (kernel.shape[-1] - self.stride) // 2
        return functional.conv2d(x, kernel, None, self.stride, padding)


def blur(sigma_cells: float, reach: int = 1, channels: int = 1) -> Filter:
    return Filter(separable(taps(gaussian(sigma_cells), 1, 1, reach=reach)), groups=channels)


def smooth_lighting() -> Filter:
    """From each cell's mean to its pixels, with only what changes over more than about 30 px."""
    return Filter(separable(taps(gaussian(1.1), 1, 4, reach=2)))


def cell_mean(cells: Tensor) -> Tensor:
    """As a matrix product over four cells at once, which CPU runtimes do three times as fast."""
    eyes, pixels, rows, columns = cells.shape
    means = torch.eye(4, device=cells.device).repeat_interleave(pixels, 0) / pixels
    fours = cells.permute(0, 2, 3, 1).reshape(-1, 4 * pixels)
    return (fours @ means).reshape(eyes, 1, rows, columns)


class Doubling(nn.Module):
    """A flow at twice the size. A CPU runtime takes ten times as long to interpolate it."""

    def __init__(self) -> None:
        super().__init__()
        self.spread = _spreading(2)

    def forward(self, flow: Tensor) -> Tensor:
        eyes, _, rows, columns = flow.shape
        fours = self.spread(flow).permute(0, 2, 3, 1).reshape(-1, columns, 2, 4)
        return fours.transpose(1, 2).reshape(eyes, 2 * rows, 2 * columns, 2).permute(0, 3, 1, 2)


def _spreading(side: int) -> Filter:
    """From a flow's cells to `side` x `side` places in each, with x and y side by side."""
    spread = separable(taps(tent, 1, side, reach=int(side > 1)))
    return Filter((spread[:, None] * torch.eye(2)[:, :, None, None]).flatten(0, 1))


def flat(cells: Tensor) -> Tensor:
    eyes, _, rows, columns = cells.shape
    pixels = cells.permute(0, 2, 3, 1).reshape(eyes * rows, columns, 4, 4).transpose(1, 2)
    return pixels.reshape(eyes, 1, 4 * rows, 4 * columns)


def stacked(*maps: Tensor) -> Tensor:
    """Joins channels. Without rows, a CPU runtime copies whole planes instead of single values."""
    return torch.cat([each.flatten(2) for each in maps], 1).unflatten(2, maps[0].shape[2:])


def parts(maps: Tensor, *channels: int) -> list[Tensor]:
    """The reverse of `stacked`."""
    return [each.unflatten(2, maps.shape[2:]) for each in maps.flatten(2).split(channels, 1)]


def compressed(sizes: Tensor) -> Tensor:
    """Much like a logarithm around 1, and far cheaper."""
    return 4 * sizes.sqrt().sqrt() - 4


class Warp(nn.Module):
    """Samples a flat image where a flow points, straight into cells of `side` x `side` pixels.

    The flow has one x and y for each cell, in the camera's pixels, of which a cell spans `cell_px`.
    """

    def __init__(self, cell_px: int, side: int = 4, mode: str = "bilinear") -> None:
        super().__init__()
        self.cell_px, self.side, self.mode = cell_px, side, mode
        self.spread = _spreading(side) if side > 1 else nn.Identity()

    def forward(self, image: Tensor, flow: Tensor, outside: str = "border") -> Tensor:
        """With several channels, `side` must be 1."""
        eyes, _, rows, columns = flow.shape
        cells = torch.cat([flow.new_ones(1) * count for count in (columns, rows)])
        scale = (2 / self.cell_px / cells).repeat(columns * self.side**2)
        grid = self.spread(flow).permute(0, 2, 3, 1).reshape(eyes, rows, -1) * scale
        grid = (grid + self._places(rows, columns, flow.device)).reshape(eyes, rows, -1, 2)
        samples = functional.grid_sample(image, grid, self.mode, outside, align_corners=False)
        if self.side == 1:
            return samples
        return samples.reshape(eyes, rows, columns, -1).permute(0, 3, 1, 2)

    def _places(self, rows: int, columns: int, device: torch.device) -> Tensor:
        """(rows, columns * side * side * 2): each pixel's own x and y, from -1 to 1."""
        side = self.side
        x, y = (
            (torch.arange(side * cells, device=device) + 0.5) * 2 / (side * cells) - 1
            for cells in (columns, rows)
        )
        shape = rows, columns, side, side
        x, y = x.reshape(1, -1, 1, side).expand(shape), y.reshape(-1, 1, side, 1).expand(shape)
        return torch.stack([x, y], -1).flatten(1)
