"""Oxford RobotCar: the Bumblebee's wide pair, stored as distorted Bayer mosaics."""

import logging
import re
import shutil
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mfgan_ros.camera import encodings
from mfgan_ros.camera.calibration import Size, StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.image import Image
from mfgan_ros.recordings.calibration_yaml import EYES, read_calibration, write_calibration
from mfgan_ros.recordings.image_files import (
    child,
    list_images,
    read_image,
    require_images,
    size_of,
)
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.poses import read_trajectory
from mfgan_ros.recordings.sequence import FrameFiles, ImageSequence, beside, parts_of
from mfgan_ros.recordings.text import finite, read_rows, read_yaml

PARTS = r"stereo|stereo\.timestamps|vo|gps|rtk|lms_\w+|ldmrs|mono_\w+"
NOTE, NOTE_VERSION = "mfgan.yaml", "1"  # marks colour images that are still distorted
TRUTHS = ("rtk.csv", "gps/rtk.csv", "gps/ins.csv", "vo/vo.csv")  # the best first

log = logging.getLogger(__name__)


def recognises(folder: Path) -> bool:
    if child(folder, "stereo.timestamps").is_file():
        return True
    names = (path.stem for path in folder.glob("stereo/left/1*"))
    return folder.is_dir() and any(len(name) == 16 and name.isdigit() for name in names)


def read(root: Path, options: InputOptions) -> ImageSequence:
    options.refuse_eyes("RobotCar")
    folders = options.folders(*(child(child(root, "stereo"), eye) for eye in EYES))
    frames = _frames(root, folders)
    first = read_image(folders[0] / frames[0].names[0])
    # Only undistorted output has a calibration of its own.
    calibration, tables = read_calibration(root, options.rig_of(len(folders))), None
    is_mosaic = first.ndim == 2 and calibration is None
    if options.models and calibration is None:
        if not is_mosaic:
            _require_distorted(root)
        calibration, tables = _read_models(_models_folder(options.models), size_of(first))

    def develop(eye: int, image: Image) -> Image:
        """In this order, since resampling a mosaic would mix its colours."""
        image = encodings.convert(image, "bayer_gbrg8") if is_mosaic else image
        return (
            cv2.remap(image, tables[eye][0], tables[eye][1], cv2.INTER_LINEAR) if tables else image
        )

    # Colour images of unknown history must not be vouched for as distorted.
    describe = partial(_describe, is_mosaic or (root / NOTE).is_file())
    truth = partial(_read_truth, root)
    files = parts_of(root, PARTS, NOTE, "left.yaml", "right.yaml", "tags.csv", *TRUTHS)
    files += _truth_files(root).values()
    files += _models_folder(options.models).glob("stereo_wide_*") if options.models else ()
    return ImageSequence(root, folders, frames, describe, files, calibration, truth, develop)


def _read_chunks(root: Path) -> dict[int, int]:
    """Each stamp, in microseconds, with the number of the download that holds it."""
    path = child(root, "stereo.timestamps")
    return dict(read_rows(path, lambda row: (int(row[0]), int(row[1])))) if path.is_file() else {}


def _frames(root: Path, folders: list[Path]) -> list[FrameFiles]:
    """The list covers the whole drive, of which users download some chunks, eye by eye."""
    files = [
        {int(key[1]): name for key, name in list_images(folder).items() if key[::2] == ("", "")}
        for folder in folders
    ]
    require_images(folders, files)
    lefts, rights = files[0], files[-1]
    chunk_of = _read_chunks(root)
    chunks = [{chunk_of.get(stamp, 0) for stamp in eye} for eye in (lefts, rights)]
    shared = chunks[0] & chunks[1]
    for stamp in sorted(lefts.keys() ^ rights.keys()):
        if chunk_of.get(stamp, 0) in shared or not shared:
            has, lacks = folders if stamp in lefts else folders[::-1]
            raise MfganError(f"{has / (lefts | rights)[stamp]} has no partner in {lacks}")
    if lone := sorted(chunks[0] ^ chunks[1]):
        log.warning("%s: only one eye has chunks %s, which are left out", root, lone)
    if lost := [stamp for stamp, c in chunk_of.items() if c in shared and stamp not in lefts]:
        log.warning("%s: both eyes lack %d listed frames, first %d", root, len(lost), lost[0])
    stamps = sorted(lefts.keys() & rights)
    return [FrameFiles(us * 1000, tuple(names[us] for names in files)) for us in stamps]


def _models_folder(given: str) -> Path:
    folder = Path(given).expanduser()
    return folder / "models" if (folder / "models").is_dir() else folder


def _read_models(folder: Path, size: Size) -> tuple[StereoCalibration | None, list[Image] | None]:
    """The SDK's intrinsics hold only for images that its look-up tables have undistorted."""
    models = [folder / f"stereo_wide_{eye}.txt" for eye in ("left", "right")]
    paths = [model.with_name(f"{model.stem}_distortion_lut.bin") for model in models]
    if not all(model.is_file() for model in models):
        raise MfganError(f"--models: {folder} lacks {models[0].name} or {models[1].name}")
    left, right = map(_read_model, models)
    if missing := [path for path in paths if not path.is_file()]:
        log.warning("%s is missing, so the images stay distorted and uncalibrated", missing[0])
        return None, None
    fx, fy, cx, cy = left[0]
    rig = StereoCalibration.ideal(size, fx, fy, cx, cy, right[2][3] - left[2][3])
    return rig, [_read_table(path, size) for path in paths]


def _read_model(path: Path) -> list[list[float]]:
    rows = read_rows(path, lambda fields: finite(fields, 4))
    if len(rows) != 5:
        raise MfganError(f"{path} is no camera model, which has five lines of four numbers")
    return rows


def _read_table(path: Path, size: Size) -> Image:
    """For each undistorted pixel, the column and then the row that it comes from."""
    width, height = size
    if path.stat().st_size != 16 * width * height:
        raise MfganError(
            f"{path} has {path.stat().st_size} bytes, but a table for these {width}x{height} "
            f"images has {16 * width * height}; is it cut short, or are they cropped?"
        )
    return np.fromfile(path, "<f8").reshape(2, height, width).astype(np.float32)


def _require_distorted(root: Path) -> None:
    if not (root / NOTE).is_file():
        raise MfganError(
            f"{root} holds colour images, which another tool may have undistorted already; "
            "leave out --models, or start from the download"
        )
    note = read_yaml(root / NOTE)
    if not isinstance(note, dict) or note.get("version") != NOTE_VERSION:
        raise MfganError(f"{root / NOTE} is not of version {NOTE_VERSION}; update mfgan_ros")


def _truth_files(root: Path) -> dict[str, Path]:
    paths = {name: root / name for name in TRUTHS}
    if not paths["rtk.csv"].is_file():  # it is a download of its own, with a folder for each drive
        paths["rtk.csv"] = beside(root, "rtk/{}/rtk.csv")
    return {name: path for name, path in paths.items() if path.is_file() and _has_rows(path)}


def _has_rows(path: Path) -> bool:
    """For a drive without a solution, the file is only a header."""
    with path.open("rb") as file:
        return any(re.search(rb"\d", line) for line in file)


def _read_truth(root: Path) -> Trajectory | None:
    if not (path := next(iter(_truth_files(root).values()), None)):
        return None
    if path.name == "vo.csv":
        log.warning("%s stands in for ground truth; at night it errs too, so add gps or rtk", path)
    return read_trajectory(path)


def _describe(is_known_distorted: bool, sequence: ImageSequence, root: Path) -> None:
    sequence.carry(root, "gps/*.csv", "vo/*.csv", "tags.csv")
    if rtk := _truth_files(sequence.root).get("rtk.csv"):
        shutil.copyfile(rtk, root / "rtk.csv")
    chunk_of = _read_chunks(sequence.root)
    stamps = (stamp // 1000 for stamp in sequence.stamps_ns)
    lines = "".join(f"{stamp} {chunk_of.get(stamp, 1)}\n" for stamp in stamps)
    (root / "stereo.timestamps").write_text(lines)
    if sequence.calibration:
        write_calibration(root, sequence.calibration.cropped(sequence.crop_rows))
    elif is_known_distorted:
        (root / NOTE).write_text(f"version: {NOTE_VERSION}\nimages: demosaiced, not undistorted\n")
