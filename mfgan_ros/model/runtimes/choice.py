"""Compiles a model on the runtime that is named, or on the fastest that can.

What happens when a runtime fails later, while it runs, is up to the caller.
"""

import ctypes
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from mfgan_ros.errors import BackendError, blames_input
from mfgan_ros.model.runtimes import Runtime, Stream

FASTEST_FIRST = ("tensorrt", "torch", "cpu")

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Choice:
    def __init__(self, backend: str, model: Path, threads: int) -> None:
        self.passed_over: dict[str, str] = {}
        self._backends = FASTEST_FIRST if backend == "auto" else (backend,)
        self._model, self._threads = model, threads
        self._runtime: Runtime | None = None
        self._with_fastest(lambda runtime: runtime)

    @property
    def backend(self) -> str:
        return self._backends[len(self.passed_over)]

    def open(self, width: int, height: int, eyes: int = 2) -> Stream:
        return self._with_fastest(lambda runtime: runtime.open(width, height, eyes))

    def _with_fastest(self, use: Callable[[Runtime], Result]) -> Result:
        while True:
            try:
                self._runtime = self._runtime or self._start()
                return use(self._runtime)
            except Exception as error:  # a broken CUDA set-up can show as any kind
                reason = " ".join(str(error).split()) or type(error).__name__
                if self.backend != self._backends[-1]:
                    self.passed_over[self.backend], self._runtime = reason, None
                elif blames_input(error):
                    raise
                else:
                    message = f"the {self.backend} backend cannot start: {reason}"
                    raise BackendError(message) from error

    def _start(self) -> Runtime:
        needs_gpu = self.backend == "tensorrt" or self.backend != self._backends[-1]
        runtime = _start(self.backend, self._model, self._threads, needs_gpu)
        reasons = "".join(f"; not {name}: {why}" for name, why in self.passed_over.items())
        logger.info("running %s on the %s backend%s", self._model.name, self.backend, reasons)
        return runtime


def _start(backend: str, model: Path, threads: int, needs_gpu: bool) -> Runtime:
    """Imports late: torch and TensorRT take seconds to load, and may not be installed."""
    if needs_gpu:
        require_nvidia_driver()
    if backend == "cpu":
        from mfgan_ros.model.runtimes.cpu import CpuRuntime

        return CpuRuntime(model, threads)
    if backend == "tensorrt":
        from mfgan_ros.model.runtimes.tensorrt import TensorRtRuntime

        return TensorRtRuntime(model, threads)
    try:
        from mfgan_ros.model.runtimes.torch import TorchRuntime
    except ModuleNotFoundError as error:
        raise BackendError(f"{error.name} is missing: pip install '.[train]'") from error
    runtime = TorchRuntime(model, threads)
    if needs_gpu and not runtime.on_gpu:
        raise BackendError("torch sees no GPU")
    return runtime


def require_nvidia_driver() -> None:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise BackendError("there is no NVIDIA driver") from error
