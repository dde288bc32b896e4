"""The TensorRT runtime: a pair's copies and kernels are one CUDA graph, and the state stays put."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from mfgan_ros.errors import BackendError
from mfgan_ros.image.blocks import Bytes
from mfgan_ros.model.contract import Contract, Cues, dtype_of, is_healthy, previous
from mfgan_ros.model.runtimes.cpu import CpuRuntime
from mfgan_ros.model.runtimes.cuda import Gpu, Queue
from mfgan_ros.model.runtimes.engines import CachedPlan, start_loader
from mfgan_ros.model.runtimes.self_check import require_agreement

LEAST_FREE_MB = 256


class TensorRtRuntime:
    def __init__(self, model: Path, threads: int = 0) -> None:
        self._gpu = Gpu()
        self._gpu.enter()
        self._loader = start_loader(self._gpu.cuda_major)
        self._reference = CpuRuntime(model, threads, precisions=("float16", "float32"))

    def open(self, width: int, height: int, eyes: int = 2) -> "TensorRtStream":
        self._gpu.enter()
        size = width, height, eyes
        shapes = self._reference.contract.inputs(*size)
        cached = CachedPlan(self._reference.path, shapes, self._gpu.name)
        if plan := cached.read():
            try:
                return self._checked_stream(plan, size)
            except BackendError as error:
                self._blame_memory_for(error)  # otherwise `build` says that it was unusable
        plan = cached.build()
        stream = self._checked_stream(plan, size)
        cached.write(plan)
        return stream

    def _blame_memory_for(self, error: BackendError) -> None:
        """TensorRT answers a full GPU as it does a bad engine, and a new one would not help."""
        free_mb = self._gpu.call("cuMemGetInfo") // 2**20
        if "OUT_OF_MEMORY" in str(error) or free_mb < LEAST_FREE_MB:
            raise BackendError(
                f"the GPU is out of memory, with {free_mb} MB free: {error}"
            ) from error

    def _checked_stream(self, plan: bytes, size: tuple[int, int, int]) -> "TensorRtStream":
        contract = self._reference.contract
        stream = TensorRtStream(self._gpu, self._loader, plan, contract, size)
        require_agreement(stream, self._reference.open(*size), "the TensorRT engine")
        return stream


class TensorRtStream:
    def __init__(
        self, gpu: Gpu, loader: Any, plan: bytes, contract: Contract, size: tuple[int, int, int]
    ) -> None:
        self._gpu, self._queue, self._contract = gpu, Queue(gpu), contract
        engine = _succeeded(loader.deserialize_cuda_engine(plan), "load the engine")
        self._context = _succeeded(engine.create_execution_context(), "make a context")
        self._kept_alive = engine, loader  # each must outlive what was made from it
        inputs = contract.inputs(*size)
        shapes = inputs | contract.outputs(*size)
        self._sizes = {n: math.prod(shapes[n]) * np.dtype(dtype_of(n)).itemsize for n in shapes}
        self._addresses = {name: self._queue.device_memory(self._sizes[name]) for name in shapes}

        def pinned(*names: str) -> dict[str, Any]:
            known = filter(shapes.__contains__, names)
            return {n: self._queue.pinned_array(shapes[n], dtype_of(n)) for n in known}

        self._sent, self._fetched = pinned("pair", "cues"), pinned("enhanced", contract.health)
        self.pair = self._sent["pair"]
        for name, shape in inputs.items():
            _succeeded(self._context.set_input_shape(name, shape), f"set the shape of {name}")
        for name, address in self._addresses.items():
            _succeeded(self._context.set_tensor_address(name, address), f"place {name}")
        self.reset()
        self._enqueue()  # the first run allocates, which a graph cannot record
        self._queue.wait()
        self._graph = self._queue.record(self._enqueue)
        self.reset()

    def step(self, cues: Cues) -> tuple[Bytes, bool]:
        self._gpu.enter()
        if self._contract.takes_cues:
            self._sent["cues"][0] = cues
        self._queue.replay(self._graph)
        self._queue.wait()
        return self._fetched["enhanced"], is_healthy(self._fetched[self._contract.health])

    def reset(self) -> None:
        self._gpu.enter()
        for name in self._contract.state:
            self._queue.zero(self._addresses[previous(name)], self._sizes[name])

    def _enqueue(self) -> None:
        queue, addresses, sizes = self._queue, self._addresses, self._sizes
        for name, array in self._sent.items():
            queue.copy(addresses[name], array.ctypes.data, sizes[name])
        _succeeded(self._context.execute_async_v3(queue.handle), "run the engine")
        # Copied and not swapped, because a graph's addresses are fixed.
        for name in self._contract.state:
            queue.copy(addresses[previous(name)], addresses[name], sizes[name])
        for name, array in self._fetched.items():
            queue.copy(array.ctypes.data, addresses[name], sizes[name])


def _succeeded(result: Any, action: str) -> Any:
    if result is None or result is False:
        raise BackendError(f"TensorRT could not {action}")
    return result
