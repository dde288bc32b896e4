"""The calibration files of ORB-SLAM and DSO, which do not read camera_info."""

import numpy as np

from mfgan_ros.camera.calibration import Camera, Matrix, StereoCalibration
from mfgan_ros.errors import MfganError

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
    if system == "orbslam3" and not rig.is_rectified:
        settings = _orbslam3_raw(rig, rate_hz)
    else:
        settings = _orbslam(rig, rate_hz)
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
    if not rig.is_rectified:
        raise MfganError(
            "DSO cannot rectify a stereo pair; give it rectified images, and add --rectified"
        )
    width, height = rig.size
    # Each level of DSO's pyramid halves the size exactly, so the output drops the odd margin.
    out_width, out_height = max(width // 16 * 16, 16), max(height // 16 * 16, 16)
    relative = np.array([rig.fx, rig.fy, rig.cx + 0.5, rig.cy + 0.5]) / (
        [out_width, out_height] * 2
    )
    return (
        f"Pinhole {rig.fx:.9g} {rig.fy:.9g} {rig.cx:.9g} {rig.cy:.9g} 0\n{width} {height}\n"
        f"{' '.join(f'{value:.9g}' for value in relative)} 0\n{out_width} {out_height}\n"
        f"{rig.baseline_m:.9g}\n"
    )


def _orbslam(rig: StereoCalibration, rate_hz: float) -> Settings:
    """ORB-SLAM2's format. Every ORB-SLAM3 reads it, whereas its own `Rectified` type can crash."""
    lens = {"fx": rig.fx, "fy": rig.fy, "cx": rig.cx, "cy": rig.cy}
    lens |= dict.fromkeys(("k1", "k2", "p1", "p2"), 0.0)
    lens |= {"bf": rig.fx * rig.baseline_m, "fps": float(rate_hz)}
    settings: Settings = {"Camera.type": "PinHole", "ThDepth": _CLOSE_IN_BASELINES}
    settings |= {f"Camera.{name}": value for name, value in lens.items()}
    for eye, camera in () if rig.is_rectified else (("LEFT", rig.left), ("RIGHT", rig.right)):
        _require_model(camera, "plumb_bob", "rational_polynomial")
        settings |= {f"{eye}.width": camera.width, f"{eye}.height": camera.height}
        settings |= {f"{eye}.{name}": getattr(camera, name.lower()) for name in "KDRP"}
    return settings


def _orbslam3_raw(rig: StereoCalibration, rate_hz: float) -> Settings:
    """ORB-SLAM3's own format, with which it rectifies by itself."""
    right_in_left = np.eye(4)
    right_in_left[:3, :3] = rig.left.r.T @ rig.right.r
    right_in_left[:3, 3] = rig.left.r[0] * rig.baseline_m
    settings: Settings = {"File.version": "1.0", "Camera.type": "PinHole"}
    for number, camera in ((1, rig.left), (2, rig.right)):
        _require_model(camera, "plumb_bob")
        values = [*camera.k[[0, 1, 0, 1], [0, 1, 2, 2]], *camera.d, *np.zeros(5)]
        names = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")
        settings |= {f"Camera{number}.{n}": v for n, v in zip(names, values, strict=False)}
    settings |= {"Stereo.T_c1_c2": right_in_left, "Stereo.ThDepth": _CLOSE_IN_BASELINES}
    return settings | {"Camera.fps": max(round(rate_hz), 1)}


def _require_model(camera: Camera, *models: str) -> None:
    if camera.distortion_model not in models and (
        camera.distortion_model == "equidistant" or camera.d[5:].any()
    ):
        raise MfganError(
            f"this ORB-SLAM cannot undo {camera.distortion_model} distortion; "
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
