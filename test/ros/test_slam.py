"""Real ORB-SLAM3 behind the real node, on a rendered drive at simulated night."""

from dataclasses import replace

import pytest
from ros_rig import ONE_THREAD, Rig, message

from mfgan_ros.camera import encodings
from mfgan_ros.evaluation.score import score_track
from mfgan_ros.image.colour import luminance
from mfgan_ros.odometry import OrbSlam3, run_odometry
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.rendered import RenderedDrive

pytestmark = pytest.mark.usefixtures("needs_orbslam3")

PAIRS, DARK, DIM = 30, 280, 140


@pytest.fixture(scope="module")
def day():
    drive = RenderedDrive(length=PAIRS).recording()
    return in_memory(drive.each_eye(luminance))


def in_memory(recording):
    frames = list(recording.frames())
    return replace(recording, frames=lambda: iter(frames))


def score(recording, frames):
    return score_track(recording.truth, run_odometry(OrbSlam3(), replace(recording, frames=frames)))


def through(rig, night, first_ns=0):
    """Each pair waits for the one before it, so that a busy machine drops none."""
    for frame in night.frames():
        sent = map(message, frame.eyes)
        enhanced = rig.exchange(*sent, stamp_ns=first_ns + frame.stamp_ns)
        yield frame.with_eyes(map(encodings.decode, enhanced))


def connect(rig, night):
    """With images of the night's size, so that only one is compiled."""
    image = next(night.frames()).left
    rig.connect(probe=lambda: message(image))


def test_live_chain_tracks_a_night_that_loses_the_untouched_input(day):
    night = in_memory(darkened(day, DARK))
    with Rig() as rig:
        rig.start(*ONE_THREAD)
        untouched = score(night, night.frames)
        connect(rig, night)
        live = score(night, lambda: through(rig, night))
    assert (untouched.failed, live.failed) == (True, False)


def test_track_holds_through_a_failure_of_the_runtime(day):
    night = darkened(day, DIM)
    with Rig() as rig:
        rig.start(*ONE_THREAD, fault="raises")  # from second 100
        connect(rig, night)
        result = score(night, lambda: through(rig, night, 99 * 10**9))
        rig.wait_for_status(lambda status: 10 <= int(status["pairs_filtered"]) <= PAIRS - 10)
    assert (result.failed, result.restarts, result.tracked_share) == (False, 0, 1)
