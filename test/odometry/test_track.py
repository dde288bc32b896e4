import numpy as np
import pytest
from made_paths import estimates, straight, winding

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.errors import MfganError
from mfgan_ros.odometry import Estimate, Track, run_odometry
from mfgan_ros.recordings import Recording, StereoFrame


def ahead(*metres, **flags_at):
    poses = straight(200).poses
    return Track.chain(
        Estimate(n, None if z is None else poses[z], **{k: n == at for k, at in flags_at.items()})
        for n, z in enumerate(metres)
    )


def test_a_path_starts_at_the_origin():
    path = winding()
    poses = Track.chain(estimates(path)).trajectory.poses
    np.testing.assert_allclose(path.poses[0] @ poses, path.poses, atol=1e-9)


@pytest.mark.parametrize(
    ("track", "metres", "restarts"),
    [
        (ahead(0, 1, None, None, 4), [0, 1, 1, 1, 4], 1),
        (ahead(0, 1, None, 0, 1, new_map=3), [0, 1, 1, 1, 2], 1),
        (ahead(None, None, 0, 1, new_map=2), [0, 0, 0, 1], 0),
        (ahead(0, 1, 2, 90, 91, corrected=3), [0, 1, 2, 3, 4], 0),
    ],
    ids=["found again", "new map", "late start", "closed loop"],
)
def test_estimates_join_into_one_path(track, metres, restarts):
    assert track.trajectory.positions[:, 2].tolist() == metres
    assert track.restarts == restarts


def test_a_system_gets_grey_bytes_and_no_ground_truth():
    image = np.full((48, 64, 3), 4095, np.uint16)
    rig, seen = StereoCalibration.ideal((64, 48), 50, 50, 32, 24, 0.5), []

    def system(recording):
        for frame in recording.frames():
            seen.append((recording.truth, frame.left.shape, frame.left.dtype, frame.left.max()))
            yield Estimate(frame.stamp_ns, np.eye(4))

    frames = [StereoFrame(image, image, 0, "0")]
    run_odometry(system, Recording("12 bits", lambda: iter(frames), 1, rig, straight))
    assert seen == [(None, (48, 64), np.uint8, 255)]


def test_no_system_gets_an_image_that_the_calibration_is_not_for():
    image = np.zeros((48, 64), np.uint8)
    rig = StereoCalibration.ideal((64, 48), 50, 50, 32, 24, 0.5)
    frames = [StereoFrame(image, image, 0, "0"), StereoFrame(image, image[:24], 1, "1")]

    def system(recording):
        return (Estimate(frame.stamp_ns, np.eye(4)) for frame in recording.frames())

    with pytest.raises(MfganError, match="is 64x24 but the calibration is for 64x48"):
        run_odometry(system, Recording("bag", lambda: iter(frames), 2, rig))
