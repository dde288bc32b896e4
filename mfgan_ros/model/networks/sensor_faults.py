"""Layers that take off what one camera's sensor adds. Only a model adapted to it has them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.model.networks.resampling import Filter, cell_mean, separable, smooth_lighting

CLIPPED_AT = 2.0  # times the mean detail, so that a lamp does not darken its whole column
MADE_UP_FOR = 1.1  # what that clipping takes from the bands


class FixedPattern(nn.Module):
    """The same offsets in every image. Other sizes pass unchanged."""

    levels: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        self.register_buffer("levels", torch.zeros(2, 16, rows, columns))

    def forward(self, cells: Tensor) -> Tensor:
        eyes, _, rows, columns = cells.shape
        one = cells.new_ones(1)
        misfit = (one * rows - self.levels.shape[2]).abs() + (
            one * columns - self.levels.shape[3]
        ).abs()
        levels = functional.pad(self.levels.repeat(eyes, 1, 1, 1), (0, columns, 0, rows))
        return cells - levels[:eyes, :, :rows, :columns] * (1 - misfit).relu()


class Banding(nn.Module):
    """An offset for each whole row or column, new in every image.

    A network sees too short a piece of such a band to tell it from the scene.
    """

    def __init__(self, of_columns: bool) -> None:
        super().__init__()
        self.along, self.lighting = 2 if of_columns else 3, smooth_lighting()
        mixed, apart = torch.full((4, 4, 1), 1 / 4), torch.eye(4)[..., None]
        self.within_cell = Filter(
            separable(mixed, apart) if of_columns else separable(apart, mixed)
        )

    def forward(self, cells: Tensor) -> Tensor:
        detail = cells - self.lighting(cell_mean(cells))
        limit = CLIPPED_AT * detail.abs().mean((1, 2, 3), keepdim=True)
        bands = torch.maximum(torch.minimum(detail, limit), -limit).mean(self.along, keepdim=True)
        return cells - MADE_UP_FOR * self.within_cell(bands)
