"""Pose files that mean something else than the camera's poses in TUM's columns."""

import json
from dataclasses import replace
from itertools import accumulate

import made_recordings as made
import numpy as np
import pytest
from commands import run
from made_paths import EPOCH_NS, PERIOD_NS, slam_command, winding
from made_pose_files import DOUBTFUL, XYZ, XYZW, save
from scipy.spatial.transform import Rotation

from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.recordings.poses import write_trajectory
from mfgan_ros.recordings.poses.formats import OPTICAL_TO_FORWARD


def drifting(path, scale, turn_per_step):
    error = rigid(Rotation.from_rotvec([0, turn_per_step, 0]).as_matrix(), np.zeros(3))
    steps = np.linalg.solve(path.poses[:-1], path.poses[1:]) @ error
    steps[:, :3, 3] *= scale
    return replace(path, poses=np.array(list(accumulate(steps, np.matmul, initial=path.poses[0]))))


TRUTH = drifting(winding(100), 0.93, 0)  # no segment ends exactly on a pose
ESTIMATE = drifting(TRUTH, 1.02, 0.001)
CAMERA_IN_BODY = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
TO_BODY = np.linalg.inv(CAMERA_IN_BODY)


@pytest.fixture
def score(capfd):
    def figures(*arguments):
        capfd.readouterr()
        assert run("score", *arguments, "--json") == 0
        found = json.loads(capfd.readouterr().out)
        return found | {"segments_m": str(found["segments_m"])}

    return figures


@pytest.fixture
def truth(tmp_path):
    return save(tmp_path / "truth.txt", TRUTH)


@pytest.fixture
def estimate(tmp_path):
    return save(tmp_path / "estimate.txt", ESTIMATE)


def like(figures):
    return pytest.approx(figures, abs=1e-6)


@pytest.mark.parametrize("style", ["vins", "6 covariances", "rostopic odometry", *DOUBTFUL])
def test_either_file_scores_as_its_tum_twin(style, score, truth, estimate, tmp_path):
    expected = like(score(truth, estimate))
    assert score(truth, save(tmp_path / "a", ESTIMATE, style)) == expected
    assert score(save(tmp_path / "b", TRUTH, style), estimate) == expected


def test_a_doubt_that_both_files_share_takes_an_option(score, refused, truth, estimate):
    jitter = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.01, (100, 3))).as_matrix()
    shaky = replace(TRUTH, poses=TRUTH.poses @ rigid(jitter, np.full((100, 3), 0.1)))
    expected = like(score(truth, save(estimate, shaky)))
    files = save(truth, TRUTH, "w first"), save(estimate, shaky, "w first")
    assert "--truth-columns" in refused("score", *files)
    assert score(*files, "--truth-columns=t x y z qw qx qy qz") == expected


@pytest.mark.parametrize(
    ("change", "style", "cause"),
    [
        (lambda poses: poses, "{s} {x} {y} {z} {qw} {qx} {qy} {qz}", "qw at the other end"),
        (np.linalg.inv, "tum", "world-to-camera"),
        (lambda poses: poses @ TO_BODY, "euroc", "different axes"),
    ],
)
def test_another_convention_is_named_not_scored(change, style, cause, refused, truth, tmp_path):
    other = save(tmp_path / "other", replace(ESTIMATE, poses=change(ESTIMATE.poses)), style)
    assert cause in refused("score", truth, other)
    assert cause in refused("score", other, truth)


@pytest.mark.parametrize("seed", range(10))
def test_a_run_that_is_simply_bad_is_scored_and_fails(seed, score, truth, tmp_path):
    assert score(truth, save(tmp_path / "bad", winding(100, seed + 1)))["failed"]


@pytest.mark.parametrize("filler", ["", " 0 0 0 1", " 0 0 0 0", " 1 0 0 0", " nan nan nan nan"])
def test_positions_alone_give_the_ate_and_nothing_else(filler, score, truth, estimate, tmp_path):
    expected = score(truth, estimate)
    expected |= dict.fromkeys(["rpe_m", "rpe_deg", "t_rel_percent", "r_rel_deg_per_100m"])
    expected = like(expected | {"segments_m": "[]"})
    assert score(truth, estimate, "--positions-only") == expected
    assert score(save(tmp_path / "gps", TRUTH, f"{{s}} {XYZ}{filler}"), estimate) == expected
    assert score(truth, save(tmp_path / "gps", ESTIMATE, f"{{s}} {XYZ}{filler}")) == expected


def test_a_recordings_positions_stay_positions_in_what_is_made_of_it(score, tmp_path):
    root, path = made.plain(tmp_path / "in"), winding(made.COUNT)
    path = replace(path, stamps_ns=path.stamps_ns - EPOCH_NS)
    save(root / "poses.txt", path, f"{{s}} {XYZ}")
    assert run("convert", root, tmp_path / "bag") == run("darken", root, tmp_path / "dark") == 0
    for recording in root, tmp_path / "bag", tmp_path / "dark":
        figures = score(recording, save(tmp_path / "estimate", path))
        assert (figures["ate_m"], figures["rpe_m"]) == (like(0), None)


def test_a_gps_of_one_hertz_does_not_cut_the_corners(score, tmp_path):
    angles = np.arange(101) / 20  # 10 m/s on a radius of 20 m, where chords are 0.6 m off
    places = 20 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    path = Trajectory(rigid(np.eye(3), places), EPOCH_NS + PERIOD_NS * np.arange(101))
    gps = save(tmp_path / "gps", path[::10], f"{{s}} {XYZ}")
    assert score(gps, save(tmp_path / "estimate", path))["ate_m"] < 0.1


@pytest.mark.parametrize("by", ["stamps", "rows"])
def test_a_gap_in_the_truth_is_neither_lost_nor_a_part_of_the_path(by, score, tmp_path):
    poses = TRUTH.poses.copy()
    poses[50:, :3, 3] += [0, 9, 0]  # it drifts where nothing sees it
    truth, estimate, gap = tmp_path / "truth", tmp_path / "estimate", np.r_[25:75]
    if by == "stamps":
        save(truth, TRUTH[np.r_[0:25, 75:100]])
    else:
        holed = Trajectory(TRUTH.poses.copy())
        holed.poses[gap] = np.nan
        write_trajectory(truth, holed)
    figures = score(truth, save(estimate, replace(TRUTH, poses=poses)))
    assert (figures["tracked_share"], figures["restarts"], figures["failed"]) == (1, 0, False)
    assert (figures["t_rel_percent"], figures["rpe_m"]) == like((0, 0)) and figures["ate_m"] > 1


def test_a_loss_beside_a_gap_in_the_truth_still_counts(score, tmp_path):
    truth = save(tmp_path / "truth", TRUTH[np.r_[0:25, 75:100]])
    figures = score(truth, save(tmp_path / "estimate", TRUTH[:60]))
    assert figures["failed"] and figures["tracked_share"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("index", ["{n}", "{n}.000000"])
def test_an_index_before_tartanairs_poses_is_no_stamp(index, score, truth, estimate, tmp_path):
    expected = like(score(truth, estimate))
    forward = TRUTH.of_sensor(OPTICAL_TO_FORWARD.T)
    write_trajectory(estimate, ESTIMATE)
    assert score(save(truth, forward, f"{index} {XYZ} {XYZW}"), estimate) == expected
    assert score(save(truth, TRUTH, f"{index} {XYZ} {XYZW}"), estimate) == expected


def test_eurocs_body_and_camera_are_told_apart_by_their_motion(score, tmp_path):
    root, stamps = made.euroc(tmp_path / "in"), made.EPOCH_NS + 1 + PERIOD_NS * np.arange(100)
    camera, estimate = (replace(each, stamps_ns=stamps) for each in (TRUTH, ESTIMATE))
    table = root / "mav0/state_groundtruth_estimate0/data.csv"
    save(table, camera.of_sensor(TO_BODY), "euroc")
    cameras = save(tmp_path / "truth", camera), save(tmp_path / "orb", estimate)
    bodies = save(tmp_path / "body", camera.of_sensor(TO_BODY)), tmp_path / "vins"
    save(bodies[1], estimate.of_sensor(TO_BODY), "vins")
    assert score(table, cameras[1]) == like(score(*cameras))
    assert score(table, bodies[1]) == like(score(*bodies))
    assert score(root, bodies[1]) == like(score(root, cameras[1]))


def test_odometry_does_not_score_against_a_truth_in_other_axes(tmp_path, capfd, caplog):
    root, path = made.plain(tmp_path / "in"), winding(made.COUNT)
    write_trajectory(root / "poses.txt", path.of_sensor(TO_BODY))
    write_trajectory(tmp_path / "found", path)
    command = slam_command(tmp_path, f"output.write(open({str(tmp_path / 'found')!r}).read())")
    assert run("odometry", root, tmp_path / "out", "--command", command) == 0
    assert "different axes" in caplog.text and "t_rel" not in capfd.readouterr().out


def test_robotcars_visual_odometry_is_not_called_truth(score, tmp_path, capfd):
    root, plot = made.robotcar(tmp_path / "in"), tmp_path / "paths.svg"
    assert score(root, root / "vo/vo.csv")["truth_is_odometry"]
    assert run("score", root / "vo/vo.csv", root / "vo/vo.csv", "--plot", plot) == 0
    assert "visual odometry, which is not ground truth" in capfd.readouterr().out
    assert "visual odometry" in plot.read_text() and "truth" not in plot.read_text()
