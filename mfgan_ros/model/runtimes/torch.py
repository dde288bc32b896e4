"""The torch runtime, straight from a checkpoint: on a GPU as a CUDA graph, or else on the CPU."""

from pathlib import Path

import torch

from mfgan_ros.errors import BackendError
from mfgan_ros.image.blocks import Bytes
from mfgan_ros.model.contract import Cues, is_healthy
from mfgan_ros.model.files import CHECKPOINT_SUFFIX
from mfgan_ros.model.networks.checkpoint import load_generator
from mfgan_ros.model.networks.cuda_graph import record
from mfgan_ros.model.networks.generator import Generator


class TorchRuntime:
    def __init__(self, model: Path, threads: int = 0) -> None:
        if model.suffix != CHECKPOINT_SUFFIX:
            raise BackendError(f"torch runs a {CHECKPOINT_SUFFIX} checkpoint, not {model.name}")
        self.on_gpu = torch.cuda.is_available()
        self._generator = load_generator(model).requires_grad_(False)
        if self.on_gpu:
            self._generator.cuda().halve_weights()
        if threads:
            torch.set_num_threads(threads)

    def open(self, width: int, height: int, eyes: int = 2) -> "TorchStream":
        return TorchStream(self._generator, (width, height, eyes), self.on_gpu)


class TorchStream:
    def __init__(self, generator: Generator, size: tuple[int, int, int], on_gpu: bool) -> None:
        self._generator, self._device = generator, "cuda" if on_gpu else "cpu"
        shape = generator.contract().inputs(*size)["pair"]
        self._pair, self._enhanced = (
            torch.zeros(shape, dtype=torch.uint8, pin_memory=on_gpu) for _ in range(2)
        )
        self._cues = torch.zeros(1, len(Cues._fields), pin_memory=on_gpu)
        self._healthy = torch.zeros(1, 1, pin_memory=on_gpu)
        self._state = generator.first_state(self._pair.to(self._device))
        self.pair = self._pair.numpy()
        self._graph = record(self._enqueue)[0] if on_gpu else None
        self.reset()

    def step(self, cues: Cues) -> tuple[Bytes, bool]:
        self._cues.numpy()[0] = cues
        if self._graph is None:
            self._enqueue()
        else:
            self._graph.replay()
            done = torch.cuda.Event(blocking=True)  # waiting on the stream itself would spin
            done.record()
            done.synchronize()
        return self._enhanced.numpy(), is_healthy(self._healthy.numpy())

    def reset(self) -> None:
        for kept in self._state.values():
            kept.zero_()

    def _enqueue(self) -> None:
        pair, cues = (each.to(self._device, non_blocking=True) for each in (self._pair, self._cues))
        enhanced, state, healthy = self._generator.step_on_bytes(pair, self._state, cues)
        for name, kept in self._state.items():
            kept.copy_(state[name])
        self._enhanced.copy_(enhanced.contiguous(), non_blocking=True)
        self._healthy.copy_(healthy, non_blocking=True)
