"""Image messages to arrays and back. Works on rclpy and rosbags messages alike."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError
from mfgan_ros.image.compressed import check_size, decompress


class _Layout(NamedTuple):
    channels: int
    sample_bytes: int
    conversion: str  # OpenCV's name for it, with {} for BGR or GRAY


# OpenCV names a mosaic after its second row, ROS after its first.
_MOSAICS = {"rggb": "BG", "bggr": "RG", "gbrg": "GR", "grbg": "GB"}
_TWO_PLANES = ("nv12", "nv21")  # luminance, then half as many rows of colour
_SAMPLED: dict[tuple[str, ...], tuple[int, str]] = {
    ("mono{}", "{}UC1"): (1, "GRAY2{}"),
    ("bgr{}", "{}UC3"): (3, "BGR2{}"),
    ("bgra{}", "{}UC4"): (4, "BGRA2{}"),
    ("rgb{}",): (3, "RGB2{}"),
    ("rgba{}",): (4, "RGBA2{}"),
    **{(f"bayer_{ros}{{}}",): (1, f"Bayer{opencv}2{{}}") for ros, opencv in _MOSAICS.items()},
}
_LAYOUTS = {
    **{
        name.format(bits): _Layout(channels, bits // 8, conversion)
        for names, (channels, conversion) in _SAMPLED.items()
        for name in names
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), _Layout(2, 1, "YUV2{}_UYVY")),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout(2, 1, "YUV2{}_YUY2")),
    **{name: _Layout(1, 1, f"YUV2{{}}_{name.upper()}") for name in _TWO_PLANES},
}
ENCODINGS = tuple(_LAYOUTS)


def stamp_ns(message: Any) -> int:
    """The stamp of a message's header."""
    return int(message.header.stamp.sec) * 1_000_000_000 + int(message.header.stamp.nanosec)


def decode(message: Any, grey: bool = False) -> NDArray[Any]:
    """An Image or CompressedImage as HxW grey or HxWx3 BGR, uint8 or uint16.

    The array may share the message's memory. `grey` turns colour into grey.
    """
    if hasattr(message, "encoding"):
        return convert(_unpack(message), message.encoding, grey)
    return convert(*_decompress(message), grey)


def convert(pixels: NDArray[Any], encoding: str, grey: bool = False) -> NDArray[Any]:
    """Pixels in a ROS encoding, such as a `bayer_gbrg8` mosaic, as grey or BGR."""
    conversion = _LAYOUTS[encoding].conversion
    if conversion.startswith("GRAY") or (conversion.startswith("BGR2") and not grey):
        return pixels
    height, width = pixels.shape[:2]
    if conversion.startswith("Bayer") and min(height, width) < 3:
        raise MfganError(f"{width}x{height} is too small for a {encoding} mosaic")
    if conversion.startswith("YUV") and width % 2:
        raise MfganError(f"{encoding} needs an even width, not {width}")
    code = getattr(cv2, "COLOR_" + conversion.format("GRAY" if grey else "BGR"))
    return cv2.cvtColor(pixels, code)


def encode(image: NDArray[Any], source: Any = None) -> tuple[str, NDArray[Any]]:
    """The encoding and contiguous pixels for a grey or BGR image; RGB if the source message was."""
    bits = 8 * image.itemsize
    if image.ndim == 3 and source is not None and _encoding_of(source) == "rgb8":
        return f"rgb{bits}", cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    return f"{'mono' if image.ndim == 2 else 'bgr'}{bits}", np.ascontiguousarray(image)


def _encoding_of(message: Any) -> str:
    if hasattr(message, "encoding"):
        return str(message.encoding)
    return str(message.format).partition(";")[0].strip()


def _unpack(message: Any) -> NDArray[Any]:
    """A raw image's samples without row padding, in this machine's byte order."""
    encoding, width, height, step = message.encoding, message.width, message.height, message.step
    if encoding not in _LAYOUTS:
        raise MfganError(
            f"the encoding {encoding!r} is not supported; "
            "use mono, rgb, bgr or Bayer of 8 or 16 bits, YUV 4:2:2, nv12 or nv21"
        )
    check_size(width, height)
    channels, sample_bytes, _ = _LAYOUTS[encoding]
    if encoding in _TWO_PLANES:
        if height % 2:
            raise MfganError(f"{encoding} needs an even height, not {height}")
        if len(message.data) == height * step and 2 * step >= 3 * width:
            step = 2 * step // 3  # some drivers count both planes in it
        height += height // 2
    row_bytes = width * channels * sample_bytes
    if step < row_bytes:
        raise MfganError(f"step is {step}, but {width} {encoding} pixels take {row_bytes} bytes")
    if len(message.data) < height * step:
        raise MfganError(
            f"the buffer is short: {len(message.data)} bytes for {height} rows of {step}"
        )
    rows = np.frombuffer(message.data, np.uint8, height * step).reshape(height, step)
    stored = np.dtype(f"{'>' if message.is_bigendian else '<'}u{sample_bytes}")
    samples = np.ascontiguousarray(rows[:, :row_bytes]).view(stored)
    shape = (height, width) if channels == 1 else (height, width, channels)
    return samples.astype(f"u{sample_bytes}", copy=False).reshape(shape)


def _decompress(message: Any) -> tuple[NDArray[Any], str]:
    """A compressed image's pixels, and the encoding that they are in."""
    pixels = decompress(bytes(message.data))
    target = message.format.partition(" compressed")[2].strip()
    if pixels.ndim == 3:
        return pixels, "rgb8" if target.startswith("rgb") else "bgr8"
    # image_transport compresses a mosaic as if it were grey, unless it names what it made of it.
    encoding = target or _encoding_of(message)
    return pixels, encoding if encoding.startswith("bayer") and encoding in _LAYOUTS else "mono8"
