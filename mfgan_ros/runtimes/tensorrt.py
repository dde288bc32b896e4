"""The TensorRT runtime: a pair's copies and kernels are one CUDA graph, and the state stays put."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.blocks import Bytes
from mfgan_ros.errors import BackendError
from mfgan_ros.models_on_disk import INPUTS, OUTPUTS
from mfgan_ros.runtimes.cpu import CpuRuntime
from mfgan_ros.runtimes.cuda import Gpu, Queue
from mfgan_ros.runtimes.engines import CachedPlan, start_loader
from mfgan_ros.runtimes.self_check import require_agreement


class TensorRtRuntime:
    def __init__(self, model: Path, threads: int = 0) -> None:
        self._gpu = Gpu()
        self._gpu.enter()
        self._loader = start_loader(self._gpu.cuda_major)
        self._reference = CpuRuntime(model, threads, precisions=("float16", "float32"))

    def open(self, width: int, height: int) -> "TensorRtStream":
        self._gpu.enter()
        shapes = self._reference.contract.shapes(width, height)
        cached = CachedPlan(self._reference.path, shapes, self._gpu.name)
        if plan := cached.read():
            try:
                return self._checked_stream(plan, width, height)
            except BackendError:
                pass  # `build` says that it was unusable
        plan = cached.build()
        stream = self._checked_stream(plan, width, height)
        cached.write(plan)
        return stream

    def _checked_stream(self, plan: bytes, width: int, height: int) -> "TensorRtStream":
        shapes = self._reference.contract.shapes(width, height)
        stream = TensorRtStream(self._gpu, self._loader, plan, shapes)
        require_agreement(stream, self._reference.open(width, height), "the TensorRT engine")
        return stream


class TensorRtStream:
    def __init__(self, gpu: Gpu, loader: Any, plan: bytes, shapes: list[tuple[int, ...]]) -> None:
        self._gpu, self._queue = gpu, Queue(gpu)
        engine = _succeeded(loader.deserialize_cuda_engine(plan), "load the engine")
        self._context = _succeeded(engine.create_execution_context(), "make a context")
        self._kept_alive = engine, loader  # each must outlive what was made from it
        self.pair, self._enhanced = (self._queue.pinned_array(shapes[0], np.uint8) for _ in "io")
        self._summary = self._queue.pinned_array(shapes[-1], np.float32)
        self._sizes = [self.pair.nbytes, *(4 * int(np.prod(shape)) for shape in shapes[1:])]
        self._inputs, self._outputs = (
            [self._queue.device_memory(size) for size in self._sizes] for _ in "io"
        )
        for name, shape in zip(INPUTS, shapes, strict=True):
            _succeeded(self._context.set_input_shape(name, shape), f"set the shape of {name}")
        for name, address in zip(INPUTS + OUTPUTS, self._inputs + self._outputs, strict=True):
            _succeeded(self._context.set_tensor_address(name, address), f"place {name}")
        self.reset()
        self._enqueue()  # the first run allocates, which a graph cannot record
        self._queue.wait()
        self._graph = self._queue.record(self._enqueue)
        self.reset()

    def step(self) -> tuple[Bytes, NDArray[Any]]:
        self._gpu.enter()
        self._queue.replay(self._graph)
        self._queue.wait()
        return self._enhanced, self._summary

    def reset(self) -> None:
        self._gpu.enter()
        for address, size in zip(self._inputs[1:], self._sizes[1:], strict=True):
            self._queue.zero(address, size)

    def _enqueue(self) -> None:
        queue, inputs, outputs, sizes = self._queue, self._inputs, self._outputs, self._sizes
        queue.copy(inputs[0], self.pair.ctypes.data, sizes[0])
        _succeeded(self._context.execute_async_v3(queue.handle), "run the engine")
        # Copied and not swapped, because a graph's addresses are fixed.
        for previous, current, size in zip(inputs[1:], outputs[1:], sizes[1:], strict=True):
            queue.copy(previous, current, size)
        queue.copy(self._enhanced.ctypes.data, outputs[0], sizes[0])
        queue.copy(self._summary.ctypes.data, outputs[-1], sizes[-1])


def _succeeded(result: Any, action: str) -> Any:
    if result is None or result is False:
        raise BackendError(f"TensorRT could not {action}")
    return result
