"""A GPU made of host memory and the CPU runtime. The real bindings check each call's arguments."""

import ctypes
import threading
from functools import partial

import numpy as np
import pytest
import tensorrt_lean_bindings as lean
from cuda.bindings import driver
from cuda.pathfinder import DynamicLibNotFoundError

from mfgan_ros.model.files import SHIPPED_MODEL, export_path
from mfgan_ros.model.runtimes.cpu import openvino


class Driver:
    def __init__(self):
        self.memory, self.name, self.version = {}, b"Simulated\0", 13000
        self.free_bytes = 2**33
        self.spins = 0  # waits that would keep a core busy
        self._pending, self._recorded, self._event_flags = [], 0, []
        self._capture, self._graphs, self._thread = None, [], threading.local()

    def call(self, function, *arguments):
        # The bindings convert every argument before they look for the driver.
        with pytest.raises(DynamicLibNotFoundError):
            getattr(driver, function)(*arguments)
        if function == "cuCtxSetCurrent":
            self._thread.has_context = True
        elif not function.startswith(("cuInit", "cuDevice", "cuDriver")):
            assert getattr(self._thread, "has_context", False), f"{function} without a context"
        return self._simulate(function, *arguments)

    def enqueue(self, work):
        """As on a real GPU, nothing is sure to have run until somebody waits for it."""
        (self._pending if self._capture is None else self._capture).append(work)

    def _finish(self, count=None):
        assert self._capture is None, "a wait cannot be recorded"
        for work in self._pending[:count]:
            work()
        del self._pending[:count]

    def _simulate(self, function, *arguments):
        match function:
            case "cuDeviceGet":
                return driver.CUdevice(0)
            case "cuDeviceGetName":
                return self.name
            case "cuMemGetInfo":
                return self.free_bytes
            case "cuDriverGetVersion":
                return self.version
            case "cuDevicePrimaryCtxRetain":
                return driver.CUcontext(1)
            case "cuStreamCreate":
                return driver.CUstream(7)
            case "cuEventCreate":
                self._event_flags.append(arguments[0])
                return driver.CUevent(len(self._event_flags))
            case "cuEventRecord":
                self._recorded = len(self._pending)
            case "cuEventSynchronize":
                flags = self._event_flags[int(arguments[0]) - 1]
                self.spins += not flags & int(driver.CUevent_flags.CU_EVENT_BLOCKING_SYNC)
                self._finish(self._recorded)
            case "cuStreamSynchronize":
                self.spins += 1
                self._finish()
            case "cuMemAlloc" | "cuMemHostAlloc":
                block = np.full(arguments[0], 0xFF, np.uint8)  # fresh memory is not zero
                self.memory[address := block.ctypes.data] = block
                return driver.CUdeviceptr(address) if function == "cuMemAlloc" else address
            case "cuMemFree" | "cuMemFreeHost":
                self._finish()
                del self.memory[int(arguments[0])]
            case "cuMemcpyAsync":
                target, source, size, _ = arguments
                assert len(self.memory[target]) == len(self.memory[source]) == size
                self.enqueue(partial(ctypes.memmove, target, source, size))
            case "cuMemsetD8Async":
                self.enqueue(partial(ctypes.memset, *arguments[:3]))
            case "cuStreamBeginCapture":
                self._capture = []
            case "cuStreamEndCapture":
                self._graphs.append(self._capture)
                self._capture = None
                return driver.CUgraph(len(self._graphs))
            case "cuGraphInstantiate":
                return driver.CUgraphExec(int(arguments[0]))
            case "cuGraphLaunch":
                self._pending += self._graphs[int(arguments[0]) - 1]
        return None


def check_signature(real_class, method, *arguments):
    """pybind11 gives its signatures only as text."""
    lines = getattr(real_class, method).__doc__.splitlines()
    overloads = [line.partition(") ->")[0].split(", ")[1:] for line in lines if "(self: " in line]
    names = {str: "str", tuple: "tuple", int: "SupportsInt", bytes: "Buffer"}

    def fits(parameters):
        given, rest = parameters[: len(arguments)], parameters[len(arguments) :]
        types = [parameter.replace(".", " ").split() for parameter in given]
        return (
            len(given) == len(arguments)
            and all(
                names[type(value)] in each for value, each in zip(arguments, types, strict=True)
            )
            and all("=" in parameter for parameter in rest)
        )

    assert any(map(fits, overloads)), f"{method}{arguments} fits none of {overloads}"


class Engine:
    """Stands for TensorRT's runtime, engine and context in turn."""

    def __init__(self, gpu):
        self.error_levels, self.forgets = 0, False
        self._gpu, self._shapes, self._addresses = gpu, {}, {}
        path = export_path(SHIPPED_MODEL, "float16")
        self._model = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def deserialize_cuda_engine(self, plan):
        check_signature(lean.Runtime, "deserialize_cuda_engine", plan)
        return self if self._gpu.free_bytes > len(plan) else None

    def create_execution_context(self):
        check_signature(lean.ICudaEngine, "create_execution_context")
        return self

    def set_input_shape(self, name, shape):
        check_signature(lean.IExecutionContext, "set_input_shape", name, shape)
        self._shapes[name] = shape
        return True

    def set_tensor_address(self, name, address):
        check_signature(lean.IExecutionContext, "set_tensor_address", name, address)
        self._addresses[name] = address
        return True

    def execute_async_v3(self, stream):
        check_signature(lean.IExecutionContext, "execute_async_v3", stream)

        def memory(name, like):
            return self._gpu.memory[self._addresses[name]].view(like.element_type.to_dtype())

        def run():
            inputs = {
                name: memory(name, self._model.input(name)).reshape(shape)
                for name, shape in self._shapes.items()
            }
            if self.forgets:
                inputs |= {name: 0 * inputs[name] for name in inputs if "previous" in name}
            results = self._model(inputs)
            results["enhanced"][:] += self.error_levels
            for name in self._addresses.keys() - inputs:
                memory(name, self._model.output(name))[:] = results[name].ravel()

        self._gpu.enqueue(run)
        return True
