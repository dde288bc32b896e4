"""By day the output is the input, so most steps can be left out."""

import numpy as np

from mfgan_ros.image.blocks import Bytes
from mfgan_ros.model.contract import Cues
from mfgan_ros.model.runtimes import Stream

MOST_SKIPPED_PAIRS = 7  # in a row, so that a slow dusk is noticed
MOST_LEVEL_CHANGE = 0.1  # as a log ratio; a tunnel or a shadow is noticed at once
SAMPLED_ROWS = 8  # one in so many


class IdleByDay:
    """Hands back the input, while that is what the last step did and the light stays the same."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self.pair = stream, stream.pair
        self._skips_left, self._level = 0, 0.0

    def step(self, cues: Cues) -> tuple[Bytes, bool]:
        if self._skips_left and abs(self._log_level() - self._level) < MOST_LEVEL_CHANGE:
            self._skips_left -= 1
            return self.pair, True
        enhanced, healthy = self._stream.step(cues)
        self._skips_left = 0
        sampled = np.array_equal(enhanced[:, ::SAMPLED_ROWS], self.pair[:, ::SAMPLED_ROWS])
        if sampled and np.array_equal(enhanced, self.pair):
            self._skips_left, self._level = MOST_SKIPPED_PAIRS, self._log_level()
        return enhanced, healthy

    def reset(self) -> None:
        self._skips_left = 0
        self._stream.reset()

    def _log_level(self) -> float:
        """A mean of logs, like the generator's own: a bright exit does not hide a dark tunnel."""
        samples = self.pair[:, ::SAMPLED_ROWS, :, 0].ravel()
        return float(np.log(samples + np.float32(1)).mean())
