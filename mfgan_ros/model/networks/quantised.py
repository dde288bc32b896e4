"""Layers that run in floating point, or rounded as an int8 runtime would round them."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

# Seven bits: processors without VNNI add two 8-bit products in 16 bits, and would saturate.
WEIGHT_LIMIT = 63


def rounded(x: Tensor, step: Tensor, dtype: torch.dtype) -> Tensor:
    """`x` in whole steps (one, or one for each row), with a gradient that ignores the rounding."""
    if torch.onnx.is_in_onnx_export():
        zero = torch.zeros(step.shape, dtype=dtype)
        for operator, result in ("QuantizeLinear", dtype), ("DequantizeLinear", torch.float32):
            x = torch.onnx.ops.symbolic(
                operator, (x, step, zero), {"axis": 0}, dtype=result, shape=x.shape
            )
        return x
    limits = torch.iinfo(dtype)
    step = step.reshape(-1, 1, 1, 1)
    steps = functional.hardtanh(x.float() / step, limits.min, limits.max)
    return (steps + (steps.round() - steps).detach()) * step


class Rounding(nn.Module):
    """Rounds activations to 8 bits. Without a `peak`, the range is learned by `calibrating`."""

    peak: Tensor

    def __init__(self, signed: bool = False, peak: float = 0.0) -> None:
        super().__init__()
        self.dtype = torch.int8 if signed else torch.uint8
        self.fixed = peak > 0
        self.active = self.observing = False
        self.observations = 0
        self.register_buffer("peak", torch.tensor(peak))

    def forward(self, x: Tensor) -> Tensor:
        if self.observing and not self.fixed:
            magnitudes = x.detach().abs().flatten().float()
            # A typical batch's range. The rarest peaks would cost the shadows their precision.
            peak = magnitudes.topk(1 + len(magnitudes) // 2000).values[-1].clamp(min=1e-3)
            self.observations += 1
            self.peak.lerp_(peak, 1 / self.observations)
        if not self.active:
            return x
        return rounded(x, self.peak / torch.iinfo(self.dtype).max, self.dtype)


class Convolution(nn.Module):
    """A convolution whose weight is stored as a matrix, which is what the Muon optimiser takes."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, stride: int = 1, scale: float = 1.0
    ) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        self.active = False
        fan_in = size * size * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * (scale / fan_in**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.unflatten(1, (self.size, self.size, -1)).permute(0, 3, 1, 2)
        if self.active:
            steps = self.weight.detach().abs().amax(1).clamp(min=1e-6) / WEIGHT_LIMIT
            kernel = rounded(kernel, steps, torch.int8)
        return functional.conv2d(
            x.to(kernel.dtype), kernel, self.bias, self.stride, (self.size - 1) // 2
        )


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(Convolution(inputs, outputs, size, stride), nn.ReLU(), Rounding())


def doubling(inputs: int, outputs: int) -> nn.Sequential:
    # Nearest neighbour is the one way up that stays in 8 bits; the next 3x3 layer smooths it.
    narrow = Convolution(inputs, outputs, size=1)
    return nn.Sequential(narrow, Rounding(signed=True), nn.Upsample(scale_factor=2.0))


def is_calibrated(network: nn.Module) -> bool:
    """Whether the network has 8-bit layers and knows all their ranges."""
    peaks = [float(layer.peak) for layer in network.modules() if isinstance(layer, Rounding)]
    return bool(peaks) and min(peaks) > 0


def runs_in_int8(network: nn.Module) -> bool:
    return any(isinstance(layer, Rounding) and layer.active for layer in network.modules())


def use_int8(network: nn.Module, active: bool = True) -> None:
    for layer in network.modules():
        if isinstance(layer, Rounding | Convolution):
            layer.active = active


@contextmanager
def calibrating(network: nn.Module) -> Iterator[None]:
    """Learn each activation's range from whatever runs through the network in this block."""
    use_int8(network, False)
    learners = [m for m in network.modules() if isinstance(m, Rounding) and not m.fixed]
    for layer in learners:
        layer.peak.zero_()
        layer.observing, layer.observations = True, 0
    with torch.no_grad():
        yield
    for layer in learners:
        layer.observing = False
