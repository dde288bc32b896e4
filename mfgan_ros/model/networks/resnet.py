"""The paper's generator, read as CycleGAN's nine-block ResNet cut into encoder and decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.image.blocks import BLOCK_PX
from mfgan_ros.model.contract import Kept
from mfgan_ros.model.networks.two_frame import TwoFrame


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, padding_mode="reflect")


def normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        first, second = convolution(width, width), convolution(width, width)
        self.change = nn.Sequential(normalised(first), second, nn.InstanceNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.change(x)


class Resnet(TwoFrame):
    """Both eyes enter as the channels of one image. It needs no tone curve."""

    size_multiple_px = 8

    def __init__(self, width: int = 64, residuals: int = 9) -> None:
        super().__init__()
        self.settings = {"width": width, "residuals": residuals}
        self.features = Kept(1, 4 * width, 4)
        self.encoder = nn.Sequential(
            normalised(convolution(2, width, size=7)),
            normalised(convolution(width, 2 * width, stride=2)),
            normalised(convolution(2 * width, 4 * width, stride=2)),
            *(Residual(4 * width) for _ in range(residuals // 2)),
        )
        self.decoder = nn.Sequential(
            normalised(convolution(8 * width, 4 * width)),
            *(Residual(4 * width) for _ in range(residuals - residuals // 2)),
            normalised(nn.ConvTranspose2d(4 * width, 2 * width, 3, 2, 1, output_padding=1)),
            normalised(nn.ConvTranspose2d(2 * width, width, 3, 2, 1, output_padding=1)),
            convolution(width, 2, size=7),
            nn.Tanh(),
        )

    def encode(self, blocks: Tensor, tone: Tensor) -> list[Tensor]:
        eyes = functional.pixel_shuffle(blocks.permute(0, 3, 1, 2), BLOCK_PX)
        pair = eyes.reshape(-1, 2, *eyes.shape[2:]) / 127.5 - 1
        return [self.encoder(pair.to(next(self.parameters()).dtype))]

    def decode(self, encoded: list[Tensor], previous: Tensor, tone: Tensor) -> Tensor:
        pair = (self.decoder(torch.cat([previous, encoded[0]], 1)).float() + 1) * 127.5
        return functional.pixel_unshuffle(pair.reshape(-1, 1, *pair.shape[2:]), BLOCK_PX)
