"""How far a run has come, on disk, so that the same command picks up where a killed one stopped."""

import logging
import math
import operator
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn
from tqdm import tqdm

from mfgan_ros.errors import MfganError
from mfgan_ros.storage.files import staged
from mfgan_ros.training.optimisers import ScheduledOptimiser
from mfgan_ros.training.processes import rank

FORMAT = 1
SAVE_EVERY_S = 60

logger = logging.getLogger(__name__)


class Progress:
    """`recipe` and `images` say what the run depends on. A file with others is refused."""

    def __init__(
        self,
        path: Path,
        recipe: str,
        images: str = "",
        same: Callable[[str, str], bool] = operator.eq,
    ) -> None:
        self._path, self._saved_at = path, time.monotonic()
        self._header = {"format": FORMAT, "recipe": recipe, "images": images}
        # The first process reads for all: other hosts may not see its folder.
        box = [self._read(recipe, images, same) if rank() == 0 and path.exists() else {}]
        if distributed.is_initialized():
            distributed.broadcast_object_list(box)
        self.state = box[0]  # as `save` was given it; empty for a new run
        self.first_step: int = self.state.get("step", 0)
        self.best_error: float = self.state.get("best_error", math.inf)

    def remaining(self, steps: int, title: str) -> "tqdm[int]":
        """The numbers of the steps that are left, behind a progress bar."""
        first = self.first_step
        return tqdm(
            range(first, steps), title, steps, initial=first, disable=rank() > 0, mininterval=1
        )

    def is_due(self, last: bool) -> bool:
        return rank() == 0 and (last or time.monotonic() - self._saved_at > SAVE_EVERY_S)

    def save(self, steps_done: int, **state: Any) -> None:
        state |= {"step": steps_done, "best_error": self.best_error}
        with staged(self._path) as draft:
            torch.save(self._header | state, draft)
        self._saved_at = time.monotonic()

    def _read(self, recipe: str, images: str, same: Callable[[str, str], bool]) -> dict[str, Any]:
        path, saved = self._path, read_progress(self._path)
        if saved.get("format") != FORMAT or not same(saved["recipe"], recipe):
            raise MfganError(
                f"{path.parent} is from another recipe, or other defaults; choose another --output"
            )
        if saved.get("images", images) != images:
            raise MfganError(
                f"{path.parent} was trained on other images; check their paths, or change --output"
            )
        logger.info("%s resumes after step %d", path.parent, saved["step"])
        return saved


def minimise(
    loss_at: Callable[[int], Tensor],
    network: nn.Module,
    optimiser: ScheduledOptimiser,
    progress: Progress,
) -> None:
    """Train one network on one loss, which depends only on the step's number."""
    parts = zip(("optimiser", "muon"), optimiser.parts, strict=False)
    stored: dict[str, Any] = {"network": network, **dict(parts)}
    for name in stored if progress.first_step else ():
        stored[name].load_state_dict(progress.state[name])
    steps = progress.remaining(optimiser.steps, "training")
    for step in steps:
        loss = loss_at(step)
        if not loss.isfinite():
            raise MfganError(f"training diverged by step {step + 1}")
        optimiser.step(optimiser.gradients(loss), step)
        steps.set_postfix(loss=loss.item(), refresh=False)
        if progress.is_due(last=step + 1 == optimiser.steps):
            progress.save(step + 1, **{name: each.state_dict() for name, each in stored.items()})


def read_progress(path: Path) -> dict[str, Any]:
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise MfganError(f"{path} is damaged; delete it to train that stage again") from error
