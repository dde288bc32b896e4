"""The frames of a video file. FFmpeg ends a file that is cut short without a word."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av

from mfgan_ros.errors import MfganError

CONTAINERS = {"format_whitelist": "mov,matroska,avi"}  # others, such as playlists, open more files
KNOWN_START = re.compile(rb"\x1aE\xdf\xa3|RIFF....AVI |....(ftyp|moov|mdat)|.{,11}\Z", re.DOTALL)
MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


class VideoFile:
    """`ticks` are its frames' times, rising, in units of `time_base` seconds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (container, stream):
            self._is_avi = container.format.name == "avi"  # which only knows the order of decoding
            self.time_base = Fraction(stream.time_base.numerator, stream.time_base.denominator)
            self.has_sound = bool(container.streams.audio)
            self.ticks: list[int] = []
            self._keyframes: list[tuple[int, int]] = []  # each one's tick, and its packet's number
            count = self._scan(container, stream)
            listed = 0 if self._is_avi else stream.frames  # an AVI counts empty ticks too
            if not self.ticks or count < listed or path.stat().st_size < _stated_bytes(path):
                raise EOFError(f"it ends after {len(self.ticks)} frames")

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, Any]]:
        """Numbered. Decoding begins at the keyframe before `start`."""
        ticks, number = self.ticks, start
        tick, skipped = self._keyframes[bisect_left(self._keyframes, (ticks[start] + 1,)) - 1]
        in_order = islice(ticks, bisect_left(ticks, tick), None)
        with self._opened() as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            packets = chain(islice(_packets(container, stream), skipped, None), [None])
            for frame in chain.from_iterable(map(stream.decode, packets)):
                tick = next(in_order) if self._is_avi else frame.pts
                if tick < ticks[number]:
                    continue
                if frame.is_corrupt or tick > ticks[number]:
                    break
                yield number, frame
                if (number := number + 1) == (stop or len(ticks)):
                    return
            raise EOFError(f"at {float((ticks[number] - ticks[0]) * self.time_base):.3f} s")

    def _scan(self, container: Any, stream: Any) -> int:
        """Notes the times without decoding, and counts the packets."""
        count = 0
        for count, packet in enumerate(_packets(container, stream), start=1):
            tick = packet.dts if self._is_avi else packet.pts
            if packet.is_corrupt or tick is None:
                raise EOFError(f"at frame {count}")
            if packet.is_keyframe:
                self._keyframes.append((tick, count - 1))
            # What precedes the first keyframe cannot be decoded, and an edit list hides frames.
            if self._keyframes and tick >= self._keyframes[0][0] and not packet.is_discard:
                self.ticks.append(tick)
        self.ticks.sort()
        return count

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        path = self.path.absolute()  # FFmpeg would take night:1.mp4 for a protocol and an address
        with path.open("rb") as file:
            if not KNOWN_START.match(file.read(12)):
                raise MfganError(f"{self.path} is not supported: it is no MP4, MKV or AVI file")
        try:
            with av.open(str(path), options=CONTAINERS) as container:
                stream: Any = container.streams.best("video")
                if not any(each.codec_context or each.frames for each in container.streams):
                    raise EOFError("its header lists nothing")
                if stream is None or stream.codec_context is None:
                    raise MfganError(f"{self.path} is not supported: it has no video to decode")
                yield container, stream
        except (av.FFmpegError, EOFError, UnicodeDecodeError) as error:
            cause = getattr(error, "strerror", error)
            raise MfganError(f"{self.path} is damaged or cut short ({cause})") from error


def _packets(container: Any, stream: Any) -> Iterator[Any]:
    return (packet for packet in container.demux(stream) if packet.size)


def _stated_bytes(path: Path) -> int:
    """The size that an AVI or MKV states; 0 for other files, and for those written as a stream."""
    with path.open("rb") as file:
        start, end = file.read(128), 0
        while file.seek(end) == end and (part := file.read(8)).startswith(b"RIFF"):
            size = int.from_bytes(part[4:], "little")
            if size == 2**32 - 1:
                return 0
            end += 8 + size + size % 2
    before, segment, after = start.partition(MATROSKA_SEGMENT)
    if not (start.startswith(b"\x1aE") and after):
        return end
    width = 9 - after[0].bit_length()  # the leading zeros say how long the number is
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(after[:width], "big") & unknown
    return 0 if size == unknown else len(before + segment) + width + size
