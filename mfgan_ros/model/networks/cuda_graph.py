"""A small network on a GPU waits for Python, unless its kernels are replayed as one graph."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import torch

Result = TypeVar("Result")

WARM_UP_RUNS = 3


def record(work: Callable[[], Result]) -> tuple[torch.cuda.CUDAGraph, Result]:
    """The graph of `work`, and the tensors that each replay writes its result to."""
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):  # cuDNN chooses its kernels, which a graph cannot record
        for _ in range(WARM_UP_RUNS):
            work()
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        result = work()
    return graph, result


class Replayed(Generic[Result]):
    """A function of tensors that keep their shapes. A result is valid until the next call."""

    def __init__(self, function: Callable[[Any], Result], tensors: Sequence[torch.Tensor]) -> None:
        self._tensors = tensors
        self._graph, self._result = record(lambda: function(tensors))

    def __call__(self, tensors: Sequence[torch.Tensor]) -> Result:
        for kept, given in zip(self._tensors, tensors, strict=True):
            kept.copy_(given)
        self._graph.replay()
        return self._result
