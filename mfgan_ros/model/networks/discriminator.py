"""PatchGAN: one verdict for each 70x70 patch of each eye."""

from torch import Tensor, nn


class PatchCritic(nn.Module):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(1, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        for inputs, stride in (width, 2), (2 * width, 2), (4 * width, 1):
            widen = nn.Conv2d(inputs, 2 * inputs, 4, stride, 1)
            layers += [widen, nn.InstanceNorm2d(2 * inputs), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))

    def forward(self, pairs: Tensor) -> Tensor:
        """(batch, 2, height, width) in 0..1 to (2 * batch, 1, rows, columns); real is 1."""
        return self.layers(pairs.flatten(0, 1)[:, None] * 2 - 1).float()
