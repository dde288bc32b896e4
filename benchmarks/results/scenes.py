"""The recordings under test. Making a night costs more than tracking it, so frames are kept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from mfgan_ros.odometry.pixels import as_grey_bytes
from mfgan_ros.recordings import Recording, StereoFrame, open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.storage.files import staged

DRIVE_PAIRS = 70  # 42 m, with a right-angle turn in the middle


@dataclass(frozen=True)
class Scene:
    """`name` identifies the frames in the cache; `open` is called only for what is not there."""

    name: str
    open: Callable[[], Recording]


@dataclass(frozen=True)
class Scenes:
    data: Path
    folder: Path
    _known: dict[str, Scene] = field(default_factory=dict)

    def kitti(self, sequence: str) -> Scene:
        folder = self.data / "kitti" / "sequences" / sequence
        return self._kept(f"kitti-{sequence}", lambda: open_recording(folder))

    def drive(self, seed: int) -> Scene:
        return self._kept(
            f"drive-{seed}", lambda: RenderedDrive(length=DRIVE_PAIRS, seed=seed).recording()
        )

    def night(self, day: Scene, darkness: int, sensor: str = "reference", seed: int = 0) -> Scene:
        name = f"{day.name}-{sensor}-{darkness}x-{seed}"
        return self._kept(name, lambda: darkened(day.open(), darkness, sensor, seed))

    def tunnel(self, day: Scene, darkness: int) -> Scene:
        """Night falls at a third of the way and lifts at two thirds, each within one frame."""
        night = self.night(day, darkness)

        def open_() -> Recording:
            bright, dark = day.open(), night.open()

            def frames() -> Iterator[StereoFrame]:
                for index, both in enumerate(zip(bright.frames(), dark.frames(), strict=True)):
                    yield both[3 * index // len(bright) == 1]

            return replace(bright, frames=frames)

        return Scene(f"{night.name}-tunnel", open_)

    def _kept(self, name: str, make: Callable[[], Recording]) -> Scene:
        path = self.folder / f"{name}.frames"

        @cache
        def open_() -> Recording:
            recording = make()
            if not path.is_file():
                with staged(path) as draft, draft.open("wb") as file:
                    for frame in as_grey_bytes(recording).frames():
                        for part in frame:
                            np.save(file, part)

            def frames() -> Iterator[StereoFrame]:
                with path.open("rb") as file:
                    for _ in range(len(recording)):
                        left, right, stamp_ns, label = (np.load(file) for _ in StereoFrame._fields)
                        yield StereoFrame(left, right, int(stamp_ns), str(label))

            return replace(recording, frames=frames)

        return self._known.setdefault(name, Scene(name, open_))
