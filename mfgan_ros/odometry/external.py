"""Any SLAM system that a command can run."""

import logging
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Integers, Poses, Trajectory
from mfgan_ros.odometry.process import child_process, last_words
from mfgan_ros.odometry.slam_settings import settings_text
from mfgan_ros.odometry.track import Estimate, Estimates, back_at_origin, standing
from mfgan_ros.recordings import Recording
from mfgan_ros.recordings.frame_lists import write_times
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.poses import read_trajectory
from mfgan_ros.recordings.poses.formats import W_LAST

SETTINGS_FILES = {"orbslam2": "orbslam2.yaml", "orbslam3": "orbslam3.yaml", "dso": "dso.txt"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExternalCommand:
    """Runs `command FOLDER OUTPUT`, with no shell.

    FOLDER is a rectified KITTI sequence with `SETTINGS_FILES` in it; one camera has no image_1.
    OUTPUT gets one pose a frame. A frame is lost if its pose is missing, is NaN, or repeats the
    one before.
    """

    command: str
    start_timeout_s: float = 120.0
    frame_timeout_s: float = 2.0

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise MfganError(f"cannot read the command {self.command!r}: {error}") from None
        if not words or shutil.which(words[0]) is None:
            raise MfganError(f"the command {self.command!r} does not start with an executable file")

    def __call__(self, recording: Recording) -> Estimates:
        with tempfile.TemporaryDirectory(prefix="mfgan-odometry-") as scratch:
            folder, output = Path(scratch, "sequence"), Path(scratch, "poses.txt")
            stamps = _write_sequence(recording, folder)
            trajectory = self._run(folder, output, len(stamps))
        poses, new_maps = {}, {}
        if trajectory:
            frames = _frame_numbers(trajectory, stamps).tolist()
            lost = standing(trajectory.poses)
            poses = dict(zip(np.compress(~lost, frames), trajectory.poses[~lost], strict=True))
            new_maps = dict(zip(frames, back_at_origin(trajectory.poses).tolist(), strict=True))
        for frame, stamp in enumerate(stamps.tolist()):
            pose: Poses | None = poses.get(frame)
            yield Estimate(stamp, pose, new_map=new_maps.get(frame, False))

    def _run(self, folder: Path, output: Path, frames: int) -> Trajectory | None:
        printed = output.with_name("printed.txt")
        with child_process([*shlex.split(self.command), folder, output], printed) as process:
            try:
                status = process.wait(self.start_timeout_s + frames * self.frame_timeout_s)
                ending = f"ended with status {status}" if status else ""
            except subprocess.TimeoutExpired:
                ending = "hung"
        if output.is_file() and ending:  # a crash can cut the last line short
            output.write_bytes(output.read_bytes().rpartition(b"\n")[0])
        is_empty = not output.is_file() or not output.read_bytes().strip()
        if ending or is_empty:
            what = " and ".join(filter(None, [ending, "wrote no poses" if is_empty else ""]))
            log.warning("%s %s: %s", self.command, what, last_words(printed))
        if is_empty:
            return None
        trajectory = read_trajectory(output, may_be_lost=True, usual=f"t {W_LAST}")
        if len(trajectory) and trajectory.positions_only:
            raise MfganError(f"{self.command} wrote positions without orientations")
        return trajectory


def _write_sequence(recording: Recording, folder: Path) -> Integers:
    stamps = np.array(write_kitti(recording, folder, compress=False), np.int64)
    if len(stamps) < 2:
        raise MfganError(f"{recording.name} has fewer than two frames")
    write_times(folder / "times.txt", (stamps - stamps[0]).tolist())
    rate_hz = 1e9 / max(1.0, float(np.median(np.diff(stamps))))
    for system, name in SETTINGS_FILES.items():
        (folder / name).write_text(settings_text(recording.require_calibration(), system, rate_hz))
    return stamps


def _frame_numbers(trajectory: Trajectory, stamps: Integers) -> Integers:
    if trajectory.stamps_ns is not None:
        times = stamps - stamps[0]
        frames = np.searchsorted((times[1:] + times[:-1]) // 2, trajectory.stamps_ns)
        if (np.abs(times[frames] - trajectory.stamps_ns) > 2_000_000).any():
            raise MfganError("the command wrote stamps that are not those of times.txt")
        return frames
    frames = np.arange(len(trajectory)) if trajectory.frames is None else trajectory.frames
    if len(frames) and frames[-1] >= len(stamps):
        raise MfganError(f"the command wrote {frames[-1] + 1} poses for {len(stamps)} frames")
    return frames
