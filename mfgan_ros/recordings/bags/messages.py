"""Frames, cameras, poses and IMU samples as the messages of `rosbags`."""

from typing import Any

import numpy as np

from mfgan_ros.camera import encodings
from mfgan_ros.camera.calibration import Camera, Matrix
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import rotations
from mfgan_ros.image import Image
from mfgan_ros.recordings.bags.reading import typestore


def image_fields(image: Image, source: Any = None) -> dict[str, Any]:
    """Those of a sensor_msgs/Image, but for its header."""
    encoding, pixels = encodings.encode(image, source)
    return {
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": 0,
        "step": pixels[0].nbytes,
        "data": pixels.reshape(-1).view(np.uint8),
    }


def header(stamp_ns: int, frame_id: str) -> Any:
    if not 0 <= stamp_ns < 2**31 * 10**9:
        raise MfganError(f"the stamp {stamp_ns / 1e9:g} s does not fit a ROS header")
    stamp = _make("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    return _make("std_msgs/Header", stamp, frame_id)


def image_message(image: Image, header: Any) -> Any:
    return _make("sensor_msgs/Image", header, **image_fields(image))


def info_message(camera: Camera, header: Any) -> Any:
    matrices = (np.ravel(m).astype(float) for m in (camera.d, camera.k, camera.r, camera.p))
    whole = _make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    lens = camera.height, camera.width, camera.distortion_model, *matrices
    return _make("sensor_msgs/CameraInfo", header, *lens, 0, 0, whole)


def pose_message(pose: Matrix, header: Any) -> Any:
    position = _make("geometry_msgs/Point", *pose[:3, 3])
    orientation = _make(
        "geometry_msgs/Quaternion", *rotations().from_matrix(pose[:3, :3]).as_quat()
    )
    return _make(
        "geometry_msgs/PoseStamped", header, _make("geometry_msgs/Pose", position, orientation)
    )


def imu_message(sample: list[float], stamp_ns: int, frame_id: str) -> Any:
    """`sample` is the angular velocity and then the acceleration."""
    turn, push = (_make("geometry_msgs/Vector3", *v) for v in np.reshape(sample, (2, 3)))
    unknown = np.zeros(9)
    no_orientation = _make("geometry_msgs/Quaternion", 0, 0, 0, 1), np.r_[-1, unknown[1:]]
    values = *no_orientation, turn, unknown, push, unknown
    return _make("sensor_msgs/Imu", header(stamp_ns, frame_id), *values)


def to_cdr(message: Any) -> bytes:
    return bytes(typestore(is_ros1=False).serialize_cdr(message, message.__msgtype__))


def _make(name: str, *values: Any, **fields: Any) -> Any:
    return typestore(is_ros1=False).types[name.replace("/", "/msg/")](*values, **fields)
