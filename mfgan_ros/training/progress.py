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
from torch import distributed

from mfgan_ros.errors import MfganError
from mfgan_ros.storage.files import staged
from mfgan_ros.training.processes import rank

FORMAT = 1
SAVE_EVERY_S = 60

logger = logging.getLogger(__name__)


class Progress:
    """`recipe` is all that the run depends on. A file whose own is not the `same` is refused."""

    def __init__(
        self, path: Path, recipe: str, same: Callable[[str, str], bool] = operator.eq
    ) -> None:
        self._path, self._recipe, self._saved_at = path, recipe, time.monotonic()
        # The first process reads for all: other hosts may not see its folder.
        box = [self._read(same) if rank() == 0 and path.exists() else {}]
        if distributed.is_initialized():
            distributed.broadcast_object_list(box)
        self.state = box[0]  # as `save` was given it; empty for a new run
        self.first_step: int = self.state.get("step", 0)
        self.best_error: float = self.state.get("best_error", math.inf)

    def is_due(self, last: bool) -> bool:
        return rank() == 0 and (last or time.monotonic() - self._saved_at > SAVE_EVERY_S)

    def save(self, steps_done: int, **state: Any) -> None:
        header = {"format": FORMAT, "recipe": self._recipe, "best_error": self.best_error}
        with staged(self._path) as draft:
            torch.save(header | state | {"step": steps_done}, draft)
        self._saved_at = time.monotonic()

    def _read(self, same: Callable[[str, str], bool]) -> dict[str, Any]:
        path, saved = self._path, read_progress(self._path)
        if saved.get("format") != FORMAT or not same(saved["recipe"], self._recipe):
            raise MfganError(
                f"{path.parent} is from another recipe, or other defaults; choose another --output"
            )
        logger.info("%s resumes after step %d", path.parent, saved["step"])
        return saved


def read_progress(path: Path) -> dict[str, Any]:
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise MfganError(f"{path} is damaged; delete it to train that stage again") from error
