"""Which part of a recording to read, and what its files do not say."""

import math
from dataclasses import dataclass

from mfgan_ros.errors import MfganError
from mfgan_ros.settings import setting


@dataclass(frozen=True)
class InputOptions:
    start: float = setting(0.0, "skip this many seconds of the recording")
    end: float = setting(math.inf, "stop this many seconds after the recording's beginning")
    crop: int = setting(0, "rows to remove from the bottom of each image, such as a bonnet")
    models: str = setting("", "RobotCar: the SDK's models folder, with the look-up tables")
    left: str = setting("", "the left image topic of a bag, or the left folder of a sequence")
    right: str = setting("", "the right image topic or folder")
    rate: float = setting(10.0, "pairs per second of a folder that has no times")
    stills: bool = setting(False, "the pairs of a folder that has no times are unrelated")

    def __post_init__(self) -> None:
        if not (0 <= self.start < self.end):
            raise MfganError(f"--start {self.start:g} must be from 0 to below --end {self.end:g}")
        if self.crop < 0:
            raise MfganError(f"--crop counts rows, and cannot be {self.crop}")
        if not 1e-3 <= self.rate <= 1e6:
            raise MfganError(f"--rate must be from 0.001 to 1000000 Hz, not {self.rate:g}")
        if bool(self.left) != bool(self.right) or (self.left and self.left == self.right):
            raise MfganError("--left and --right go together, and must differ")

    @property
    def period_ns(self) -> float:
        """Stills lie a second apart, which is long enough for the enhancer to forget."""
        return 1e9 if self.stills else 1e9 / self.rate

    def refuse_eyes(self, layout: str) -> None:
        if self.left:
            raise MfganError(f"{layout} has one stereo pair; leave out --left and --right")

    def includes(self, elapsed_ns: int) -> bool:
        return self.start <= elapsed_ns / 1e9 < self.end
