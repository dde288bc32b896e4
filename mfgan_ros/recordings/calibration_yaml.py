"""left.yaml and right.yaml, as ROS's camera_calibration saves them."""

import logging
from pathlib import Path

import numpy as np
import yaml

from mfgan_ros.camera.calibration import Camera, StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings.image_files import child
from mfgan_ros.recordings.text import read_yaml

EYES = "left", "right"
MATRICES = {
    "camera_matrix": (3, 3),
    "distortion_coefficients": (-1,),
    "rectification_matrix": (3, 3),
    "projection_matrix": (3, 4),
}

log = logging.getLogger(__name__)


def has_cameras(paths: list[Path]) -> bool:
    missing = [path for path in paths if not path.is_file()]
    if 0 < len(missing) < len(paths):
        log.warning("%s is missing, so the recording is uncalibrated", missing[0])
    return not missing


def calibration_files(folder: Path) -> list[Path]:
    return [child(folder, f"{eye}.yaml") for eye in EYES]


def read_calibration(folder: Path, rig: str) -> StereoCalibration | None:
    paths = calibration_files(folder)[: 1 if rig == "mono" else 2]
    return StereoCalibration(*map(_read_camera, paths)) if has_cameras(paths) else None


def write_calibration(folder: Path, calibration: StereoCalibration) -> None:
    for eye, camera in zip(EYES, calibration.cameras, strict=False):
        fields = {
            "image_width": camera.width,
            "image_height": camera.height,
            "camera_name": eye,
            "distortion_model": camera.distortion_model,
        }
        matrices = map(np.atleast_2d, (camera.k, camera.d, camera.r, camera.p))
        for key, matrix in zip(MATRICES, matrices, strict=True):
            rows, cols = matrix.shape
            fields[key] = {"rows": rows, "cols": cols, "data": matrix.ravel().tolist()}
        text = yaml.safe_dump(fields, sort_keys=False, default_flow_style=None)
        child(folder, f"{eye}.yaml").write_text(text)


def _read_camera(path: Path) -> Camera:
    fields = read_yaml(path)
    try:
        size = int(fields["image_width"]), int(fields["image_height"])
        k, d, r, p = (
            np.array(fields[key]["data"], float).reshape(shape) for key, shape in MATRICES.items()
        )
    except KeyError as key:
        raise MfganError(f"{path} is no ROS camera calibration: it lacks {key}") from None
    except (TypeError, ValueError) as error:
        raise MfganError(f"{path} is no ROS camera calibration: {error}") from None
    return Camera(*size, k, d, r, p, fields.get("distortion_model", "plumb_bob"))
