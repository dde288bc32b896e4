"""Builds one TensorRT engine, as a process of its own: ONNX_FILE SHAPES_JSON PLAN_FILE."""

import json
import os
import sys
import threading
from pathlib import Path

from mfgan_ros.errors import BackendError
from mfgan_ros.model.contract import Shapes
from mfgan_ros.model.runtimes.engines import import_tensorrt


def build(onnx: Path, shapes: Shapes) -> bytes:
    """A serialised engine for exactly these input shapes, in the precision that the file has."""
    trt, log = import_tensorrt()
    builder = trt.Builder(log)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, log)
    if not parser.parse(onnx.read_bytes()):
        raise BackendError(f"TensorRT cannot parse {onnx}: {parser.get_error(0).desc()}")
    profile = builder.create_optimization_profile()
    for name, shape in shapes.items():
        profile.set_shape(name, shape, shape, shape)
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    if hasattr(trt.BuilderFlag, "REQUIRE_USER_ALLOCATION"):
        # Otherwise TensorRT-RTX may allocate while it runs, which a CUDA graph cannot record.
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError(f"TensorRT could not build an engine from {onnx}")
    return bytes(plan)


def _end_with_the_parent() -> None:
    """Its end of the pipe closes however it dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    onnx_file, shapes_json, plan_file = sys.argv[1:]
    Path(plan_file).write_bytes(build(Path(onnx_file), json.loads(shapes_json)))
