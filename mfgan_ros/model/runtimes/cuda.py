"""The few CUDA driver calls that the TensorRT runtime needs, with failures as exceptions."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import BackendError


class Gpu:
    """The first visible GPU. `CUDA_VISIBLE_DEVICES` chooses another."""

    def __init__(self) -> None:
        try:
            from cuda.bindings import driver
        except ImportError as error:
            raise BackendError("cuda-bindings is missing: pip install '.[gpu]'") from error
        self.driver: Any = driver
        self.call("cuInit", 0)
        device = self.call("cuDeviceGet", 0)
        self.name = self.call("cuDeviceGetName", 128, device).partition(b"\0")[0].decode()
        self.cuda_major: int = self.call("cuDriverGetVersion") // 1000
        self._context = self.call("cuDevicePrimaryCtxRetain", device)

    def call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self.driver, function)(*arguments)
        if status != self.driver.CUresult.CUDA_SUCCESS:
            raise BackendError(f"{function} failed with {status.name}")
        return results[0] if results else None

    def enter(self) -> None:
        """Each thread must do this before it uses the GPU."""
        self.call("cuCtxSetCurrent", self._context)


class Queue:
    """A CUDA stream with the memory and graphs made for it, which are freed along with it."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._owned: list[tuple[str, Any]] = []
        weakref.finalize(self, _release, gpu, self._owned).atexit = False
        flags = gpu.driver.CUstream_flags.CU_STREAM_NON_BLOCKING
        self._stream = self._own("cuStreamDestroy", gpu.call("cuStreamCreate", int(flags)))
        self.handle = int(self._stream)
        kinds = gpu.driver.CUevent_flags
        sleeps = int(kinds.CU_EVENT_BLOCKING_SYNC) | int(kinds.CU_EVENT_DISABLE_TIMING)
        self._done = self._own("cuEventDestroy", gpu.call("cuEventCreate", sleeps))

    def device_memory(self, size: int) -> int:
        """Aligned to 256 bytes, as TensorRT requires."""
        return int(self._own("cuMemFree", self._gpu.call("cuMemAlloc", size)))

    def pinned_array(self, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        address = int(self._own("cuMemFreeHost", self._gpu.call("cuMemHostAlloc", size, 0)))
        memory: Any = (ctypes.c_uint8 * size).from_address(address)
        memory.owner = self  # an array that outlives its stream must not point at freed memory
        return np.frombuffer(memory, dtype).reshape(shape)

    def copy(self, target: int, source: int, size: int) -> None:
        """In any direction: the driver tells host from device by the address."""
        self._gpu.call("cuMemcpyAsync", target, source, size, self._stream)

    def zero(self, target: int, size: int) -> None:
        self._gpu.call("cuMemsetD8Async", target, 0, size, self._stream)

    def record(self, enqueue: Callable[[], None]) -> Any:
        """A graph of what `enqueue` puts on the stream, which then replays in one launch."""
        mode = self._gpu.driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        self._gpu.call("cuStreamBeginCapture", self._stream, mode)
        try:
            enqueue()
        finally:
            graph = self._own("cuGraphDestroy", self._gpu.call("cuStreamEndCapture", self._stream))
        return self._own("cuGraphExecDestroy", self._gpu.call("cuGraphInstantiate", graph, 0))

    def replay(self, graph: Any) -> None:
        self._gpu.call("cuGraphLaunch", graph, self._stream)

    def wait(self) -> None:
        """Asleep: waiting on the stream itself would spin on a core that SLAM needs."""
        self._gpu.call("cuEventRecord", self._done, self._stream)
        self._gpu.call("cuEventSynchronize", self._done)

    def _own(self, destructor: str, resource: Any) -> Any:
        self._owned.append((destructor, resource))
        return resource


def _release(gpu: Gpu, owned: list[tuple[str, Any]]) -> None:
    try:
        gpu.enter()
        for destructor, resource in reversed(owned):
            gpu.call(destructor, resource)
    except BackendError:
        pass  # a context that has failed frees nothing, and its failure is already reported
