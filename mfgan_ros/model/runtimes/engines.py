"""Gets TensorRT engines built, and caches them. Building needs no GPU with TensorRT-RTX."""

import importlib
import json
import logging
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any

from mfgan_ros.errors import BackendError
from mfgan_ros.model.contract import Shapes
from mfgan_ros.model.files import digest
from mfgan_ros.model.runtimes.cache import CacheEntry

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
    """In a child process, because TensorRT's builder holds the GIL for seconds and keeps 0.9 GB."""
    with tempfile.NamedTemporaryFile() as plan:
        command = [sys.executable, "-m", f"{__package__}.builder", str(onnx), json.dumps(shapes)]
        with subprocess.Popen(
            [*command, plan.name], stdin=PIPE, stdout=PIPE, stderr=STDOUT
        ) as child:
            assert child.stdout
            printed = child.stdout.read().decode(errors="replace").strip()
            if status := child.wait():
                reason = printed.rpartition("\n")[2].removeprefix("mfgan_ros.errors.BackendError: ")
                raise BackendError(reason or f"TensorRT's builder ended with status {status}")
        return plan.read()


class CachedPlan(CacheEntry):
    """An engine's file. It holds only for one model, TensorRT version, GPU and shape."""

    def __init__(self, onnx: Path, shapes: Shapes, gpu_name: str) -> None:
        self._onnx, self._shapes = onnx, shapes
        trt, _ = import_tensorrt()
        super().__init__((digest(onnx), trt.__name__, trt.__version__, gpu_name, shapes), ".engine")

    def build(self) -> bytes:
        why = "the cached one is unusable" if os.access(self.path, os.F_OK) else "none is cached"
        logger.info("building a TensorRT engine, as %s; this can take minutes", why)
        return build_plan(self._onnx, self._shapes)
