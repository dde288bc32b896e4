"""One process, or several under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed


def rank() -> int:
    """This process's place under torchrun. Only the first writes files."""
    return int(os.environ.get("RANK", 0))


@contextmanager
def training_device() -> Iterator[torch.device]:
    """This process's GPU or else the CPU, joined with the other processes under torchrun."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()
