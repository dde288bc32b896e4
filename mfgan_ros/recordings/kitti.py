"""KITTI odometry: image_0 to image_3, calib.txt, times.txt and poses."""

from functools import partial
from pathlib import Path

import numpy as np

from mfgan_ros.camera.calibration import Camera, Matrix, Size, StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.recordings import frame_lists
from mfgan_ros.recordings.image_files import child, write_png
from mfgan_ros.recordings.options import InputOptions
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.recording import Recording, StereoFrame
from mfgan_ros.recordings.sequence import ImageSequence, aliases, first_size, parts_of
from mfgan_ros.recordings.text import read_rows
from mfgan_ros.storage.files import staged

PARTS = r"image_\d|velodyne"


def recognises(folder: Path) -> bool:
    return any(child(folder, f"image_{camera}").is_dir() for camera in range(4))


def read(root: Path, options: InputOptions) -> ImageSequence:
    folders = choose_cameras(root, "image_", options)
    frames, numbers = frame_lists.numbered(folders, options.period_ns, child(root, "times.txt"))
    calibration, camera_in_first = None, np.eye(4)
    if (path := child(root, "calib.txt")).is_file():
        keys = [f"P{folder.name[-1]}" for folder in folders]
        calibration, camera_in_first = read_rig(path, keys, first_size(folders, frames))
    truths = _truth_files(root)

    def read_truth() -> Trajectory | None:
        path = next(filter(Path.is_file, truths), truths[0])
        truth = frame_lists.read_poses(path, frames, numbers)
        return truth.of_sensor(camera_in_first) if truth else None

    describe = partial(_describe, camera_in_first)
    files = parts_of(root, PARTS, "times.txt", "calib.txt") + truths
    return ImageSequence(root, folders, frames, describe, files, calibration, read_truth)


def _truth_files(root: Path) -> list[Path]:
    """The download keeps them beside `sequences`, and either end of a link may lie in there."""
    places = [place for place in aliases(root) if place.parent.name == "sequences"]
    beside = [place.parents[1] / "poses" / f"{place.name}.txt" for place in places]
    return [child(root, "poses.txt"), *beside]


def choose_cameras(root: Path, prefix: str, options: InputOptions) -> list[Path]:
    """The grey cameras, which the benchmark's poses belong to, or else the colour ones."""
    if options.left:
        return options.folders(child(root, options.left), child(root, options.right))
    rigs = [(child(root, f"{prefix}{n}"), child(root, f"{prefix}{n + 1}")) for n in (0, 2)]
    return options.folders(*max(rigs, key=lambda rig: 2 * rig[0].is_dir() + rig[1].is_dir()))


def read_matrices(path: Path, keys: list[str], shape: tuple[int, int]) -> list[Matrix]:
    """From the lines `key: numbers` of a calibration file."""
    lines = dict(read_rows(path, lambda fields: (fields[0].rstrip(":"), fields[1:])))
    try:
        return [np.array(lines[key], float).reshape(shape) for key in keys]
    except (KeyError, ValueError):
        count = shape[0] * shape[1]
        raise MfganError(f"{path} needs lines {' and '.join(keys)} of {count} numbers") from None


def read_rig(path: Path, keys: list[str], size: Size) -> tuple[StereoCalibration, Matrix]:
    """Also the left camera's pose in the frame of camera 0, which all projections start from."""
    projections = read_matrices(path, keys, (3, 4))
    if not all(0 < np.linalg.det(p[:, :3]) < np.inf for p in projections):
        raise MfganError(f"{path}: {' or '.join(keys)} has no focal length")
    offsets = [-np.linalg.solve(p[:, :3], p[:, 3]) for p in projections]
    shifts = (rigid(np.eye(3), (offsets[0] - offset) * [1, 0, 0]) for offset in offsets)
    rig = StereoCalibration(*(Camera.ideal(size, projections[0][:, :3] @ s[:3]) for s in shifts))
    return rig, rigid(np.eye(3), offsets[0])


def _describe(camera_in_first: Matrix, sequence: ImageSequence, root: Path) -> None:
    sequence.carry_files(root, [child(sequence.root, "calib.txt")])
    times = child(sequence.root, "times.txt")
    if times.is_file() and not sequence.is_cut:
        sequence.carry_files(root, [times])
    else:
        frame_lists.write_times(root / "times.txt", sequence.stamps_ns)
    if truth := sequence.read_truth():
        truth = truth.of_sensor(np.linalg.inv(camera_in_first).astype(float))
        frame_lists.write_poses(root / "poses.txt", truth, sequence.stamps_ns)


def write_kitti(recording: Recording, folder: Path, compress: bool = True) -> list[int]:
    """Writes any calibrated recording as a rectified KITTI sequence, and returns its stamps."""
    recording = recording.rectified()
    rig = recording.require_calibration()

    def write(job: tuple[int, StereoFrame]) -> int:
        number, frame = job
        for eye, image in enumerate(frame.eyes):
            write_png(root / f"image_{eye}" / f"{number:06d}.png", image, compress)
        return frame.stamp_ns

    with staged(folder) as root:
        for eye in range(len(rig.cameras)):
            (root / f"image_{eye}").mkdir(parents=True)
        stamps = list(overlapped(write, enumerate(recording.frames())))
        rows = [" ".join(f"{value:.12e}" for value in eye.p.flat) for eye in rig.cameras]
        (root / "calib.txt").write_text("".join(f"P{n}: {row}\n" for n, row in enumerate(rows)))
        frame_lists.write_times(root / "times.txt", stamps)
        frame_lists.write_poses(root / "poses.txt", recording.truth, stamps)
    return stamps
