from dataclasses import replace

import numpy as np
import pytest
from made_drives import showing, true_steps, turn, turn_pairs, without_motion, worst_miss_m

from mfgan_ros import StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.score import Scoring, score_track
from mfgan_ros.odometry import run_odometry
from mfgan_ros.odometry.dso import Dso
from mfgan_ros.recordings import Camera, StereoCalibration, open_recording
from mfgan_ros.recordings.darkened import darkened

QUICK = Dso(points=400)


@pytest.mark.parametrize(("points", "limit_m"), [(2000, 0.02), (40, 0.1)])
def test_a_rendered_turn_is_recovered_by_day(points, limit_m):
    track = run_odometry(Dso(points), turn())
    assert track.tracked.all() and worst_miss_m(track) < limit_m
    rotations = track.trajectory.poses[:, :3, :3]
    np.testing.assert_allclose(rotations, true_steps(track)[:, :3, :3], atol=limit_m / 10)


def test_by_night_it_is_recovered_only_with_enhancement():
    nights = [darkened(turn(), 250, seed=seed) for seed in range(3)]
    assert worst_miss_m(run_odometry(Dso(), nights[0])) > 3
    tracks = [run_odometry(Dso(), night.enhanced(StereoEnhancer)) for night in nights]
    assert np.median([worst_miss_m(track) for track in tracks]) < 1
    assert sum(track.tracked.all() for track in tracks) >= 2


def test_daylight_kitti_drifts_less_than_the_original(data):
    recording = open_recording(data / "test/kitti/sequences/06")
    score = score_track(recording.truth, run_odometry(Dso(), recording), Scoring(segments_m=(20,)))
    assert score.tracked_share == 1 and score.t_rel_percent < 1.0


def test_exposure_may_change_between_frames_and_between_eyes():
    gains = [(1, 0.7), (0.7, 0.7), (0.8, 0.5), (1, 0.8)] * 2
    pairs = [
        [(gain * eye).astype(np.uint8) for gain, eye in zip(both, pair, strict=True)]
        for both, pair in zip(gains, turn_pairs(), strict=False)
    ]
    track = run_odometry(QUICK, showing(pairs))
    assert track.tracked.all() and worst_miss_m(track) < 0.03


def test_dropped_frames_are_bridged():
    frames = [frame for n, frame in enumerate(turn().frames()) if n not in (4, 5, 6, 10)]
    track = run_odometry(QUICK, replace(turn(), frames=lambda: iter(frames)))
    assert track.tracked.all() and track.restarts == 0 and worst_miss_m(track) < 0.05


def test_the_eyes_may_have_different_principal_points():
    rig = turn().calibration
    moved = Camera.ideal(rig.size, rig.right.p + 9 * np.outer([1, 0, 0], [0, 0, 1, 0]))
    shifted = showing([(left, np.roll(right, 9, axis=1)) for left, right in turn_pairs()[:6]])
    track = run_odometry(QUICK, replace(shifted, calibration=StereoCalibration(rig.left, moved)))
    assert worst_miss_m(track) < 0.03


@pytest.mark.parametrize("kind", ["black", "white", "noise", "frozen"])
def test_frames_without_motion_are_lost(kind):
    track = run_odometry(QUICK, without_motion(kind))
    assert track.tracked.tolist() == [False] * 4 and not track.trajectory.positions.any()


def test_one_camera_is_refused():
    with pytest.raises(MfganError, match="stereo"):
        run_odometry(QUICK, turn().left_only())


def test_one_eye_published_twice_is_lost():
    twice = showing([(left, left) for left, _ in turn_pairs()[:4]])
    assert not run_odometry(QUICK, twice).tracked.any()


@pytest.mark.parametrize("fault", ["blackout", "stall"])
def test_the_map_outlasts_a_short_fault(fault):
    pairs = turn_pairs()[:10]
    pairs[4:6] = [pairs[3] if fault == "stall" else [0 * eye for eye in pairs[3]]] * 2
    track = run_odometry(QUICK, showing(pairs))
    assert np.flatnonzero(~track.tracked).tolist() == [4, 5]
    np.testing.assert_allclose(track.trajectory.poses[-1], true_steps(track)[-1], atol=0.05)


def test_a_cut_to_another_scene_starts_a_new_map():
    pairs = turn_pairs()[:3] + [(left[::-1], right[::-1]) for left, right in turn_pairs()[-3:]]
    track = run_odometry(QUICK, showing(pairs))
    assert track.tracked.all() and track.restarts == 1
    np.testing.assert_allclose(track.trajectory.poses[3], track.trajectory.poses[2], atol=1e-9)


def test_the_same_frames_give_the_same_poses():
    one, other = (run_odometry(QUICK, showing(turn_pairs()[:4])) for _ in range(2))
    np.testing.assert_array_equal(one.trajectory.poses, other.trajectory.poses)


def test_the_smallest_images_are_lost_and_do_not_crash():
    tiny = showing([(left[:16, :16], right[:16, :16]) for left, right in turn_pairs()[:3]])
    rig = StereoCalibration.ideal((16, 16), 20, 20, 8, 8, 0.4)
    assert not run_odometry(Dso(), replace(tiny, calibration=rig)).tracked.any()
