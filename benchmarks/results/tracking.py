"""One run of a SLAM system on one method's images."""

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.results.scenes import Scene
from mfgan_ros.evaluation.baselines import Method
from mfgan_ros.evaluation.score import LEAST_TRACKED_SHARE, Scoring, score_track
from mfgan_ros.geometry import metrics
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.odometry import Estimate, System, Track, run_odometry
from mfgan_ros.odometry.track import estimates_of
from mfgan_ros.recordings import Recording, open_recording

SCORING = Scoring(max_drift_percent=5.0, segments_m=(20.0,))


@dataclass(frozen=True)
class Run:
    tracks: bool
    drift_percent: float | None  # None for a run that was stopped once it could not pass
    tracked_share: float
    restarts: int


def track_scene(
    method: Method, system: System, scene: Scene, first: int, cold: bool
) -> dict[str, Any]:
    """SLAM starts at pair `first`. Unless `cold`, the method has seen the pairs before it."""
    if cold:
        seen = method.enhance(_from_pair(first, scene.open()))
    else:
        seen = _from_pair(first, method.enhance(scene.open()))
    return vars(_run_until_certain(_configured(method, system), seen))


def track_tsukuba(method: Method, system: System, folder: Path, first: int) -> dict[str, float]:
    """The truth has x and z only, so the error is taken in that plane."""
    seen = _from_pair(first, method.enhance(open_recording(folder)))
    track = run_odometry(_configured(method, system), seen)
    truth = _in_plane(np.loadtxt(folder / "frame_x_z.txt")[first:, 1:])
    estimate = _in_plane(track.trajectory.positions[:, [0, 2]])
    return {
        "ate_m": metrics.absolute_error_m(truth, metrics.aligned(truth, estimate)),
        "tracked_share": track.tracked_share,
        "restarts": track.restarts,
        "failed": track.tracked_share < LEAST_TRACKED_SHARE,
    }


def _configured(method: Method, system: System) -> System:
    configured = method.configure(system)
    assert configured is not None
    return configured


def _from_pair(first: int, recording: Recording) -> Recording:
    """The benchmarks' truths have one pose for each pair."""
    return replace(
        recording,
        frames=lambda: islice(recording.frames(), first, None),
        length=len(recording) - first,
        read_truth=lambda: recording.truth and recording.truth[first:],
    )


def _run_until_certain(system: System, recording: Recording) -> Run:
    """Stops as soon as even a perfect rest of the run could not make it pass."""
    truth, seen = recording.truth, list[Estimate]()
    assert truth is not None and len(truth) == len(recording)
    first, last, lengths = metrics.segments(truth, SCORING.segments_m)
    with closing(estimates_of(system, recording)) as estimates:
        for estimate in estimates:
            seen.append(estimate)
            track, done = Track.chain(seen), last < len(seen)
            errors, _ = metrics.motion_errors(truth, track.trajectory, first[done], last[done])
            least_drift = 100 * (errors / lengths[done]).sum() / len(first)
            most_tracked = 1 - (~track.tracked).sum() / len(truth)
            if least_drift > SCORING.max_drift_percent or most_tracked < LEAST_TRACKED_SHARE:
                return Run(False, None, track.tracked_share, track.restarts)
    score = score_track(truth, Track.chain(seen), SCORING)
    return Run(not score.failed, score.t_rel_percent, score.tracked_share, score.restarts)


def _in_plane(x_z: np.ndarray) -> Trajectory:
    return Trajectory(rigid(np.eye(3), np.insert(x_z, 1, 0, axis=1)))
