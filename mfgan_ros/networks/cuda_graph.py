"""A small network on a GPU waits for Python, unless its kernels are replayed as one graph."""

from collections.abc import Callable
from typing import TypeVar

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
