"""Builds TensorRT engines from ONNX, and caches them. Building needs no GPU with TensorRT-RTX."""

import hashlib
import importlib
import logging
import os
from functools import cache
from pathlib import Path
from typing import Any

from mfgan_ros.errors import BackendError
from mfgan_ros.files import cache_folder, staged
from mfgan_ros.models_on_disk import digest
from mfgan_ros.runtimes.contract import Shapes

PACKAGES = ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")
OLDEST_VERSION = (10, 3)  # of `tensorrt`; TensorRT-RTX counts from 1

logger = logging.getLogger(__name__)


@cache
def import_tensorrt() -> tuple[Any, Any]:
    """The module, and the one logger that a process may give it."""
    reasons = []
    for package in PACKAGES:
        try:
            trt = importlib.import_module(package)
        except ImportError as error:
            reasons.append(f"TensorRT cannot be imported ({error}); see docs/install.md")
            continue
        version = tuple(map(int, trt.__version__.split(".")[:2]))
        if package != "tensorrt" or version >= OLDEST_VERSION:
            return trt, trt.Logger(trt.Logger.ERROR)
        oldest = ".".join(map(str, OLDEST_VERSION))
        reasons.append(f"TensorRT is {trt.__version__}; install {oldest} or later")
    raise BackendError(reasons[0])


def start_loader(driver_cuda_major: int) -> Any:
    """On too old a driver, TensorRT 11 makes a loader that crashes the process when it is freed."""
    trt, log = import_tensorrt()
    name = trt.__name__.removesuffix("_bindings")
    # Only pip's wheels say which CUDA they are for. JetPack's TensorRT comes with its driver.
    wheels = Path(trt.__file__).parents[1].glob(f"{name}_cu[0-9][0-9]_libs-*")
    needed = min((int(wheel.name.removeprefix(f"{name}_cu")[:2]) for wheel in wheels), default=0)
    if needed > driver_cuda_major:
        raise BackendError(
            f"TensorRT is for CUDA {needed} but the driver is for CUDA {driver_cuda_major}; "
            f"update the driver, or replace TensorRT with tensorrt-cu{driver_cuda_major}"
        )
    return trt.Runtime(log)


def build_plan(onnx: Path, shapes: Shapes) -> bytes:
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


class CachedPlan:
    """An engine's file. It holds only for one model, TensorRT version, GPU and shape."""

    def __init__(self, onnx: Path, shapes: Shapes, gpu_name: str) -> None:
        self._onnx, self._shapes = onnx, shapes
        trt, _ = import_tensorrt()
        key = repr((digest(onnx), trt.__name__, trt.__version__, gpu_name, shapes))
        self.path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.engine"

    def read(self) -> bytes | None:
        """Checked first, because TensorRT may crash on a damaged engine instead of refusing it."""
        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else None

    def build(self) -> bytes:
        why = "the cached one is unusable" if os.access(self.path, os.F_OK) else "none is cached"
        logger.info("building a TensorRT engine, as %s; this can take minutes", why)
        return build_plan(self._onnx, self._shapes)

    def write(self, plan: bytes) -> None:
        try:
            with staged(self.path) as draft:
                draft.write_bytes(hashlib.sha256(plan).digest() + plan)
        except OSError as error:
            logger.warning("the engine is not cached (%s); set XDG_CACHE_HOME", error)
