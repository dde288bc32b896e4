import os
import signal
import socket
from contextlib import contextmanager
from dataclasses import replace

import made_recordings as made
import numpy as np
import pytest
from commands import run

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.score import score_track
from mfgan_ros.odometry import OrbSlam3, orbslam3, run_odometry
from mfgan_ros.odometry.process import child_process
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.poses import read_trajectory
from mfgan_ros.recordings.rendered import RenderedDrive

pytestmark = pytest.mark.usefixtures("needs_orbslam3")


@pytest.fixture(scope="module")
def drive():
    recording = RenderedDrive(480, 270, length=10).recording()
    frames = list(recording.frames())
    return replace(recording, frames=lambda: iter(frames))


@pytest.fixture
def children(monkeypatch):
    started = []

    @contextmanager
    def noted(*arguments, **options):
        with child_process(*arguments, **options) as process:
            started.append(process)
            yield process

    monkeypatch.setattr(orbslam3, "child_process", noted)
    return started


def test_daylight_kitti_drifts_as_stock_orbslam3_does(data):
    recording = open_recording(data / "test/kitti/sequences/06")
    score = score_track(recording.truth, run_odometry(OrbSlam3(), recording))
    assert score.t_rel_percent == pytest.approx(0.6, abs=0.3)
    assert (score.tracked_share, score.restarts) == (1, 0)


def test_a_rendered_drive_is_tracked_at_true_scale(drive, children):
    track = run_odometry(OrbSlam3(), drive)
    assert track.tracked.all() and min(track.points) > 50
    np.testing.assert_allclose(track.trajectory.positions, drive.truth.positions, atol=0.3)
    assert [child.poll() is None for child in children] == [False]


def test_one_camera_is_tracked_up_to_a_scale(drive, tmp_path, capsys):
    write_kitti(drive.left_only(), tmp_path / "mono")
    assert run("odometry", tmp_path / "mono", tmp_path / "poses.txt") == 0
    assert "with scale" in capsys.readouterr().out
    path = read_trajectory(tmp_path / "poses.txt")
    found, true = (np.diff(each.positions[-5:], axis=0) for each in (path, drive.truth))
    scale = np.linalg.norm(true) / np.linalg.norm(found)
    np.testing.assert_allclose(scale * found, true, atol=0.15)


@pytest.mark.parametrize(
    "options", [["--rig=mono"], ["--rectified"], []], ids=["mono", "rectified", "raw"]
)
def test_it_starts_with_the_inertial_settings(options, tmp_path):
    """It ends the process at a missing entry, or at an integer where it wants a real."""
    path, sensor = tmp_path / "settings.yaml", "MONOCULAR" if "--rig=mono" in options else "STEREO"
    assert run("settings", made.euroc(tmp_path / "in"), "--for=orbslam3", *options, "-o", path) == 0
    with OrbSlam3()._start(path.read_text(), f"IMU_{sensor}") as tracker:
        assert callable(tracker)


def test_black_frames_are_not_tracked(drive):
    black = drive.mapped(lambda left, right: (0 * left, 0 * right))
    assert run_odometry(OrbSlam3(), black).tracked_share == 0


@pytest.mark.parametrize(("fault", "word"), [(signal.SIGKILL, "crashed"), (signal.SIGSTOP, "hung")])
def test_a_crash_or_hang_costs_one_frame_and_a_restart(
    drive, children, caplog, monkeypatch, fault, word
):
    links, connect = [], socket.socketpair
    monkeypatch.setattr(socket, "socketpair", lambda: links.append(connect()) or links[-1])

    def frames():
        for index, frame in enumerate(drive.frames()):
            if index == 4:
                os.kill(children[0].pid, fault)
                if word == "hung":  # only now, so that a busy machine fails no other frame
                    assert links[0][0].gettimeout() == OrbSlam3.frame_timeout_s
                    links[0][0].settimeout(0.1)
            yield frame

    track = run_odometry(OrbSlam3(), replace(drive, frames=frames))
    assert (np.flatnonzero(~track.tracked).tolist(), track.restarts) == ([4], 1)
    assert f"{word} at frame 000004" in caplog.text


def test_a_bad_vocabulary_is_named(drive, tmp_path):
    words = tmp_path / "words.txt"
    with pytest.raises(MfganError, match=r"words\.txt does not exist"):
        run_odometry(OrbSlam3(words), drive)
    words.write_text("99 99 9 9")
    with pytest.raises(MfganError, match="did not start"):
        run_odometry(OrbSlam3(words), drive)


def test_it_is_told_the_recordings_rate(drive, monkeypatch):
    told, start = [], OrbSlam3._start
    monkeypatch.setattr(
        OrbSlam3, "_start", lambda self, *given: told.append(given[0]) or start(self, *given)
    )
    frames = [frame._replace(stamp_ns=frame.stamp_ns // 3) for frame in drive.frames()]
    del frames[1], frames[4:]
    assert len(run_odometry(OrbSlam3(), replace(drive, frames=frames.__iter__)).tracked) == 4
    assert "Camera.fps: 30.0\n" in told[0]


def test_eyes_with_unequal_centres_are_tracked_at_true_scale(drive):
    rig = drive.calibration
    right = rig.ideal(rig.size, rig.fx, rig.fy, rig.cx + 6, rig.cy, rig.baseline_m).right
    shifted = drive.mapped(lambda left, right: (left, np.roll(right, 6, axis=1)))
    track = run_odometry(OrbSlam3(), replace(shifted, calibration=replace(rig, right=right)))
    np.testing.assert_allclose(track.trajectory.positions, drive.truth.positions, atol=0.3)
