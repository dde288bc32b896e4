"""Arrays as rclpy messages."""

from typing import Any

from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from mfgan_ros.camera import encodings
from mfgan_ros.image import Image

EYES = ("left", "right")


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
