"""A trajectory's errors, never without how much of it was tracked."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry import metrics
from mfgan_ros.geometry.trajectory import LONGEST_GAP_PERIODS, Integers, Trajectory, associate
from mfgan_ros.odometry.track import Track, back_at_origin, standing

LEAST_TRACKED_SHARE = 0.8
STANDSTILL_M = 0.005
LEAST_GAP_NS, LEAST_GAP_FRAMES = 10**9, 10


@dataclass(frozen=True)
class Scoring:
    max_drift_percent: float = 15.0  # a run with more has failed, whatever its tracker said
    segments_m: tuple[float, ...] = ()  # by default KITTI's, or shorter ones for a short path
    with_scale: bool = False

    def __post_init__(self) -> None:
        if not all(0 < value < math.inf for value in (self.max_drift_percent, *self.segments_m)):
            raise MfganError("the drift threshold and the segment lengths must be positive")

    @property
    def failure(self) -> str:
        return f"over {self.max_drift_percent:g}% drift, or under {LEAST_TRACKED_SHARE:.0%} tracked"


@dataclass(frozen=True)
class Score:
    """Errors are None without ground truth, all but ATE without orientations, and drift where
    the path has no segment."""

    tracked_share: float
    restarts: int
    failed: bool
    ate_m: float | None = None
    rpe_m: float | None = None
    rpe_deg: float | None = None
    t_rel_percent: float | None = None
    r_rel_deg_per_100m: float | None = None
    segments_m: tuple[float, ...] = ()
    truth_is_odometry: bool = False

    @property
    def rank(self) -> tuple[bool, float, float, int]:
        """Sorts the better run first, and any failed run after all that tracked."""
        error = self.ate_m if self.t_rel_percent is None else self.t_rel_percent
        return self.failed, error or 0.0, -self.tracked_share, self.restarts

    @property
    def segments_name(self) -> str:
        if self.segments_m == metrics.KITTI_SEGMENTS_M:
            return "KITTI's segments of 100 to 800 m"
        return f"{', '.join(f'{length:g}' for length in self.segments_m)} m segments, not KITTI's"


def score_track(truth: Trajectory | None, track: Track, scoring: Scoring | None = None) -> Score:
    """Score a run of a system. Its lost frames count, at the pose where it was lost."""
    share = track.tracked_share
    score = Score(share, track.restarts, failed=share < LEAST_TRACKED_SHARE)
    if truth is None:
        return score
    return _with_errors(score, truth, track.trajectory, scoring or Scoring())


def score_trajectory(
    truth: Trajectory, estimate: Trajectory, scoring: Scoring | None = None
) -> Score:
    """Score a pose file. It is lost where it has gaps, or stands still while the truth moves."""
    by_time = truth.stamps_ns is not None and estimate.stamps_ns is not None
    matched, found = associate(truth, estimate)
    if len(matched) < 2:
        raise MfganError("a trajectory needs at least two poses")
    whole = _clock(truth, by_time)
    ticks = _clock(matched if by_time or truth.frames is not None else found, by_time)
    span, steps = _known_steps(whole, whole, by_time).sum(), _known_steps(whole, ticks, by_time)
    longest = max(LONGEST_GAP_PERIODS * np.median(steps), LEAST_GAP_NS if by_time else 0)
    held = standing(found.poses)[1:] & (np.diff(matched.distances_m) > STANDSTILL_M)
    good = (steps <= longest) & ~held & ~back_at_origin(found.poses)[1:]
    stretches = int(np.count_nonzero(np.diff(good.astype(int), prepend=0) > 0))
    share = min(1.0, float(steps[good].sum() / span))
    score = Score(share, max(0, stretches - 1), failed=share < LEAST_TRACKED_SHARE)
    if not can_compare_orientations(truth, estimate):
        truth = replace(truth, positions_only=True)
    return _with_errors(score, truth, estimate, scoring or Scoring())


def can_compare_orientations(truth: Trajectory, estimate: Trajectory) -> bool:
    """An estimate that never turns may be right where the truth never does."""
    is_given = estimate.has_orientation or not (estimate.positions_only or truth.turns)
    return truth.has_orientation and is_given


def _with_errors(score: Score, whole: Trajectory, estimate: Trajectory, scoring: Scoring) -> Score:
    truth, estimate = associate(whole, estimate)
    estimate = metrics.aligned(truth, estimate, scoring.with_scale)
    ate_m = metrics.absolute_error_m(truth, estimate)
    score = replace(score, ate_m=ate_m, truth_is_odometry=truth.is_odometry)
    stretches = _stretches(whole, truth)
    rows = np.flatnonzero(np.diff(stretches) == 0)
    if not whole.has_orientation or not len(rows):
        return score
    metres, degrees = metrics.motion_errors(truth, estimate, rows, rows + 1)
    path_m = np.bincount(stretches[rows], np.diff(truth.distances_m)[rows]).max()
    lengths = scoring.segments_m or metrics.segment_lengths(path_m)
    t_rel, r_rel = metrics.drift(truth, estimate, lengths, stretches)
    if t_rel is None and scoring.segments_m:
        raise MfganError(
            f"the true path is {path_m:.1f} m long, too short for a segment of {min(lengths):g} m"
        )
    return replace(
        score,
        failed=score.failed or (t_rel is not None and t_rel > scoring.max_drift_percent),
        rpe_m=metrics.rms(metres),
        rpe_deg=metrics.rms(degrees),
        t_rel_percent=t_rel,
        r_rel_deg_per_100m=r_rel,
        segments_m=tuple(lengths),
    )


def _stretches(whole: Trajectory, matched: Trajectory) -> Integers:
    """For each matched pose, how many gaps of the truth precede it. The way across is unknown."""
    by_time = whole.stamps_ns is not None
    clock = _clock(whole, by_time)
    gaps = _excess(clock, LEAST_GAP_NS if by_time else LEAST_GAP_FRAMES) > 0
    middles = (clock[:-1] + np.diff(clock) // 2)[gaps]
    return np.searchsorted(middles, _clock(matched, by_time))


def _known_steps(truth_clock: Integers, ticks: Integers, by_time: bool) -> metrics.Values:
    """From each tick to the next, less the time in which the truth has dropped out."""
    missing = np.r_[0, np.cumsum(_excess(truth_clock, LEAST_GAP_NS / 4 if by_time else 0))]
    start = truth_clock[0]
    return np.diff(ticks) - np.diff(np.interp(ticks - start, truth_clock - start, missing))


def _excess(clock: Integers, least_gap: float) -> metrics.Values:
    """By how much each step that is a gap exceeds the usual one."""
    steps = np.diff(clock)
    period = np.median(steps)
    return np.where(steps > max(LONGEST_GAP_PERIODS * period, least_gap), steps - period, 0)


def _clock(trajectory: Trajectory, by_time: bool) -> Integers:
    if by_time and trajectory.stamps_ns is not None:
        return trajectory.stamps_ns
    return np.arange(len(trajectory)) if trajectory.frames is None else trajectory.frames
