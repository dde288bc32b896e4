"""A video file as a Recording. Its frames are read upright, and written back as it stored them."""

import logging
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from av.video.reformatter import VideoReformatter

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.camera.rectification import as_stored
from mfgan_ros.errors import MfganError
from mfgan_ros.image.compressed import check_size
from mfgan_ros.recordings.calibration_yaml import calibration_files, read_calibration
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame, located
from mfgan_ros.recordings.suffixes import VIDEOS
from mfgan_ros.recordings.video.reading import VideoFile
from mfgan_ros.recordings.video.rotation import UPRIGHT, display_matrix, turned
from mfgan_ros.recordings.video.writing import write_video

log = logging.getLogger(__name__)


class VideoSource:
    def __init__(self, root: Path, options: InputOptions) -> None:
        if options.rig == "stereo" or options.left:
            raise MfganError(
                f"{root} is one image stream, without --left or --right; "
                "if it holds both eyes, say --rig side_by_side"
            )
        self.root, self.paths = root, [root, *calibration_files(root.parent)]
        self._rig, self._crop_rows = options.rig_of(streams=1), options.crop
        self._file = VideoFile(root)
        self._selected = options.selection(root, list(map(self._to_ns, self._file.ticks)))
        self._ticks = self._file.ticks[self._selected]

    @property
    def stamps_ns(self) -> list[int]:
        return list(map(self._to_ns, self._ticks))

    def recording(self) -> Recording:
        name, length = str(self.root), len(self._ticks)
        whole = Recording(name, self._frames, length, self._calibration(), rig=self._rig)
        return whole.cropped(self._crop_rows)

    def rewrite(self, change: Callable[[Recording], Recording], path: Path) -> None:
        if path.suffix.lower() not in VIDEOS:
            raise MfganError(
                f"the output is a video like the input, so {path.name} must end in one of "
                f"{', '.join(VIDEOS)}; `mfgan convert` makes a bag"
            )
        matrix, time_base = display_matrix(next(self._file.frames())[1]), self._file.time_base
        if path.suffix.lower() == ".avi":  # it stores no rotation, and an entry for every tick
            step = math.gcd(*(tick - self._ticks[0] for tick in self._ticks))
            matrix, time_base = UPRIGHT, max(step * time_base, Fraction(1, 1000))
        write_video(change(self.recording()).frames(), path, time_base, matrix)
        if self._file.has_sound:
            log.warning("the sound of %s is not copied", self.root)

    def _frames(self) -> Iterator[StereoFrame]:
        decoded = self._file.frames(self._selected.start, self._selected.stop)
        return overlapped(partial(self._frame, VideoReformatter()), decoded, workers=1)

    def _frame(self, converter: VideoReformatter, numbered: tuple[int, Any]) -> StereoFrame:
        number, frame = numbered
        forms = ("gray", "gray16le") if "gray" in frame.format.name else ("bgr24", "bgr48le")
        with located(self.root):
            check_size(frame.width, frame.height)
            pixels = converter.reformat(frame, format=forms[frame.format.components[0].bits > 8])
            image = turned(pixels.to_ndarray(), display_matrix(frame))
            stamp_ns = self._to_ns(self._file.ticks[number])
            return StereoFrame.of_stored([image], self._rig, stamp_ns, f"{number:06d}")

    def _calibration(self) -> StereoCalibration | None:
        if not (rig := read_calibration(self.root.parent, self._rig)):
            return None
        first = next(self._frames())
        try:
            rig.require_size(first.left)
        except MfganError as error:
            log.warning("%s is of no use for %s: %s", self.paths[1], self.root.name, error)
            return None
        return as_stored(rig, [first.eyes])

    def _to_ns(self, tick: int) -> int:
        """ROS has no negative stamps."""
        return round((tick - min(self._file.ticks[0], 0)) * self._file.time_base * 10**9)
