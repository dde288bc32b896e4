"""The calibration files of ORB-SLAM and DSO, which do not read camera_info."""

import numpy as np

from mfgan_ros.camera.calibration import MODELS, Camera, Imu, Matrix, StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import rigid

SYSTEMS = ("orbslam2", "orbslam3", "dso")

# ORB-SLAM requires these too. Its readers tell integers from reals by the decimal point.
_ORB = {"nFeatures": 2000, "scaleFactor": 1.2, "nLevels": 8}
_VIEWER = {
    "KeyFrameSize": 0.6,
    "KeyFrameLineWidth": 2.0,
    "GraphLineWidth": 1.0,
    "PointSize": 2.0,
    "CameraSize": 0.7,
    "CameraLineWidth": 3.0,
    "ViewpointX": 0.0,
    "ViewpointY": -100.0,
    "ViewpointZ": -0.1,
    "ViewpointF": 2000.0,
}
_CLOSE_IN_BASELINES = 40.0

Settings = dict[str, int | float | str | Matrix]


def settings_text(
    rig: StereoCalibration,
    system: str,
    rate_hz: float,
    fast: tuple[int, int] = (20, 7),
    is_rgb: bool = False,
    imu: Imu | None = None,
) -> str:
    """The file for images as `rig` describes them, rectified or raw. `fast` is ORB's thresholds."""
    if system == "orbslam3" or not rig.is_rectified:  # then it rectifies by itself
        rig = rig.with_equal_eyes()
    if rig.with_equal_eyes() is not rig:
        raise MfganError(
            f"{system} needs the same rectified intrinsics for both eyes; "
            "mfgan convert --rectified makes such images"
        )
    if system == "dso":
        return _dso(rig)
    if rig.right is None:
        settings = _monocular(rig.left, system) | {"Camera.fps": float(rate_hz)}
    elif system == "orbslam3" and not rig.is_rectified:
        settings = _orbslam3_raw(rig, rate_hz)
    else:
        settings = _stereo(rig, rate_hz)
    if imu:
        settings |= _inertial(imu, is_own_format="File.version" in settings)
    settings |= {
        "Camera.width": rig.size[0],
        "Camera.height": rig.size[1],
        "Camera.RGB": int(is_rgb),
    }
    settings |= {f"ORBextractor.{name}": value for name, value in _ORB.items()}
    settings |= {"ORBextractor.iniThFAST": fast[0], "ORBextractor.minThFAST": fast[1]}
    settings |= {f"Viewer.{name}": value for name, value in _VIEWER.items()}
    return "%YAML:1.0\n" + "".join(f"{key}: {_yaml(value)}\n" for key, value in settings.items())


def _dso(rig: StereoCalibration) -> str:
    """Stereo DSO reads the fifth line, which the monocular one ignores."""
    if rig.right and not rig.is_rectified:
        raise MfganError(
            "DSO cannot rectify a stereo pair; give it rectified images, and add --rectified"
        )
    # Each level of DSO's pyramid halves the size exactly, so the output drops the odd margin.
    out_size = [max(side // 16 * 16, 16) for side in rig.size]
    lens = list(_lens(rig.left).values())
    if rig.is_rectified:
        camera, view = (
            ["Pinhole", *lens[:4], 0],
            [*np.add(lens[:4], [0, 0, 0.5, 0.5]) / (out_size * 2), 0],
        )
    else:
        _require_lens(rig.left, 4, takes_fisheye=True)
        camera, view = ["EquiDistant" if rig.left.is_fisheye else "RadTan", *lens[:8]], ["crop"]
    lines = [camera, rig.size, view, out_size, *([[rig.baseline_m]] if rig.right else [])]
    words = ([word if isinstance(word, str) else f"{word:.9g}" for word in line] for line in lines)
    return "".join(" ".join(line) + "\n" for line in words)


def _monocular(camera: Camera, system: str) -> Settings:
    """In ORB-SLAM2's format. It undistorts the features by itself."""
    _require_lens(camera, 5, takes_fisheye=system == "orbslam3")
    lens: Settings = {"type": "KannalaBrandt8" if camera.is_fisheye else "PinHole"}
    return {f"Camera.{name}": value for name, value in {**lens, **_lens(camera)}.items()}


def _stereo(rig: StereoCalibration, rate_hz: float) -> Settings:
    """ORB-SLAM2's format. Every ORB-SLAM3 reads it, whereas its own `Rectified` type can crash."""
    settings = _monocular(rig.rectified().left, "orbslam2") | {"ThDepth": _CLOSE_IN_BASELINES}
    settings |= {"Camera.bf": rig.fx * rig.baseline_m, "Camera.fps": float(rate_hz)}
    for eye, camera in () if rig.is_rectified else zip(("LEFT", "RIGHT"), rig.cameras, strict=True):
        _require_lens(camera, len(camera.d))
        settings |= {f"{eye}.width": camera.width, f"{eye}.height": camera.height}
        settings |= {f"{eye}.{name}": getattr(camera, name.lower()) for name in "KDRP"}
    return settings


def _orbslam3_raw(rig: StereoCalibration, rate_hz: float) -> Settings:
    """ORB-SLAM3's own format, with which it rectifies by itself."""
    left, right = rig.cameras
    right_in_left = rigid(left.r.T @ right.r, left.r[0] * rig.baseline_m)
    settings: Settings = {"File.version": "1.0", "Camera.type": "PinHole"}
    for number, camera in enumerate(rig.cameras, start=1):
        _require_lens(camera, 5)
        settings |= {f"Camera{number}.{name}": value for name, value in _lens(camera).items()}
    settings |= {"Stereo.T_c1_c2": right_in_left, "Stereo.ThDepth": _CLOSE_IN_BASELINES}
    return settings | {"Camera.fps": max(round(rate_hz), 1)}


def _inertial(imu: Imu, is_own_format: bool) -> Settings:
    """The two formats differ in the transform's name, and in the rate's type."""
    return {
        "IMU.T_b_c1" if is_own_format else "Tbc": imu.left_in_imu,
        "IMU.NoiseGyro": imu.gyroscope_noise_density,
        "IMU.NoiseAcc": imu.accelerometer_noise_density,
        "IMU.GyroWalk": imu.gyroscope_random_walk,
        "IMU.AccWalk": imu.accelerometer_random_walk,
        "IMU.Frequency": imu.rate_hz if is_own_format else round(imu.rate_hz),
    }


def _lens(camera: Camera) -> dict[str, float]:
    """Of the image as it is stored."""
    distortion = ("k1", "k2", "k3", "k4") if camera.is_fisheye else ("k1", "k2", "p1", "p2", "k3")
    values = map(float, [*camera.k[[0, 1, 0, 1], [0, 1, 2, 2]], *camera.d, *np.zeros(5)])
    return dict(zip(("fx", "fy", "cx", "cy", *distortion), values, strict=False))


def _require_lens(camera: Camera, coefficients: int, takes_fisheye: bool = False) -> None:
    is_known = takes_fisheye if camera.is_fisheye else camera.distortion_model in MODELS
    if not is_known or camera.d[coefficients:].any():
        raise MfganError(
            f"this system cannot undo the camera's {camera.distortion_model} distortion; "
            "give it rectified images, and add --rectified"
        )


def _yaml(value: int | float | str | Matrix) -> str:
    if isinstance(value, np.ndarray):
        rows, cols = np.atleast_2d(value).shape
        kind = "f" if rows == 4 else "d"  # ORB-SLAM3 reads its 4x4 transform as float32
        data = ", ".join(map(_yaml, value.flat))
        return f"!!opencv-matrix\n  rows: {rows}\n  cols: {cols}\n  dt: {kind}\n  data: [{data}]"
    if isinstance(value, str):
        return f'"{value}"'
    return str(value) if isinstance(value, int) else np.format_float_positional(value, 12, trim="0")
