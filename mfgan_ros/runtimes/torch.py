"""The torch runtime, straight from a checkpoint: on a GPU as a CUDA graph, or else on the CPU."""

from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from mfgan_ros.blocks import Bytes
from mfgan_ros.errors import BackendError
from mfgan_ros.models_on_disk import CHECKPOINT_SUFFIX
from mfgan_ros.networks.checkpoint import load_generator
from mfgan_ros.networks.generator import Generator

WARM_UP_STEPS = 3


class TorchRuntime:
    def __init__(self, model: Path, threads: int = 0) -> None:
        if model.suffix != CHECKPOINT_SUFFIX:
            raise BackendError(f"torch runs a {CHECKPOINT_SUFFIX} checkpoint, not {model.name}")
        self.on_gpu = torch.cuda.is_available()
        self._generator = load_generator(model).requires_grad_(False)
        self._contract = self._generator.contract()
        if self.on_gpu:
            self._generator.cuda().half()
        if threads:
            torch.set_num_threads(threads)

    def open(self, width: int, height: int) -> "TorchStream":
        return TorchStream(self._generator, self._contract.shapes(width, height), self.on_gpu)


class TorchStream:
    def __init__(self, generator: Generator, shapes: list[tuple[int, ...]], on_gpu: bool) -> None:
        self._generator, self._device = generator, "cuda" if on_gpu else "cpu"
        self._pair = torch.zeros(shapes[0], dtype=torch.uint8, pin_memory=on_gpu)
        self._enhanced = torch.zeros(shapes[0], dtype=torch.uint8, pin_memory=on_gpu)
        self._summary = torch.zeros(shapes[-1], pin_memory=on_gpu)
        self._state = [torch.zeros(shape, device=self._device) for shape in shapes[1:]]
        self.pair = self._pair.numpy()
        self._graph = self._record() if on_gpu else None

    def step(self) -> tuple[Bytes, NDArray[Any]]:
        if self._graph is None:
            self._enqueue()
        else:
            self._graph.replay()
            done = torch.cuda.Event(blocking=True)  # waiting on the stream itself would spin
            done.record()
            done.synchronize()
        return self._enhanced.numpy(), self._summary.numpy()

    def reset(self) -> None:
        for state in self._state:
            state.zero_()

    def _enqueue(self) -> None:
        pair = self._pair.to(self._device, non_blocking=True)
        enhanced, *state = self._generator.step(pair, *self._state)
        targets = *self._state, self._enhanced, self._summary
        for target, source in zip(targets, (*state, enhanced.contiguous(), state[-1]), strict=True):
            target.copy_(source, non_blocking=True)

    def _record(self) -> torch.cuda.CUDAGraph:
        graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(side):  # cuDNN chooses its kernels, which a graph cannot record
            for _ in range(WARM_UP_STEPS):
                self._enqueue()
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            self._enqueue()
        self.reset()
        return graph
