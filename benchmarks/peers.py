"""Two published low-light enhancers, behind the `Enhancer` interface, for comparison only.

SCI: Ma et al., "Toward Fast, Flexible, and Robust Low-Light Image Enhancement", CVPR 2022.
Zero-DCE++: Li et al., "Learning to Enhance Low-Light Image via Zero-Reference Deep Curve
Estimation", TPAMI 2021. Their weights are not part of this project.

Each is exported whole, from uint8 to uint8, so that no conversion in numpy slows it down.
"""

import io
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.image import Image, Right, as_pair, eyes_of

RUNTIMES = ("openvino", "onnxruntime")


class Sci(nn.Module):
    """Divides the image by an illumination that three small convolutions estimate."""

    weights, prefix = "sci_medium.pt", "enhance."
    colour_axes = (("in_conv.0.weight", 1), ("out_conv.0.weight", 0), ("out_conv.0.bias", 0))

    def __init__(self) -> None:
        super().__init__()
        self.in_conv = nn.Sequential(nn.Conv2d(3, 3, 3, padding=1), nn.ReLU())
        self.conv = nn.Sequential(nn.Conv2d(3, 3, 3, padding=1), nn.BatchNorm2d(3), nn.ReLU())
        self.out_conv = nn.Sequential(nn.Conv2d(3, 3, 3, padding=1), nn.Sigmoid())

    def forward(self, image: Tensor) -> Tensor:
        features = self.in_conv(image)
        illumination = image + self.out_conv(features + self.conv(features))
        return image / illumination.clamp(1e-4, 1)


class SeparableConv(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.depth_conv = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs)
        self.point_conv = nn.Conv2d(inputs, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.point_conv(self.depth_conv(features))


class ZeroDcePlusPlus(nn.Module):
    """Estimates a quadratic tone curve for each pixel at 1/12 scale, and applies it eight times."""

    weights, prefix = "zero_dce_pp.pth", ""
    colour_axes = (
        ("e_conv1.depth_conv.weight", 0),
        ("e_conv1.depth_conv.bias", 0),
        ("e_conv1.point_conv.weight", 1),
        ("e_conv7.point_conv.weight", 0),
        ("e_conv7.point_conv.bias", 0),
    )

    def __init__(self) -> None:
        super().__init__()
        widths = [(3, 32), (32, 32), (32, 32), (32, 32), (64, 32), (64, 32), (64, 3)]
        for number, (inputs, outputs) in enumerate(widths, 1):
            self.add_module(f"e_conv{number}", SeparableConv(inputs, outputs))

    def forward(self, image: Tensor) -> Tensor:
        size = [int(side) for side in image.shape[2:]]
        features = functional.interpolate(image, [max(1, s // 12) for s in size], mode="bilinear")
        layers, skips = list(self.children()), []
        for layer in layers[:4]:
            features = layer(features).relu()
            skips.append(features)
        for layer, skip in zip(layers[4:6], (skips[2], skips[1]), strict=True):
            features = layer(torch.cat([skip, features], 1)).relu()
        curve = layers[6](torch.cat([skips[0], features], 1)).tanh()
        curve = functional.interpolate(curve, size, mode="bilinear", align_corners=True)
        for _ in range(8):
            image = image + curve * (image * image - image)
        return image


PEERS = {"SCI": Sci, "Zero-DCE++": ZeroDcePlusPlus}


class OnBytes(nn.Module):
    """A network on BGR from 0 to 1, as a function of one grey or BGR uint8 image."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        light = image.float() * (1 / 255)
        if image.ndim == 2:
            bgr = self.network(light[None, None].expand(1, 3, -1, -1))[0]
            light = 0.114 * bgr[0] + 0.587 * bgr[1] + 0.299 * bgr[2]
        else:
            light = self.network(light[None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(0)
        return (light * 255 + 0.5).clamp(0, 255).to(torch.uint8)


def load_network(name: str, folder: Path) -> nn.Module:
    network = PEERS[name]()
    saved = torch.load(folder / network.weights, map_location="cpu", weights_only=True)
    weights = {key: saved[network.prefix + key] for key in network.state_dict()}
    for key, axis in network.colour_axes:  # from RGB to BGR once, instead of in every image
        weights[key] = weights[key].flip(axis)
    network.load_state_dict(weights)
    return OnBytes(network).eval()


class Peer:
    """`name` is a key of PEERS, `folder` holds the published weights, and 0 threads means all."""

    def __init__(
        self, name: str, folder: Path, runtime: str = "openvino", threads: int = 0
    ) -> None:
        self._network = load_network(name, Path(folder))
        self._compile = {"openvino": _on_openvino, "onnxruntime": _on_onnxruntime}[runtime]
        self._threads = threads
        self._compiled: dict[tuple[int, ...], Callable[[Image], Image]] = {}

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        if left.shape not in self._compiled:
            self._compiled[left.shape] = self._compile(self._export(left.shape), self._threads)
        enhance = self._compiled[left.shape]
        return as_pair(enhance(np.ascontiguousarray(eye)) for eye in eyes_of(left, right))

    def reset(self) -> None:
        """Each image is enhanced alone, so there is nothing to forget."""

    def _export(self, shape: tuple[int, ...]) -> bytes:
        file, example = io.BytesIO(), torch.zeros(shape, dtype=torch.uint8)
        with warnings.catch_warnings():  # that sizes become constants, which is the intent
            warnings.simplefilter("ignore")
            torch.onnx.export(self._network, (example,), file, input_names=["image"], dynamo=False)
        return file.getvalue()


def _on_openvino(model: bytes, threads: int) -> Callable[[Image], Image]:
    from mfgan_ros.model.runtimes.cpu import openvino

    core = openvino.Core()
    config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(core.read_model(model), "CPU", config).create_infer_request()
    return lambda image: request.infer([image], share_inputs=True)[0]


def _on_onnxruntime(model: bytes, threads: int) -> Callable[[Image], Image]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda image: session.run(None, {"image": image})[0]
