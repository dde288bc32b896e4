"""Cameras as Kalibr describes them: in a camchain.yaml, or in EuRoC's sensor.yaml files."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from mfgan_ros.camera.calibration import Camera, Imu, Matrix, Size, StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.text import read_text, read_yaml

MODELS = {
    **dict.fromkeys(("radial-tangential", "radtan", "none"), "plumb_bob"),
    **dict.fromkeys(("equidistant", "equi"), "equidistant"),
}

log = logging.getLogger(__name__)


class MountedRig(NamedTuple):
    calibration: StereoCalibration
    left_in_body: Matrix | None


def read_sensors(paths: Sequence[Path]) -> MountedRig:
    cameras, in_body = [], []
    for path in paths:
        fields = read_yaml(path)
        with _blamed(path, "EuRoC camera file"):
            cameras.append(_camera(fields, fields["distortion_coefficients"]))
            in_body.append(_transform(fields["T_BS"]["data"], "T_BS"))
    return MountedRig(_rig(cameras, np.linalg.inv(in_body[-1]) @ in_body[0]), in_body[0])


def find_camchains(*folders: Path) -> list[Path]:
    found = {path for folder in folders for path in folder.glob("*camchain*.yaml")}
    return sorted(path for path in found if not path.name.startswith("."))


def read_camchain(paths: Sequence[Path], names: Sequence[str]) -> MountedRig | None:
    """Kalibr writes one chain for the cameras, and from it a fuller one that has the IMU too."""
    paths = [path for path in paths if "T_cam_imu" in read_text(path)] or paths
    if len(paths) > 1:
        log.warning("%s and %s both calibrate the recording, so neither is used", *paths[:2])
    if len(paths) != 1:
        return None
    chain = read_yaml(path := paths[0])
    with _blamed(path, "Kalibr camchain"):
        if lacking := [name for name in names if name not in chain]:
            log.warning("%s has no %s, so the recording is uncalibrated", path, lacking[0])
            return None
        eyes = [chain[name] for name in names]
        for eye in eyes:
            model = eye.get("camera_model", "pinhole"), eye["distortion_model"]
            if model[0] != "pinhole" or model[1] not in MODELS:
                log.warning("%s: %s-%s is not supported, so it is not used", path, *model)
                return None
        cameras = [_camera(eye, eye["distortion_coeffs"] or [0] * 4) for eye in eyes]
        left, right = (_from_first_frame(chain, names[eye]) for eye in (0, -1))
        left_in_body = np.linalg.inv(left).astype(float) if "T_cam_imu" in eyes[0] else None
        return MountedRig(_rig(cameras, right @ np.linalg.inv(left)), left_in_body)


def find_imu_files(*folders: Path) -> list[Path]:
    """Kalibr's imu.yaml, as it reads or writes it, and TUM-VI's imu_config.yaml."""
    return sorted({path for folder in folders for path in folder.glob("imu*.yaml")})


def read_imu(paths: Sequence[Path], left_in_body: Matrix | None) -> Imu | None:
    """From the first of the files that is there."""
    path = next(filter(Path.is_file, paths), None)
    if path is None or left_in_body is None:
        return None
    fields = read_yaml(path)
    with _blamed(path, "IMU calibration"):
        fields = fields.get("imu0", fields)
        rate = fields["update_rate" if "update_rate" in fields else "rate_hz"]
        figures = [*(float(fields[name]) for name in Imu._fields[1:-1]), float(rate)]
        if not all(0 < figure < np.inf for figure in figures):
            raise ValueError("its noise figures and its rate must be above 0")
        in_body = _transform(fields["T_BS"]["data"], "T_BS") if "T_BS" in fields else np.eye(4)
    return Imu(np.linalg.inv(in_body) @ left_in_body, *figures)


def copy_resized(source: Path, target: Path, size: Size) -> None:
    resolution = r"resolution:\s*(\[.*?\]|- \d+\s+- \d+)"
    text = re.sub(resolution, f"resolution: {list(size)}", read_text(source))
    target.write_text(text, encoding="utf-8")


@contextmanager
def _blamed(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except KeyError as key:
        raise MfganError(f"{path} is no {kind}: {key} is missing or unknown") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise MfganError(f"{path} is no {kind}: {error}") from None


def _from_first_frame(chain: Any, name: str) -> Matrix:
    """Into a camera's frame, from the IMU's or else from cam0's."""
    if "T_cam_imu" in chain[name]:
        return _transform(chain[name]["T_cam_imu"], "T_cam_imu")
    if (number := int(name.removeprefix("cam"))) == 0:
        return np.eye(4)
    step = _transform(chain[name]["T_cn_cnm1"], "T_cn_cnm1")
    return step @ _from_first_frame(chain, f"cam{number - 1}")


def _transform(numbers: Any, name: str) -> Matrix:
    matrix = np.array(numbers, float).reshape(4, 4)
    if not abs(np.linalg.det(matrix) - 1) < 0.01:
        raise ValueError(f"{name} is not a rotation and a translation")
    return matrix


def _camera(fields: Any, distortion: Any) -> Camera:
    width, height = map(int, fields["resolution"])
    fx, fy, cx, cy = map(float, fields["intrinsics"])
    k1, k2, p1, p2 = map(float, distortion)
    model = MODELS[fields["distortion_model"]]
    k = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    d = np.array([k1, k2, p1, p2, 0][: 5 if model == "plumb_bob" else 4])
    return Camera(width, height, k, d, np.eye(3), k @ np.eye(3, 4), model)


def _rig(cameras: list[Camera], left_in_right: Matrix) -> StereoCalibration:
    """Rectified to the view that each eye fills: a black border would be a false landmark."""
    # A fisheye sees more than a pinhole of its focal length, so it fills that pinhole's view.
    d = [eye.d * (not eye.is_fisheye) for eye in cameras]
    left, right = cameras[0], cameras[-1]
    size = left.width, left.height
    if left is right:
        view = cv2.getOptimalNewCameraMatrix(left.k, d[0], size, 0)[0] if d[0].any() else left.k
        return StereoCalibration(replace(left, p=view @ np.eye(3, 4)))
    if left_in_right[0, 3] >= -abs(left_in_right[1, 3]):
        raise MfganError(
            "by their calibration, the right camera is not to the right of the left one"
        )
    turn, shift = left_in_right[:3, :3].copy(), left_in_right[:3, 3:].copy()
    found = cv2.stereoRectify(left.k, d[0], right.k, d[1], size, turn, shift, alpha=0)
    r0, r1, p0, p1 = (np.asarray(matrix, float) for matrix in found[:4])
    return StereoCalibration(replace(left, r=r0, p=p0), replace(right, r=r1, p=p1))
