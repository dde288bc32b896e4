"""A checkpoint as ONNX files of one step: (pair, previous state) to (enhanced pair, state)."""

import json
import logging
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from onnxscript import optimizer
from torch import Tensor, nn

from mfgan_ros.errors import MfganError
from mfgan_ros.model.contract import dtype_of, previous
from mfgan_ros.model.files import FORMAT, METADATA_KEY, digest, export_path
from mfgan_ros.model.networks.checkpoint import load_generator
from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.model.networks.quantised import is_calibrated, use_int8
from mfgan_ros.storage.files import staged

OPSET = 18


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


def export_all(checkpoint: Path) -> list[Path]:
    """Write every export beside the checkpoint: float16 is for GPUs, and int8 for CPUs."""
    precisions = ["float32", "float16"]
    if is_calibrated(load_generator(checkpoint)):
        precisions.append("int8")
    else:
        export_path(checkpoint, "int8").unlink(missing_ok=True)  # it was another model's
    outputs = [export_path(checkpoint, each) for each in precisions]
    # Tracing for any image size takes a minute of one core, for each precision.
    with ProcessPoolExecutor(len(outputs), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(partial(export, checkpoint), precisions, outputs))


def export(checkpoint: Path, precision: str, output: Path) -> Path:
    generator = load_generator(checkpoint)
    contract = generator.contract()
    if precision == "float16":
        generator.halve_weights()
    if precision == "int8" and not is_calibrated(generator):
        raise MfganError(f"{checkpoint} has no 8-bit ranges; end its recipe with an int8 stage")
    use_int8(generator, precision == "int8")
    if not all(weight.isfinite().all() for weight in generator.parameters()):
        raise MfganError(f"{checkpoint} has weights that are not finite in {precision}")
    multiple = contract.size_multiple_px
    shapes, doubled = (contract.inputs(n * 10 * multiple, n * 6 * multiple) for n in (1, 2))
    example = tuple(torch.from_numpy(np.zeros(shapes[name], dtype_of(name))) for name in shapes)
    rows, columns = torch.export.dims("rows", "columns", min=1, max=4096)
    free = []
    for name, shape in shapes.items():
        growing = np.flatnonzero(np.not_equal(shape, doubled[name])).tolist()
        sides = zip(growing, (rows, columns), (6, 10), strict=False)
        free.append({axis: shape[axis] // count * side for axis, side, count in sides})
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            FlatStep(generator).eval(),
            example,
            input_names=list(shapes),
            output_names=list(contract.outputs(1, 1)),
            dynamic_shapes=(tuple(free),),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model
    optimizer.optimize(model, input_size_limit=2**24, output_size_limit=2**24)
    for part in model.graph, *model.graph, *model.graph.inputs, *model.graph.outputs:
        part.metadata_props.clear()  # stack traces, with the paths of the exporting machine
    metadata = {"format": FORMAT, "checkpoint": digest(checkpoint), "contract": asdict(contract)}
    model.metadata_props[METADATA_KEY] = json.dumps(metadata)
    with staged(output) as draft:
        program.save(draft, external_data=False)
    return output
