"""The 8-bit grey that SLAM systems read."""

from collections.abc import Iterator
from dataclasses import replace

from mfgan_ros.image.bit_depth import BitDepth
from mfgan_ros.image.colour import luminance
from mfgan_ros.recordings import Recording, StereoFrame


def as_bytes(recording: Recording, input_bits: int = 0) -> Recording:
    """By the enhancer's own conversion, so that every method starts from the same images."""

    def frames() -> Iterator[StereoFrame]:
        to_bytes = BitDepth(input_bits)
        for frame in recording.frames():
            yield StereoFrame(*to_bytes(*frame[:2], frame.stamp_ns / 1e9), *frame[2:])

    return replace(recording, frames=frames)


def as_grey_bytes(recording: Recording) -> Recording:
    return as_bytes(recording).each_eye(luminance)
