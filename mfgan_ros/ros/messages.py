"""Arrays as rclpy messages, and the names that node and player agree on."""

from typing import Any

import cv2
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from mfgan_ros.camera import encodings
from mfgan_ros.image import Image

EYES = ("left", "right")
COMPRESSED = "/compressed"  # after an image topic, as in image_transport
PREPARE = "/prepare"  # after the left input topic: the service that compiles for a size


def input_eyes(rig: str) -> tuple[str, ...]:
    """Those that have an image topic on the camera's side."""
    return EYES if rig == "stereo" else EYES[:1]


def output_eyes(rig: str) -> tuple[str, ...]:
    return EYES[:1] if rig == "mono" else EYES


def header_at(stamp_ns: int, frame_id: str) -> Header:
    header = Header(frame_id=frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(stamp_ns, 1_000_000_000)
    return header


def image_message(image: Image, header: Header, source: Any = None) -> ImageMessage:
    encoding, pixels = encodings.encode(image, source)
    height, width = pixels.shape[:2]
    message = ImageMessage(
        header=header, height=height, width=width, encoding=encoding, step=pixels[0].nbytes
    )
    message.data.frombytes(pixels.data.cast("B"))  # assigning would check each byte in Python
    return message


def jpeg_message(image: Image, header: Header, quality: int) -> CompressedImage:
    return _compressed_message(image, header, "jpeg", cv2.IMWRITE_JPEG_QUALITY, quality)


def png_message(image: Image, header: Header) -> CompressedImage:
    return _compressed_message(image, header, "png")


def _compressed_message(image: Image, header: Header, codec: str, *options: int) -> CompressedImage:
    encoding, pixels = encodings.encode(image)
    message = CompressedImage(header=header, format=f"{encoding}; {codec} compressed {encoding}")
    message.data.frombytes(cv2.imencode(f".{codec}", pixels, options)[1].tobytes())
    return message
