"""EuRoC MAV: cam0 and cam1 with a data.csv and a sensor.yaml each. The images are unrectified."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import frame_lists
from mfgan_ros.recordings.calibration import Camera, Matrix, StereoCalibration
from mfgan_ros.recordings.calibration_yaml import has_both_cameras
from mfgan_ros.recordings.image_files import child, list_images, name_key, require_both_eyes
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.sequence import FilePair, ImageSequence, parts_of
from mfgan_ros.recordings.text import read_rows, read_text, read_yaml
from mfgan_ros.recordings.trajectory import Trajectory

PARTS = r"mav0|cam\d|imu\d|leica\d|vicon\d|state_groundtruth_estimate\d"
MODELS = {"radial-tangential": "plumb_bob", "radtan": "plumb_bob", "equidistant": "equidistant"}

log = logging.getLogger(__name__)


def recognises(folder: Path) -> bool:
    return child(child(_sensors(folder), "cam0"), "data").is_dir()


def read(root: Path, options: InputOptions) -> ImageSequence:
    sensors = _sensors(root)
    cameras = child(sensors, options.left or "cam0"), child(sensors, options.right or "cam1")
    left, right = (child(camera, "data") for camera in cameras)
    pairs = _pairs(root, left, right)
    paths = [child(camera, "sensor.yaml") for camera in cameras]
    files = [*cameras, *parts_of(sensors, PARTS, "body.yaml")]
    if not has_both_cameras(paths):
        return ImageSequence(root, left, right, pairs, _describe, files)
    (left_camera, left_in_body), (right_camera, right_in_body) = map(_read_camera, paths)
    rig = _stereo(left_camera, right_camera, np.linalg.inv(right_in_body) @ left_in_body)

    def read_truth() -> Trajectory | None:
        body = frame_lists.read_poses(sensors / "state_groundtruth_estimate0" / "data.csv", pairs)
        return body and body.of_sensor(left_in_body)

    return ImageSequence(root, left, right, pairs, _describe, files, rig, read_truth)


def _sensors(root: Path) -> Path:
    mav = child(root, "mav0")
    return mav if mav.is_dir() else root


def _pairs(root: Path, *folders: Path) -> list[FilePair]:
    files = [list_images(folder) for folder in folders]
    require_both_eyes({folder: bool(found) for folder, found in zip(folders, files, strict=True)})
    lists = [_listed_names(folder) for folder in folders]
    if not (stamps := sorted(lists[0].keys() & lists[1])):
        raise MfganError(f"{folders[0].parent} and {folders[1].parent} have no stamp in common")
    pairs = []
    for stamp in stamps:
        left, right = (files[eye].get(name_key(Path(lists[eye][stamp]).stem)) for eye in (0, 1))
        if left and right:
            pairs.append(FilePair(stamp, left, right))
        elif left or right:
            lost = folders[bool(left)] / lists[bool(left)][stamp]
            raise MfganError(f"{lost} is missing, though data.csv lists it")
    if not pairs:
        raise MfganError(f"no images in {folders[0]} have the names that data.csv lists")
    if lone := len(lists[0].keys() ^ lists[1]):  # as in several of the published sequences
        log.warning("%s: %d images have no partner and are left out", root, lone)
    if len(pairs) < len(stamps):
        log.warning("%s: both eyes lack %d listed frames", root, len(stamps) - len(pairs))
    return pairs


def _listed_names(folder: Path) -> dict[int, str]:
    index = child(folder.parent, "data.csv")
    if not (names := dict(read_rows(index, lambda row: (int(row[0]), row[1])))):
        raise MfganError(f"{index} lists no images")
    return names


def _read_camera(path: Path) -> tuple[Camera, Matrix]:
    fields = read_yaml(path)
    try:
        width, height = map(int, fields["resolution"])
        fx, fy, cx, cy = map(float, fields["intrinsics"])
        k1, k2, p1, p2 = map(float, fields["distortion_coefficients"])
        model = MODELS[fields["distortion_model"]]
        in_body = np.array(fields["T_BS"]["data"], float).reshape(4, 4)
    except KeyError as key:
        raise MfganError(f"{path} is no EuRoC camera file: {key} is missing or unknown") from None
    except (TypeError, ValueError) as error:
        raise MfganError(f"{path} is no EuRoC camera file: {error}") from None
    if not abs(np.linalg.det(in_body) - 1) < 0.01:
        raise MfganError(f"{path}: T_BS is not a rotation and a translation")
    k = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    d = np.array([k1, k2, p1, p2, 0][: 5 if model == "plumb_bob" else 4])
    return Camera(width, height, k, d, np.eye(3), k @ np.eye(3, 4), model), in_body


def _stereo(left: Camera, right: Camera, left_in_right: Matrix) -> StereoCalibration:
    """Rectified to the view that both eyes fill: a black border would be a false landmark."""
    if left_in_right[0, 3] >= -abs(left_in_right[1, 3]):
        raise MfganError("by their T_BS, the right camera is not to the right of the left one")
    # A fisheye sees more than a pinhole of its focal length, so it fills that pinhole's view.
    d = [eye.d * (eye.distortion_model == "plumb_bob") for eye in (left, right)]
    turn, shift = left_in_right[:3, :3].copy(), left_in_right[:3, 3:].copy()
    size = left.width, left.height
    found = cv2.stereoRectify(left.k, d[0], right.k, d[1], size, turn, shift, alpha=0)
    r0, r1, p0, p1 = (np.asarray(matrix, float) for matrix in found[:4])
    return StereoCalibration(replace(left, r=r0, p=p0), replace(right, r=r1, p=p1))


def _describe(sequence: ImageSequence, root: Path) -> None:
    sensors = _sensors(sequence.root).relative_to(sequence.root)
    sequence.carry(root, f"{sensors}/*.yaml", f"{sensors}/[!c]*/*.yaml", f"{sensors}/[!c]*/*.csv")
    for eye, folder in enumerate((sequence.left, sequence.right), start=1):
        camera = root / folder.parent.relative_to(sequence.root)
        rows = (f"{pair.stamp_ns},{Path(str(pair[eye])).stem}.png\n" for pair in sequence.pairs)
        (camera / "data.csv").write_text("#timestamp [ns],filename\n" + "".join(rows))
        if sequence.calibration:
            text = read_text(child(folder.parent, "sensor.yaml"))
            size = list(sequence.calibration.cropped(sequence.crop_rows).size)
            resized = re.sub(r"resolution:\s*(\[.*?\]|- \d+\s+- \d+)", f"resolution: {size}", text)
            (camera / "sensor.yaml").write_text(resized, encoding="utf-8")
