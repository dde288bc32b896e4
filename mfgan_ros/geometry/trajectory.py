"""Camera poses over time, and how two sets of them are matched up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError

Poses = NDArray[np.float64]
Integers = NDArray[np.int64]

NEAR_NS = 10_000_000  # the tolerance of evo and the TUM tools
LONGEST_GAP_PERIODS = 3.5
CURVED_NS = 150_000_000  # between slower poses, such as a GPS's, straight lines cut the corners


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Left-camera-to-world poses (N, 4, 4), in metres. Camera axes: x right, y down, z forward.

    `stamps_ns` rise strictly. `frames` are the frame numbers of a file that lists them.
    """

    poses: Poses
    stamps_ns: Integers | None = None
    frames: Integers | None = None
    positions_only: bool = False  # the rotations mean nothing
    is_odometry: bool = False  # an estimate that stands in for ground truth
    camera_in_body: Poses | None = None  # where the poses were given as those of a body

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Trajectory:
        stamps, frames = (
            None if key is None else key[rows] for key in (self.stamps_ns, self.frames)
        )
        return replace(self, poses=self.poses[rows], stamps_ns=stamps, frames=frames)

    @property
    def positions(self) -> Poses:
        return self.poses[:, :3, 3]

    @property
    def distances_m(self) -> NDArray[np.float64]:
        """The length of the path up to each pose."""
        steps = np.diff(self.positions, axis=0, prepend=self.positions[:1])
        return np.cumsum(np.linalg.norm(steps, axis=1))

    @property
    def turns(self) -> bool:
        return bool(len(self) and np.ptp(self.poses[:, :3, :3], axis=0).max() > 1e-9)

    @property
    def has_orientation(self) -> bool:
        """One that never changes fills the columns of a GPS, unless the path is a line ahead."""
        if self.positions_only or self.turns:
            return not self.positions_only
        moves = (self.positions - self.positions[0]) @ self.poses[0, :3, :3]
        extents = np.linalg.svd(moves, compute_uv=False)
        is_straight = extents[1:].sum() <= 1e-4 * extents[0]
        is_ahead = np.linalg.norm(moves[:, :2]) <= 0.2 * extents[0]
        return bool(is_straight and (is_ahead or self.camera_in_body is not None))

    def of_camera(self, camera_in_body: Poses) -> Trajectory:
        """As `of_sensor`, but the way back is kept: other files may give the body's poses."""
        return replace(self.of_sensor(camera_in_body), camera_in_body=camera_in_body)

    def of_sensor(self, sensor_to_body: Poses) -> Trajectory:
        """The path of a sensor that is fixed to the body whose path this is."""
        mount = None if self.camera_in_body is None else self.camera_in_body @ sensor_to_body
        return replace(self, poses=self.poses @ sensor_to_body, camera_in_body=mount)

    def at(self, stamps_ns: Integers) -> tuple[Trajectory, NDArray[np.bool_]]:
        """The poses at those of the stamps that this trajectory covers, and which those are.

        A slow trajectory is interpolated, but never across a dropout. From about 100 Hz up the
        nearest pose is taken, so that figures equal those of evo and the TUM tools.
        """
        known, wanted = self.stamps_ns, np.asarray(stamps_ns, np.int64)
        if known is None:
            raise MfganError("the trajectory has no stamps, so it cannot be matched by time")
        after = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        before = (after - 1).clip(min=0)
        nearest = np.where(wanted - known[before] <= known[after] - wanted, before, after)
        period = np.median(np.diff(known)) if len(known) > 1 else 0
        gap = known[after] - known[before]
        between = (known[before] < wanted) & (wanted < known[after])
        between &= (period > 1.1 * NEAR_NS) & (gap <= LONGEST_GAP_PERIODS * period)
        covered = between | (np.abs(known[nearest] - wanted) <= NEAR_NS)
        poses = self.poses[nearest]
        if between.any():
            share = (wanted - known[before])[between] / gap[between]
            poses[between] = _blend(self.poses[before[between]], self.poses[after[between]], share)
            if period > CURVED_NS:
                poses[between, :3, 3] = _curve(known, self.positions, wanted[between])
        return replace(self, poses=poses, stamps_ns=wanted, frames=None)[covered], covered


def associate(truth: Trajectory, estimate: Trajectory) -> tuple[Trajectory, Trajectory]:
    """Both cut to the instants they share: by time, else by frame number, else row by row."""
    if truth.stamps_ns is not None and estimate.stamps_ns is not None:
        matched, covered = truth.at(estimate.stamps_ns)
        if len(matched) < 2:
            raise MfganError(
                f"the trajectories do not overlap in time: the truth spans {_span(truth.stamps_ns)}"
                f" and the estimate {_span(estimate.stamps_ns)}; check their clocks"
            )
        return matched, estimate[covered]
    numbers = [np.arange(len(t)) if t.frames is None else t.frames for t in (truth, estimate)]
    if len(truth) == len(estimate) and np.ptp(numbers[0] - numbers[1]) == 0:
        if truth.frames is None or estimate.frames is None:  # one may count from 1
            return truth, estimate
    elif truth.frames is None and estimate.frames is None:
        raise MfganError(
            f"the truth has {len(truth)} poses and the estimate {len(estimate)}; trajectories that"
            " differ in length need stamps in both, or a frame number before each pose"
        )
    shared, truth_rows, estimate_rows = np.intersect1d(numbers[0], numbers[1], return_indices=True)
    if len(shared) < 2:
        raise MfganError("the trajectories do not overlap: they share fewer than two frame numbers")
    return truth[truth_rows], estimate[estimate_rows]


def rigid(turns: NDArray[Any], translations: NDArray[Any]) -> Poses:
    """Poses (..., 4, 4) from rotations (..., 3, 3) and translations (..., 3)."""
    poses = np.zeros((*np.shape(translations)[:-1], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = turns, translations, 1
    return poses


def rotations() -> Any:
    """scipy's Rotation, whose import takes longer than scoring a whole KITTI sequence."""
    from scipy.spatial.transform import Rotation

    return Rotation


def _blend(first: Poses, second: Poses, share: NDArray[np.float64]) -> Poses:
    start, end = (rotations().from_matrix(poses[:, :3, :3]) for poses in (first, second))
    turn = rotations().from_rotvec((start.inv() * end).as_rotvec() * share[:, None])
    positions = first[:, :3, 3] + (second - first)[:, :3, 3] * share[:, None]
    return rigid((start * turn).as_matrix(), positions)


def _curve(known: Integers, positions: Poses, wanted: Integers) -> Poses:
    from scipy.interpolate import CubicHermiteSpline

    seconds = (known - known[0]) / 1e9
    velocities = np.gradient(positions, seconds, axis=0, edge_order=2 if len(known) > 2 else 1)
    return CubicHermiteSpline(seconds, positions, velocities)((wanted - known[0]) / 1e9)


def _span(stamps_ns: Integers) -> str:
    return f"{stamps_ns[0] / 1e9:.3f} to {stamps_ns[-1] / 1e9:.3f} s"
