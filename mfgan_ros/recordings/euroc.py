"""EuRoC MAV, and TUM-VI's export of that name: cam0 and cam1, whose images are unrectified."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from mfgan_ros.camera.calibration import Matrix
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory
from mfgan_ros.recordings import frame_lists, kalibr
from mfgan_ros.recordings.calibration_yaml import has_cameras
from mfgan_ros.recordings.image_files import (
    child,
    frame_names,
    list_images,
    name_key,
    require_images,
)
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.poses.formats import W_FIRST
from mfgan_ros.recordings.recording import Message, Topic
from mfgan_ros.recordings.sequence import FrameFiles, ImageSequence, aliases, parts_of
from mfgan_ros.recordings.stamps import stamps_to_ns
from mfgan_ros.recordings.text import NUMBER, each_row, finite, read_rows

PARTS = r"mav0|dso|(cam|imu|leica|vicon|mocap|state_groundtruth_estimate)\d"
TRUTHS = ("state_groundtruth_estimate0", "mocap0")  # both give the IMU's poses
IMU = Topic("/imu0", "sensor_msgs/msg/Imu")  # as in the data sets' own bags

log = logging.getLogger(__name__)


def recognises(folder: Path) -> bool:
    return child(child(sensors_of(folder), "cam0"), "data").is_dir()


def sensors_of(root: Path) -> Path:
    mav = child(root, "mav0")
    return mav if mav.is_dir() and not child(child(root, "cam0"), "data").is_dir() else root


def read(root: Path, options: InputOptions) -> ImageSequence:
    sensors = sensors_of(root)
    cameras = [child(sensors, options.left or "cam0"), child(sensors, options.right or "cam1")]
    cameras = options.folders(*cameras)
    folders = [child(camera, "data") for camera in cameras]
    frames = _frames(root, options, folders)
    imu = child(sensors, "imu0")
    imu_files = [child(imu, "sensor.yaml"), *kalibr.find_imu_files(root, root / "dso", sensors)]
    files = [*cameras, *parts_of(sensors, PARTS, "body.yaml"), *_camchains(root), *imu_files]
    sequence = ImageSequence(root, folders, frames, partial(_describe, imu_files), files)
    if (samples := child(imu, "data.csv")).is_file():
        sequence = replace(sequence, other_topics=[IMU], other_messages=partial(_imu, samples))
    if (rig := _read_rig(root, cameras)) is None:
        return sequence
    return replace(
        sequence,
        calibration=rig.calibration,
        read_truth=partial(_read_truth, sensors, frames, rig.left_in_body),
        read_imu=partial(kalibr.read_imu, imu_files, rig.left_in_body),
    )


def _imu(path: Path) -> Iterator[Message]:
    from mfgan_ros.recordings.bags.messages import imu_message, to_cdr  # rosbags is slow to import

    last_ns = 0
    for stamp_ns, values in filter(None, each_row(path, _imu_sample)):
        if stamp_ns < last_ns:
            raise MfganError(f"{path}: the stamp {stamp_ns} is earlier than the one before it")
        last_ns = stamp_ns
        yield Message(IMU.name, IMU.type, stamp_ns, to_cdr(imu_message(values, stamp_ns, "imu0")))


def _imu_sample(row: list[str]) -> tuple[int, list[float]] | None:
    """A stamp, the angular velocity and the acceleration; None for a header without its #."""
    if row[0].lower().startswith("time"):
        return None
    is_whole = len(row[0]) > 3  # else further fields may be a stamp that was split at its thousands
    return int(row[0]), finite(row[1:7] if is_whole else row[1:], 6)


def camera_in_body_of(pose_file: Path) -> Matrix | None:
    """For the ground truth of a EuRoC folder, which is the body's, where cam0 sits on that."""
    for file in aliases(pose_file.absolute()):
        if file.parent.name in TRUTHS and file.name == "data.csv":
            sensors = file.parents[1]
            root = sensors.parent if sensors.name == "mav0" else sensors
            rig = _read_rig(root, [child(sensors, "cam0")])
            return rig.left_in_body if rig else None
    return None


def _camchains(root: Path) -> list[Path]:
    return kalibr.find_camchains(root, root / "dso", sensors_of(root))


def _read_rig(root: Path, cameras: list[Path]) -> kalibr.MountedRig | None:
    paths = [child(camera, "sensor.yaml") for camera in cameras]
    if has_cameras(paths):
        return kalibr.read_sensors(paths)
    return kalibr.read_camchain(_camchains(root), [camera.name.lower() for camera in cameras])


def _read_truth(sensors: Path, frames: list[FrameFiles], mount: Matrix | None) -> Trajectory | None:
    for name in TRUTHS:
        if body := frame_lists.read_poses(
            sensors / name / "data.csv", frames, usual=f"t {W_FIRST}"
        ):
            return replace(body, positions_only=True) if mount is None else body.of_camera(mount)
    return None


def _frames(root: Path, options: InputOptions, folders: list[Path]) -> list[FrameFiles]:
    files = [list_images(folder) for folder in folders]
    require_images(folders, files)
    indexes = [child(folder.parent, "data.csv") for folder in folders]
    if not all(index.is_file() for index in indexes) and not _are_stamped(files[0].values()):
        names, times = frame_names(folders), child(folders[0].parent, "times.txt")
        if times.is_file():
            return frame_lists.timed(names, times)
        if any(index.is_file() for index in indexes):
            raise MfganError(f"{' and '.join(map(str, indexes))} must both be there, or neither")
        return frame_lists.paced(names, range(len(names)), options.period_ns)
    lists = [
        _listed_names(index) if index.is_file() else _stamped_names(folder, found.values())
        for index, folder, found in zip(indexes, folders, files, strict=True)
    ]
    if not (stamps := sorted(lists[0].keys() & lists[-1])):
        raise MfganError(f"{folders[0].parent} and {folders[1].parent} have no stamp in common")
    frames = []
    for stamp in stamps:
        keys = (name_key(Path(listed[stamp]).stem) for listed in lists)
        found = tuple(there.get(key, "") for there, key in zip(files, keys, strict=True))
        if all(found):
            frames.append(FrameFiles(stamp, found))
        elif any(found):
            lost = folders[found.index("")] / lists[found.index("")][stamp]
            raise MfganError(f"{lost} is missing, though data.csv lists it")
    if not frames:
        raise MfganError(f"no images in {folders[0]} have the names that data.csv lists")
    if lone := len(lists[0].keys() ^ lists[-1]):  # as in several of the published sequences
        log.warning("%s: %d images have no partner and are left out", root, lone)
    if len(frames) < len(stamps):
        log.warning("%s: both eyes lack %d listed frames", root, len(stamps) - len(frames))
    return frames


def _listed_names(index: Path) -> dict[int, str]:
    if not (names := dict(read_rows(index, lambda row: (int(row[0]), row[1])))):
        raise MfganError(f"{index} lists no images")
    return names


def _are_stamped(names: Iterable[str]) -> bool:
    """As opposed to numbered."""
    stems = [Path(name).stem for name in names]
    return any(NUMBER.fullmatch(s) and ("." in s or float(s) >= 1e7) for s in stems)


def _stamped_names(folder: Path, names: Iterable[str]) -> dict[int, str]:
    names = [name for name in names if NUMBER.fullmatch(Path(name).stem)]
    if not names:
        raise MfganError(f"{folder} has no data.csv beside it, and no stamps for file names")
    stamps = stamps_to_ns(folder, [Path(name).stem for name in names])
    return dict(zip(stamps, names, strict=True))


def _describe(imu_files: list[Path], sequence: ImageSequence, root: Path) -> None:
    sensors = sensors_of(sequence.root).relative_to(sequence.root)
    sequence.carry(root, f"{sensors}/*.yaml", f"{sensors}/[!c]*/*.yaml", f"{sensors}/[!c]*/*.csv")
    sequence.carry(root, "dso/*.yaml", "dso/*.csv", "dso/*.txt")
    calibrations = _camchains(sequence.root)
    for eye, folder in enumerate(sequence.folders):
        camera = root / folder.parent.relative_to(sequence.root)
        rows = (f"{stamp},{Path(names[eye]).stem}.png\n" for stamp, names in sequence.frames)
        (camera / "data.csv").write_text("#timestamp [ns],filename\n" + "".join(rows))
        calibrations += filter(Path.is_file, [child(folder.parent, "sensor.yaml")])
    sequence.carry_files(root, calibrations + imu_files)
    if sequence.calibration and sequence.crop_rows:
        size = sequence.calibration.cropped(sequence.crop_rows).size
        for path in calibrations:
            kalibr.copy_resized(path, root / path.relative_to(sequence.root), size)
