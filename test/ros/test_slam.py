"""Real ORB-SLAM3 behind the real node, on a rendered drive at simulated night."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from fake_messages import wait_until
from ros_rig import Rig, message

from mfgan_ros.camera import encodings
from mfgan_ros.evaluation.score import score_track
from mfgan_ros.image.colour import luminance
from mfgan_ros.odometry import OrbSlam3, run_odometry
from mfgan_ros.recordings import StereoFrame, open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import RenderedDrive

pytestmark = pytest.mark.usefixtures("needs_orbslam3")

PAIRS, DARK, DIM = 30, 280, 140


@pytest.fixture(scope="module")
def day():
    drive = RenderedDrive(length=PAIRS).recording()
    frames = list(drive.mapped(lambda *pair: tuple(map(luminance, pair))).frames())
    return replace(drive, frames=lambda: iter(frames))


def score(recording, frames):
    return score_track(recording.truth, run_odometry(OrbSlam3(), replace(recording, frames=frames)))


def test_live_chain_tracks_a_night_that_loses_the_untouched_input(day, tmp_path):
    write_kitti(darkened(day, DARK), tmp_path / "night")
    night = open_recording(tmp_path / "night")

    def received():
        for index in range(PAIRS):
            wait_until(lambda count=index + 1: min(map(len, rig.output)) >= count, timeout_s=120)
            left, right = (eye[index] for eye in rig.output)
            yield StereoFrame(
                encodings.decode(left), encodings.decode(right), encodings.stamp_ns(left), ""
            )

    with Rig() as rig, ThreadPoolExecutor() as pool:
        rig.start()
        rig.wait_for_outputs()
        rig.play(tmp_path / "night", "--rate", "0.3")  # so that a busy machine drops no pair
        live = pool.submit(score, night, received)
        rig.wait(live.done, timeout_s=300)
    assert not live.result().failed
    assert score(night, night.frames).failed


def test_track_holds_through_a_failure_of_the_runtime(day):
    night = darkened(day, DIM)
    with Rig() as rig:
        rig.start(fault="raises")  # from second 100
        rig.connect()

        def received():
            for frame in night.frames():
                sent = message(frame.left), message(frame.right)
                left, right = rig.exchange(*sent, stamp_ns=frame.stamp_ns + 99 * 10**9)
                yield frame._replace(left=encodings.decode(left), right=encodings.decode(right))

        result = score(night, received)
        rig.wait_for_status(lambda status: 10 <= int(status["pairs_filtered"]) <= PAIRS - 10)
    assert (result.failed, result.restarts, result.tracked_share) == (False, 0, 1)
