"""What a system reports for each frame, and the one path that is made of it."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Poses, Trajectory, rigid
from mfgan_ros.image import Image
from mfgan_ros.odometry.pixels import as_grey_bytes
from mfgan_ros.recordings import Recording
from mfgan_ros.recordings.recording import located


class Estimate(NamedTuple):
    stamp_ns: int
    pose: Poses | None  # left camera to the system's current map; None while it is lost
    points: int | None = None  # tracked in this frame, where the system tells
    new_map: bool = False  # the pose has no known relation to the earlier ones
    corrected: bool = False  # a closed loop has moved the map since the frame before


Estimates = Generator[Estimate, None, None]


class System(Protocol):
    def __call__(self, recording: Recording) -> Estimates:
        """One estimate for each frame of a rectified 8-bit grey recording, from a fresh start."""


@dataclass(frozen=True, eq=False)
class Track:
    """A pose for every frame. Lost frames repeat the last pose, so what they miss is an error."""

    trajectory: Trajectory
    tracked: NDArray[np.bool_]
    restarts: int  # how often tracking resumed after a loss, in the old map or a new one
    points: list[int | None]

    @classmethod
    def chain(cls, estimates: Iterable[Estimate]) -> "Track":
        """Join the estimates; each new map begins where the one before it ended."""
        frames = list(estimates)
        if not frames:
            raise MfganError("the recording has no frames")
        poses, restarts = np.empty((len(frames), 4, 4)), 0
        last, map_to_world, started = np.eye(4), np.eye(4), False
        for index, frame in enumerate(frames):
            if frame.pose is not None:
                if frame.new_map or not started:
                    map_to_world = last @ np.linalg.inv(frame.pose)
                elif frame.corrected and index > 1:  # the jump is no motion: repeat the last step
                    step = np.linalg.solve(poses[index - 2], last)
                    map_to_world = last @ step @ np.linalg.inv(frame.pose)
                restarts += started and (frame.new_map or frames[index - 1].pose is None)
                last, started = map_to_world @ frame.pose, True
            poses[index] = last
        stamps = np.array([frame.stamp_ns for frame in frames], np.int64)
        tracked = np.array([frame.pose is not None for frame in frames])
        return cls(Trajectory(poses, stamps), tracked, restarts, [frame.points for frame in frames])

    @property
    def tracked_share(self) -> float:
        return float(self.tracked.mean())


def estimates_of(system: System, recording: Recording) -> Estimates:
    """Run a system on any calibrated recording. It never sees the ground truth."""
    rig = recording.require_calibration()
    camera_to_rectified = rigid(rig.left.r, np.zeros(3))

    def calibrated(image: Image) -> Image:
        with located(recording.name):
            rig.require_size(image)  # in a bag it may change midway
        return image

    ideal = as_grey_bytes(recording).each_eye(calibrated).rectified()
    blind = Recording(ideal.name, ideal.frames, len(ideal), ideal.calibration, rig=ideal.rig)
    with closing(system(blind)) as run:
        for estimate in run:
            pose = None if estimate.pose is None else estimate.pose @ camera_to_rectified
            yield estimate._replace(pose=pose)


def run_odometry(system: System, recording: Recording) -> Track:
    """The path of the left camera, which starts at the origin."""
    with closing(estimates_of(system, recording)) as estimates:
        return Track.chain(estimates)


def standing(poses: Poses) -> NDArray[np.bool_]:
    """Poses that repeat the one before exactly, which is how pose files show a lost track."""
    return np.r_[False, (poses[1:] == poses[:-1]).all(axis=(1, 2))]


def back_at_origin(poses: Poses) -> NDArray[np.bool_]:
    """Poses that jump to the identity, which is how pose files show a new map."""
    at_origin = np.abs(poses - np.eye(4)).max(axis=(1, 2)) < 1e-9
    return np.r_[False, at_origin[1:] & ~at_origin[:-1]]
