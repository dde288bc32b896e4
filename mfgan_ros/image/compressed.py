"""The bytes of an image file, or of a CompressedImage, to pixels."""

import io
import re
import warnings
from typing import Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL.BmpImagePlugin import BmpImageFile
from PIL.Image import DecompressionBombError
from PIL.ImageFile import ImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from mfgan_ros.errors import MfganError
from mfgan_ros.image import MAX_SIDE_PX

# Not PIL.Image.open, which warns about a large image, or refuses it without giving its size.
_FORMATS = (PngImageFile, PpmImageFile, BmpImageFile, TiffImageFile, WebPImageFile)
_JPEG_START, _PNG_END = b"\xff\xd8", b"\0\0\0\0IEND\xaeB`\x82"
_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
# libjpeg's remarks on whole images: USB cameras pad their frames, and some write odd headers.
_HARMLESS = re.compile(r" 1?\d extraneous bytes|unknown JFIF|Invalid SOS|Unknown Adobe")

warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # about tags, which go unused


def decompress(data: bytes) -> NDArray[Any]:
    """Grey or BGR at the data's own depth, with the pixels where the sensor had them."""
    is_jpeg = data.startswith(_JPEG_START)
    try:
        pixels = _decode_jpeg(data) if is_jpeg else _decode_other(data)
    except (KeyError, OSError, SyntaxError, ValueError, cv2.error) as error:
        if getattr(error, "code", None) == cv2.Error.StsNoMem:
            raise MemoryError from None
        raise MfganError(f"the {'JPEG ' * is_jpeg}data is broken or cut short") from None
    if pixels.dtype not in (np.uint8, np.uint16):
        raise MfganError(f"its pixels are {pixels.dtype}, not of 8 or 16 bits")
    return pixels


def check_size(width: int, height: int) -> None:
    """Call before decoding, since a few bytes can make a decoder allocate gigabytes."""
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise MfganError(f"the size is {width}x{height}; each side must be 1 to {MAX_SIDE_PX}")


def _decode_jpeg(data: bytes) -> NDArray[Any]:
    """OpenCV and Pillow both paint over a damaged scan, and report success."""
    height, width, stored, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    check_size(width, height)
    colours = "GRAY" if stored == "Gray" else "BGR"
    try:
        pixels = simplejpeg.decode_jpeg(data, colours)
    except ValueError as error:
        if not _HARMLESS.search(str(error)):
            raise
        pixels = simplejpeg.decode_jpeg(data, colours, strict=False)
    return pixels[..., 0] if colours == "GRAY" else pixels


def _decode_other(data: bytes) -> NDArray[Any]:
    header = _read_header(data)
    check_size(*header.size)
    header.verify()  # PNG's checksums; on broken data, libpng would print a line of its own
    if header.format == "PNG" and data.rfind(_PNG_END) < 0:  # the one chunk that `verify` skips
        raise ValueError
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), _AS_STORED)  # Pillow has no 16-bit colour
    if pixels is None:
        raise ValueError
    return pixels


def _read_header(data: bytes) -> ImageFile:
    for kind in _FORMATS:
        try:
            return kind(io.BytesIO(data))
        except DecompressionBombError:
            raise MfganError(f"it is larger than {MAX_SIDE_PX}x{MAX_SIDE_PX}") from None
        except (OSError, SyntaxError, ValueError):
            continue
    unknown = "the data is broken, or is neither JPEG nor PNG nor another known format"
    raise MfganError(unknown if data else "it is empty")
