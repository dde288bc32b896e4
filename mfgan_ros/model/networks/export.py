"""A checkpoint as ONNX files of one step: (pair, previous state) to (enhanced pair, state)."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxscript import ir, optimizer
from torch import Tensor, nn

from mfgan_ros.errors import MfganError
from mfgan_ros.model.contract import Contract, Shapes, dtype_of, previous
from mfgan_ros.model.files import FORMAT, METADATA_KEY, SHIPPED_MODEL, digest, export_path
from mfgan_ros.model.networks.checkpoint import load_generator
from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.model.networks.quantised import is_calibrated, use_int8
from mfgan_ros.storage.files import staged

OPSET = 18

logger = logging.getLogger(__name__)


class FlatStep(nn.Module):
    """A step with its tensors in the order of the contract."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        contract = self.generator.contract()
        inputs = dict(zip(contract.inputs(1, 1), tensors, strict=True))
        state = {name: inputs[previous(name)] for name in contract.state}
        cues = inputs.get("cues", torch.empty(0))
        enhanced, state, healthy = self.generator.step_on_bytes(inputs["pair"], state, cues)
        return enhanced, healthy, *(state[name] for name in contract.state)


def export_all(checkpoint: Path, alike: Sequence[Path] = ()) -> list[Path]:
    """Write every export beside the checkpoint: float16 is for GPUs, and int8 for CPUs."""
    precisions = ["float32", "float16"]
    if is_calibrated(load_generator(checkpoint)):
        precisions.append("int8")
    else:
        export_path(checkpoint, "int8").unlink(missing_ok=True)  # it was another model's
    return [export(checkpoint, each, export_path(checkpoint, each), alike) for each in precisions]


def export(checkpoint: Path, precision: str, output: Path, alike: Sequence[Path] = ()) -> Path:
    """Tracing takes a minute, but other weights fit the graph of any checkpoint that is `alike`."""
    generator = load_generator(checkpoint)
    contract = generator.contract()
    if precision == "float16":
        generator.halve_weights()
    if precision == "int8" and not is_calibrated(generator):
        raise MfganError(f"{checkpoint} has no 8-bit ranges; end its recipe with an int8 stage")
    use_int8(generator, precision == "int8")
    if not all(weight.isfinite().all() for weight in generator.parameters()):
        raise MfganError(f"{checkpoint} has weights that are not finite in {precision}")
    graphs = (
        export_path(other, precision)
        for other in (SHIPPED_MODEL, *alike)
        if not checkpoint.samefile(other) and load_generator(other).settings == generator.settings
    )
    graph = next(filter(Path.exists, graphs), None)
    model = ir.load(graph) if graph else trace(generator)
    for value, weight in _weights(model, generator):
        value.const_value = ir.tensor(weight.numpy(), name=value.name)
    metadata = {"format": FORMAT, "checkpoint": digest(checkpoint), "contract": asdict(contract)}
    model.metadata_props[METADATA_KEY] = json.dumps(metadata)
    with staged(output) as draft:
        ir.save(model, draft, format="protobuf")
    return output


def trace(generator: Generator) -> ir.Model:
    """The graph of one step, in which each weight keeps its name."""
    logger.info("Tracing the network, which takes about a minute")
    contract = generator.contract()
    sizes = {"width": 10, "height": 6, "eyes": 2}
    shapes = _shapes(contract, **sizes)
    free: dict[str, dict[int, Any]] = {name: {} for name in shapes}
    for size, count in sizes.items():
        halved = _shapes(contract, **sizes | {size: count // 2})
        symbol = torch.export.Dim(size, min=1, max=4096)
        for name, shape in shapes.items():
            for axis in np.flatnonzero(np.not_equal(shape, halved[name])).tolist():
                free[name][axis] = shape[axis] // count * symbol
    example = tuple(torch.from_numpy(np.zeros(shapes[name], dtype_of(name))) for name in shapes)
    for chatty in "torch.onnx", "onnx_ir":
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            FlatStep(generator).eval(),
            example,
            input_names=list(shapes),
            output_names=list(contract.outputs(1, 1)),
            dynamic_shapes=(tuple(free.values()),),
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model
    model.graph.inputs.extend(value for value, _ in _weights(model, generator))  # never folded
    optimizer.optimize(model, input_size_limit=2**24, output_size_limit=2**24)
    del model.graph.inputs[len(shapes) :]
    for part in model.graph, *model.graph, *model.graph.inputs, *model.graph.outputs:
        part.metadata_props.clear()  # stack traces, with the paths of the exporting machine
    return model


def _shapes(contract: Contract, width: int, height: int, eyes: int) -> Shapes:
    multiple = contract.size_multiple_px
    return contract.inputs(width * multiple, height * multiple, eyes)


def _weights(model: ir.Model, generator: Generator) -> list[tuple[ir.Value, Tensor]]:
    values, weights = model.graph.initializers, FlatStep(generator).state_dict()
    return [(values[name], weight) for name, weight in weights.items() if name in values]
