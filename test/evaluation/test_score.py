from dataclasses import replace

import numpy as np
import pytest
from evo.core import metrics as evo
from evo.core.trajectory import PosePath3D
from hypothesis import given, settings
from hypothesis import strategies as st
from made_paths import estimates, straight, winding
from scipy.spatial.transform import Rotation

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.score import Scoring, score_track, score_trajectory
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.odometry import Track
from mfgan_ros.recordings.poses import read_trajectory


@pytest.mark.parametrize(
    ("truth", "estimate", "published"),
    [
        ("KITTI_00_gt", "KITTI_00_ORB", {"ate_m": "1.303450", "rpe_m": "0.028120"}),
        ("freiburg1_xyz-groundtruth", "freiburg1_xyz-rgbdslam", {"ate_m": "0.013470"}),
        ("KITTI_09_gt", "KITTI_09_dfvo", {"t_rel_percent": "2.61", "r_rel_deg_per_100m": "0.29"}),
    ],
)
def test_reference_values_are_met_to_their_last_digit(data, truth, estimate, published):
    folder = data / "formats/trajectories"
    score = score_trajectory(*(read_trajectory(folder / f"{n}.txt") for n in (truth, estimate)))
    for key, text in published.items():
        assert f"{getattr(score, key):.{len(text) - 2}f}" == text
    assert not score.failed


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(5, 60), st.floats(0.001, 0.5), st.booleans())
def test_errors_agree_with_evo(seed, count, noise, with_scale):
    rng, truth = np.random.default_rng(seed), winding(count, seed)
    turns, shifts = rng.normal(0, noise, (2, count, 3))
    elsewhere = rigid(Rotation.from_rotvec(rng.normal(0, 1, 3)).as_matrix(), rng.normal(0, 9, 3))
    poses = elsewhere @ truth.poses @ rigid(Rotation.from_rotvec(turns).as_matrix(), shifts)
    poses[:, :3, 3] *= rng.uniform(0.5, 2)
    score = score_trajectory(truth, Trajectory(poses), Scoring(with_scale=with_scale))

    reference, moved = (PosePath3D(poses_se3=list(each.copy())) for each in (truth.poses, poses))
    moved.align(reference, correct_scale=with_scale)
    for ours, theirs in [
        (score.ate_m, evo.APE(evo.PoseRelation.translation_part)),
        (score.rpe_m, evo.RPE(evo.PoseRelation.translation_part)),
        (score.rpe_deg, evo.RPE(evo.PoseRelation.rotation_angle_deg)),
    ]:
        theirs.process_data((reference, moved))
        assert ours == pytest.approx(theirs.get_statistic(evo.StatisticsType.rmse), rel=1e-6)


def test_a_short_run_gets_short_segments_that_are_named_as_such():
    score = score_trajectory(straight(), straight(step_m=1.02))
    assert score.t_rel_percent == pytest.approx(2.1)  # a segment ends on the first pose past 20 m
    assert score.segments_name == "20 m segments, not KITTI's"
    assert score_trajectory(straight(200), straight(200)).segments_name.startswith("KITTI's")
    with pytest.raises(MfganError, match="too short for a segment of 100 m"):
        score_trajectory(straight(), straight(), Scoring(segments_m=(100.0,)))


def test_drift_fails_a_run_whatever_the_tracker_said():
    truth, track = straight(stamped=True), Track.chain(estimates(straight(61, 1.2, stamped=True)))
    score = score_track(truth, track)
    assert score.failed and score.tracked_share == 1
    assert not score_track(truth, track, Scoring(max_drift_percent=25)).failed


@given(st.integers(1, 59), st.integers(1, 60))
def test_losing_the_track_for_good_or_for_a_while_never_goes_unseen(first, count):
    truth = straight(stamped=True)
    lost = range(first, min(first + count, 61))
    score = score_track(truth, Track.chain(estimates(truth, lost)))
    assert score.tracked_share == pytest.approx(1 - len(lost) / 61)
    assert score.restarts == (60 not in lost)
    assert score.ate_m > 0.1 and score.t_rel_percent > 0.1


@pytest.mark.parametrize("keys", ["stamps_ns", "frames"])
def test_a_perfect_fragment_ranks_behind_a_whole_run_that_drifts(keys):
    truth = straight(stamped=keys == "stamps_ns")
    numbered = truth if keys == "stamps_ns" else replace(truth, frames=np.arange(61))
    whole = score_trajectory(truth, straight(step_m=1.1))
    for rows, restarts in (np.r_[0:31], 0), (np.r_[0:16, 45:61], 1):
        fragment = score_trajectory(truth, numbered[rows])
        assert (fragment.tracked_share, fragment.restarts) == (0.5, restarts)
        assert fragment.failed and whole.rank < fragment.rank


def test_a_pose_file_shows_a_loss_by_standing_still_and_a_restart_by_the_origin():
    frozen, restarted = straight(), straight()
    frozen.poses[31:] = frozen.poses[30]
    restarted.poses[30:] = straight(31).poses
    assert score_trajectory(straight(), frozen).tracked_share == 0.5
    assert score_trajectory(straight(), restarted).restarts == 1
    assert score_trajectory(frozen, frozen).tracked_share == 1  # the vehicle did stop
