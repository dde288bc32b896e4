"""One camera or a stereo rig, in the terms of sensor_msgs/CameraInfo."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image, as_pair, eyes_of

Matrix = NDArray[np.float64]
Size = tuple[int, int]  # width, height

MODELS = ("", "plumb_bob", "rational_polynomial", "equidistant")


@dataclass(frozen=True, eq=False)
class Camera:
    width: int
    height: int
    k: Matrix  # 3x3, intrinsics of the image as it is stored
    d: Matrix  # its distortion
    r: Matrix  # 3x3, from the camera's frame to the rectified one
    p: Matrix  # 3x4, projection of the rectified image
    distortion_model: str = "plumb_bob"

    @classmethod
    def ideal(cls, size: Size, p: Matrix) -> "Camera":
        """A camera whose images are rectified already."""
        return cls(*size, k=p[:, :3], d=np.zeros(5), r=np.eye(3), p=p)

    @classmethod
    def from_message(cls, info: Any) -> "Camera":
        """From a CameraInfo of rclpy or rosbags; ROS 1 spells the matrices in capitals."""
        names = "kdrp" if hasattr(info, "k") else "KDRP"
        k, d, r, p = (np.array(getattr(info, name), dtype=float) for name in names)
        k, r, p = k.reshape(3, 3), r.reshape(3, 3), p.reshape(3, 4)
        camera = cls(info.width, info.height, k, d, r, p, info.distortion_model)
        return camera._windowed(info.roi, max(info.binning_x, 1), max(info.binning_y, 1))

    def _windowed(self, roi: Any, bin_x: int, bin_y: int) -> "Camera":
        """camera_info describes the full sensor, of which the image may be a binned part."""
        to_image = np.diag([1 / bin_x, 1 / bin_y, 1]) @ np.array(
            [[1, 0, -roi.x_offset], [0, 1, -roi.y_offset], [0, 0, 1]]
        )
        width, height = (roi.width or self.width) // bin_x, (roi.height or self.height) // bin_y
        return replace(self, width=width, height=height, k=to_image @ self.k, p=to_image @ self.p)

    @property
    def is_fisheye(self) -> bool:
        return self.distortion_model == "equidistant"

    @property
    def is_rectified(self) -> bool:
        return bool(
            not self.is_fisheye  # a fisheye bends even with zero coefficients
            and not self.d.any()
            and np.allclose(self.r, np.eye(3))
            and np.allclose(self.k, self.p[:, :3])
        )

    def rectify(self, image: NDArray[Any]) -> NDArray[Any]:
        return cv2.remap(image, *self._rectifying_maps, cv2.INTER_LINEAR)

    @property
    def lens(self) -> tuple[Any, Matrix]:
        """OpenCV's module for this kind of lens, and the distortion as that takes it."""
        if self.distortion_model not in MODELS:
            raise MfganError(f"cannot rectify the distortion model {self.distortion_model!r}")
        count = 4 if self.is_fisheye else 14  # drivers pad the list, or leave its zeros out
        return cv2.fisheye if self.is_fisheye else cv2, np.r_[self.d, np.zeros(count)][:count]

    @cached_property
    def _rectifying_maps(self) -> tuple[NDArray[Any], NDArray[Any]]:
        (lens, d), size = self.lens, (self.width, self.height)
        return lens.initUndistortRectifyMap(self.k, d, self.r, self.p[:, :3], size, cv2.CV_32FC1)


@dataclass(frozen=True, eq=False)
class StereoCalibration:
    """One camera or two. `fx`, `fy`, `cx` and `cy` describe the left image once rectified."""

    left: Camera
    right: Camera | None = None

    def __post_init__(self) -> None:
        for eye in self.cameras:
            if not all(np.isfinite(matrix).all() for matrix in (eye.k, eye.d, eye.r, eye.p)):
                raise MfganError("the calibration holds numbers that are not finite")
            if min(eye.k[0, 0], eye.k[1, 1], eye.p[0, 0], eye.p[1, 1]) <= 0:
                raise MfganError("the calibration has no focal length; calibrate the cameras")
            if not np.allclose(eye.r @ eye.r.T, np.eye(3), atol=0.01):
                raise MfganError("the calibration's rectification matrix R is no rotation")
            if (eye.width, eye.height) != self.size:
                sizes = "{}x{} and {}x{}".format(*self.size, eye.width, eye.height)
                raise MfganError(f"the eyes are calibrated for different sizes, {sizes}")
        if self.right and self.baseline_m <= 0:
            raise MfganError(
                f"the calibration gives a baseline of {self.baseline_m:g} m; the right camera's "
                "P[0,3] must be -fx times the baseline (are the eyes swapped?)"
            )

    @classmethod
    def ideal(
        cls, size: Size, fx: float, fy: float, cx: float, cy: float, baseline_m: float
    ) -> "StereoCalibration":
        """A rig whose images are rectified already."""
        left, right = (
            Camera.ideal(size, np.array([[fx, 0, cx, tx], [0, fy, cy, 0], [0, 0, 1, 0]], float))
            for tx in (0.0, -fx * baseline_m)
        )
        return cls(left, right)

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return (self.left, self.right) if self.right else (self.left,)

    @property
    def size(self) -> Size:
        return self.left.width, self.left.height

    @property
    def fx(self) -> float:
        return float(self.left.p[0, 0])

    @property
    def fy(self) -> float:
        return float(self.left.p[1, 1])

    @property
    def cx(self) -> float:
        return float(self.left.p[0, 2])

    @property
    def cy(self) -> float:
        return float(self.left.p[1, 2])

    @property
    def baseline_m(self) -> float:
        if self.right is None:
            raise MfganError("this needs a stereo pair, and the calibration is of one camera")
        return float(self.left.p[0, 3] / self.fx - self.right.p[0, 3] / self.right.p[0, 0])

    @property
    def is_rectified(self) -> bool:
        return all(eye.is_rectified for eye in self.cameras)

    def rectify(self, left: Image, right: Image | None) -> tuple[Image, Any]:
        return as_pair(map(Camera.rectify, self.cameras, eyes_of(left, right)))

    def rectified(self) -> "StereoCalibration":
        """The calibration of the images that `rectify` makes."""
        return StereoCalibration(*(Camera.ideal(self.size, eye.p) for eye in self.cameras))

    def left_only(self) -> "StereoCalibration":
        return StereoCalibration(self.left)

    def require_size(self, image: Image) -> None:
        if image.shape[1::-1] != self.size:
            sizes = *image.shape[1::-1], *self.size
            found = "an image is {}x{} but the calibration is for {}x{}".format(*sizes)
            raise MfganError(found + "; is the rig side_by_side?" * (sizes[0] == 2 * sizes[2]))

    def with_equal_eyes(self) -> "StereoCalibration":
        """Rectifies the right eye to the left's intrinsics: SLAM takes no disparity as infinity."""
        if self.right is None or np.allclose(self.right.p[:, :3], self.left.p[:, :3]):
            return self
        p = self.left.p.copy()
        p[0, 3] -= self.fx * self.baseline_m
        return StereoCalibration(self.left, replace(self.right, p=p))

    def cropped(self, rows: int) -> "StereoCalibration":
        """Rows leave at the bottom, so the principal point stays."""
        if not 0 <= rows < self.left.height:
            raise MfganError(f"--crop {rows} does not fit images of {self.left.height} rows")
        return StereoCalibration(*(replace(eye, height=eye.height - rows) for eye in self.cameras))


class Imu(NamedTuple):
    """Where the camera sits on an IMU, and that IMU's noise, as Kalibr states it."""

    left_in_imu: Matrix  # 4x4
    gyroscope_noise_density: float
    accelerometer_noise_density: float
    gyroscope_random_walk: float
    accelerometer_random_walk: float
    rate_hz: float

    def rectified(self, left: Camera) -> "Imu":
        """For the camera as rectification turns it."""
        turned = self.left_in_imu.copy()
        turned[:3, :3] = turned[:3, :3] @ left.r.T
        return self._replace(left_in_imu=turned)
