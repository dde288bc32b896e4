"""The CPU runtime: OpenVINO, in int8 where the model has such an export."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.image.blocks import Bytes
from mfgan_ros.model.contract import Contract, Cues, Shapes, is_healthy, previous
from mfgan_ros.model.files import METADATA_KEY, digest, find_export, read_metadata
from mfgan_ros.model.runtimes import Stream, thread_count
from mfgan_ros.model.runtimes.cache import CacheEntry
from mfgan_ros.model.runtimes.daylight import IdleByDay

# Importing OpenVINO imports its model converter, which reports usage over the network. The
# runtime needs no converter and carries on without one.
_CONVERTER = "openvino.tools.ovc"
_modules: dict[str, Any] = sys.modules
_modules.setdefault(_CONVERTER, None)
import openvino  # noqa: E402

if _modules[_CONVERTER] is None:
    del _modules[_CONVERTER]

__all__ = ["CpuRuntime", "openvino"]


class CpuRuntime:
    def __init__(
        self, model: Path, threads: int = 0, precisions: tuple[str, ...] = ("int8", "float32")
    ) -> None:
        self.path = find_export(model, precisions)
        self._threads, self._digest = threads, digest(self.path)
        self._core, self._onnx = openvino.Core(), self.path.read_bytes()
        metadata = read_metadata(self._stored_metadata(), self.path)
        if self.path != model and metadata["checkpoint"] != digest(model):
            raise MfganError(
                f"{model} is damaged, or has changed since {self.path.name} was made from it; "
                "run: mfgan export"
            )
        self.contract = Contract.from_metadata(metadata)

    def open(self, width: int, height: int, eyes: int = 2) -> Stream:
        size = width, height, eyes
        return IdleByDay(
            CpuStream(self._compiled(self.contract.inputs(*size)), self.contract, size)
        )

    def _parsed(self) -> Any:
        """It takes 20 MB, so it is not kept, and a cached model does without it."""
        try:
            return self._core.read_model(self._onnx)
        except RuntimeError as error:
            raise MfganError(f"{self.path} is damaged, or is not an ONNX model") from error

    def _stored_metadata(self) -> str:
        cached = CacheEntry((self._digest,), ".metadata")
        if stored := cached.read():
            return stored.decode()
        model, key = self._parsed(), ["framework", METADATA_KEY]
        text = model.get_rt_info(key).astype(str) if model.has_rt_info(key) else ""
        cached.write(text.encode())
        return text

    def _compiled(self, shapes: Shapes) -> Any:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": thread_count(self._threads, math.prod(shapes["pair"])),
            "INFERENCE_PRECISION_HINT": "f32",  # the default, bfloat16, bands smooth shades
            "ENABLE_CPU_PINNING": False,  # a pinned thread cannot step aside for SLAM
        }
        processor = self._core.get_property("CPU", "FULL_DEVICE_NAME")
        key = self._digest, openvino.__version__, processor, settings, sorted(shapes.items())
        cached = CacheEntry(key, ".openvino")
        if stored := cached.read():
            return self._core.import_model(stored, "CPU", settings)
        model = self._parsed()
        model.reshape({name: list(shape) for name, shape in shapes.items()})
        compiled = self._core.compile_model(model, "CPU", settings)
        cached.write(compiled.export_model().getvalue())
        return compiled


class CpuStream:
    """Two requests take turns, each writing the state that the other reads, so none is copied."""

    def __init__(self, compiled: Any, contract: Contract, size: tuple[int, int, int]) -> None:
        self._contract, self._cues = contract, np.array([Cues()], np.float32)
        shapes = contract.outputs(*size)
        self.pair, self._enhanced = (np.zeros(shapes["enhanced"], np.uint8) for _ in range(2))
        shared: dict[str, Any] = {"pair": self.pair, "cues": self._cues, "enhanced": self._enhanced}
        one, other = (
            {name: np.zeros(shapes[name], np.float32) for name in shapes.keys() - shared}
            for _ in range(2)
        )
        self._turns = []
        for before, after in (one, other), (other, one):
            request = compiled.create_infer_request()
            arrays = shared | after | {previous(name): before[name] for name in contract.state}
            for name in contract.inputs(*size) | shapes:
                request.set_tensor(name, openvino.Tensor(arrays[name], shared_memory=True))
            self._turns.append((request, before, after))

    def step(self, cues: Cues) -> tuple[Bytes, bool]:
        request, _, after = self._turns[0]
        self._cues[0] = cues
        request.infer(share_outputs=True)
        self._turns.reverse()
        return self._enhanced, is_healthy(after[self._contract.health])

    def reset(self) -> None:
        for state in self._turns[0][1].values():
            state.fill(0)
