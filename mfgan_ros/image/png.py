"""PNG at the pace of the network. OpenCV's encoder takes four times as long for the same size."""

import struct
import zlib

import cv2
import numpy as np
from isal import isal_zlib

from mfgan_ros.image import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2  # colour types
_UP = 2  # the filter that is quickest to undo


def encode_png(image: Image, compress: bool = True) -> bytes:
    """Of a grey or BGR image of 8 or 16 bits."""
    height, width = image.shape[:2]
    pixels = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    rows = np.ascontiguousarray(pixels, f">u{image.itemsize}").reshape(height, -1).view(np.uint8)
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = _UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    data = isal_zlib.compress(lines.data, 2) if compress else zlib.compress(lines.data, 0)
    colour = _GREY if image.ndim == 2 else _RGB
    header = struct.pack(">IIBB3x", width, height, 8 * image.itemsize, colour)
    parts = [_SIGNATURE]
    for name, body in (b"IHDR", header), (b"IDAT", data), (b"IEND", b""):
        checksum = isal_zlib.crc32(body, isal_zlib.crc32(name))
        parts += [len(body).to_bytes(4, "big"), name, body, checksum.to_bytes(4, "big")]
    return b"".join(parts)
