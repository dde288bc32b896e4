"""Frames as a video, at a quality that keeps what SLAM tracks."""

from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import ColorRange, VideoReformatter

from mfgan_ros.camera.rigs import join
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import StereoFrame, rate_hz
from mfgan_ros.recordings.video.rotation import UPRIGHT, DisplayMatrix, turned

H264 = "libx264", {"crf": "10", "preset": "ultrafast"}  # slower ones keep no more matches
MJPEG = "mjpeg", {"qmin": "1", "qmax": "1"}  # for AVI, where players can only guess H.264's times
BT601 = 6  # FFmpeg's number for the weights that OpenCV's grey has too


def write_video(
    frames: Iterator[StereoFrame], path: Path, time_base: Fraction, matrix: DisplayMatrix = UPRIGHT
) -> None:
    """Stamps are rounded to `time_base` seconds. Two eyes go side by side."""
    first = list(islice(frames, 3))
    rate = Fraction(rate_hz(first) or 30).limit_denominator(1001)
    height, width = turned(join(*first[0][:2]), matrix.T).shape[:2]
    is_avi = path.suffix.lower() == ".avi"
    name, options = MJPEG if is_avi else H264
    origin_ns = first[0].stamp_ns if is_avi else 0  # which cannot begin later
    converter = VideoReformatter()

    last_tick = -1

    def encode(frame: StereoFrame) -> None:
        nonlocal last_tick
        image = turned(join(*frame[:2]), matrix.T)
        picture = av.VideoFrame.from_numpy_buffer(image, "bgr24" if image.ndim == 3 else "gray")
        if (picture.width, picture.height) != (width, height):
            raise MfganError(f"the size changes at frame {frame.name}; cut there with --end")
        picture = converter.reformat(
            picture, format=codec.pix_fmt, dst_colorspace="itu601", dst_color_range=ColorRange.JPEG
        )
        tick = round((frame.stamp_ns - origin_ns) / time_base / 10**9)
        last_tick = max(tick, last_tick + 1)  # an MP4 takes no time twice
        picture.pts, picture.time_base = last_tick, time_base
        picture.duration = round(1 / rate / time_base)
        container.mux(stream.encode(picture))

    try:
        with av.open(str(path.absolute()), "w") as container:
            stream: Any = container.add_stream(name, rate, options, time_base=time_base)
            codec = stream.codec_context
            codec.width, codec.height, codec.thread_type = width, height, "AUTO"
            codec.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
            codec.colorspace, codec.color_range = BT601, ColorRange.JPEG  # all 256 grey levels
            stream.set_display_matrix(None if matrix is UPRIGHT else matrix.ravel().tolist())
            with closing(overlapped(encode, chain(first, frames), workers=1)) as encoding:
                for _ in encoding:
                    pass
            container.mux(stream.encode(None))
    except av.FFmpegError as error:
        raise MfganError(f"cannot write {path.name}: {error.strerror}") from error
