"""Which part of a recording to read, and what its files do not say."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mfgan_ros.camera.rigs import RIGS
from mfgan_ros.errors import MfganError
from mfgan_ros.settings import setting


@dataclass(frozen=True)
class InputOptions:
    rig: str = setting("", "by default two image streams are stereo, and one is mono", choices=RIGS)
    start: float = setting(0.0, "skip this many seconds of the recording")
    end: float = setting(math.inf, "stop this many seconds after the recording's beginning")
    crop: int = setting(0, "rows to remove from the bottom of each image, such as a bonnet")
    models: str = setting("", "RobotCar: the SDK's models folder, with the look-up tables")
    left: str = setting("", "the left or only image topic of a bag, or such a folder of a sequence")
    right: str = setting("", "the right image topic or folder")
    rate: float = setting(10.0, "frames per second of a folder that has no times")
    stills: bool = setting(False, "the frames of a folder that has no times are unrelated")

    def __post_init__(self) -> None:
        if not (0 <= self.start < self.end):
            raise MfganError(f"--start {self.start:g} must be from 0 to below --end {self.end:g}")
        if self.crop < 0:
            raise MfganError(f"--crop counts rows, and cannot be {self.crop}")
        if not 1e-3 <= self.rate <= 1e6:
            raise MfganError(f"--rate must be from 0.001 to 1000000 Hz, not {self.rate:g}")
        if self.rig not in ("", *RIGS):
            raise MfganError(f"--rig is {self.rig!r}; choose {', '.join(RIGS)}")
        if self.wants_one_stream and self.right:
            raise MfganError(f"--rig {self.rig} reads one image stream; leave out --right")
        if not self.wants_one_stream and bool(self.left) != bool(self.right):
            raise MfganError("--left and --right go together; for one camera, add --rig mono")
        if self.left and self.left == self.right:
            raise MfganError("--left and --right must differ")

    @property
    def wants_one_stream(self) -> bool:
        return self.rig in ("mono", "side_by_side")

    def rig_of(self, streams: int) -> str:
        return self.rig or ("stereo" if streams == 2 else "mono")

    def folders(self, left: Path, right: Path) -> list[Path]:
        """Those to read of a layout's two."""
        is_stereo = self.rig == "stereo" or self.right or (not self.rig and right.exists())
        return [left, right] if is_stereo else [left]

    @property
    def period_ns(self) -> float:
        """Stills lie a second apart, which is long enough for the enhancer to forget."""
        return 1e9 if self.stills else 1e9 / self.rate

    def refuse_eyes(self, layout: str) -> None:
        if self.left:
            raise MfganError(f"{layout} has one stereo pair; leave out --left and --right")

    def bounds_ns(self, first_ns: int) -> tuple[float, float]:
        """From --start to before --end, in a recording that begins at `first_ns`."""
        start, end = (first_ns + round(min(s, 1e9) * 1e9) for s in (self.start, self.end))
        return start if self.start else -math.inf, end if self.end < math.inf else math.inf

    def selection(self, name: Path, stamps_ns: Sequence[int]) -> slice:
        """Which of the rising stamps lie between --start and --end."""
        start, stop = (bisect_left(stamps_ns, bound) for bound in self.bounds_ns(stamps_ns[0]))
        if start == stop:
            lasts = (stamps_ns[-1] - stamps_ns[0]) / 1e9
            raise MfganError(f"no frame lies between --start and --end; {name} lasts {lasts:g} s")
        return slice(start, stop)
