"""Starts a runtime by name, or the fastest that works."""

import ctypes
import logging
from pathlib import Path

from mfgan_ros.errors import BackendError, blames_input
from mfgan_ros.model.runtimes import Runtime, Stream

FASTEST_FIRST = ("tensorrt", "torch", "cpu")

logger = logging.getLogger(__name__)


class Choice:
    """Only `auto` ever moves on to another runtime."""

    def __init__(self, backend: str, model: Path, threads: int) -> None:
        self._automatic = backend == "auto"
        self._candidates = list(FASTEST_FIRST) if self._automatic else [backend]
        self._model, self._threads = model, threads
        self.passed_over: dict[str, str] = {}
        self._runtime = self._start_first_that_works()

    @property
    def backend(self) -> str:
        return self._candidates[0]

    def open(self, width: int, height: int, eyes: int = 2) -> Stream:
        while True:
            try:
                return self._runtime.open(width, height, eyes)
            except Exception as error:
                self._pass_over(error)
                self._runtime = self._start_first_that_works()

    def _start_first_that_works(self) -> Runtime:
        while True:
            try:
                runtime = self._start()
            except Exception as error:
                self._pass_over(error)
                continue
            reasons = "".join(f"; not {name}: {why}" for name, why in self.passed_over.items())
            logger.info("running %s on the %s backend%s", self._model.name, self.backend, reasons)
            return runtime

    def _pass_over(self, error: Exception) -> None:
        """Any error: a broken CUDA set-up can show as TypeError, OSError or ValueError too."""
        reason = " ".join(str(error).split()) or type(error).__name__
        if len(self._candidates) == 1:
            if blames_input(error):
                raise error
            raise BackendError(f"the {self.backend} backend cannot start: {reason}") from error
        self.passed_over[self._candidates.pop(0)] = reason

    def _start(self) -> Runtime:
        """Imports late: torch and TensorRT take seconds to load, and may not be installed."""
        if self.backend == "cpu":
            from mfgan_ros.model.runtimes.cpu import CpuRuntime

            return CpuRuntime(self._model, self._threads)
        if self.backend == "tensorrt":
            require_nvidia_driver()
            from mfgan_ros.model.runtimes.tensorrt import TensorRtRuntime

            return TensorRtRuntime(self._model, self._threads)
        if self._automatic:
            require_nvidia_driver()
        try:
            from mfgan_ros.model.runtimes.torch import TorchRuntime
        except ModuleNotFoundError as error:
            raise BackendError(f"{error.name} is missing: pip install '.[train]'") from error
        runtime = TorchRuntime(self._model, self._threads)
        if self._automatic and not runtime.on_gpu:
            raise BackendError("torch sees no GPU")
        return runtime


def require_nvidia_driver() -> None:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise BackendError("there is no NVIDIA driver") from error
