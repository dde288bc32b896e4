import made_recordings as made
import pytest
from made_paths import slam_command

from mfgan_ros.errors import MfganError
from mfgan_ros.odometry import ExternalCommand, run_odometry
from mfgan_ros.recordings import open_recording


@pytest.fixture
def run(tmp_path):
    recording = open_recording(made.euroc(tmp_path))
    return lambda body, **limits: run_odometry(
        ExternalCommand(slam_command(tmp_path, body, "my slam; $HOME.py"), **limits), recording
    )


def test_the_command_gets_a_kitti_folder_with_settings_and_without_the_truth(run, tmp_path):
    listing = tmp_path / "listing"
    track = run(
        f"open({str(listing)!r}, 'w').write(' '.join(sorted(os.listdir(sequence))))\n"
        "for n in range(frames): write(n)"
    )
    assert listing.read_text() == (
        "calib.txt dso.txt image_0 image_1 orbslam2.yaml orbslam3.yaml times.txt"
    )
    assert track.trajectory.distances_m == pytest.approx(range(made.COUNT))
    assert (track.tracked_share, track.restarts) == (1, 0)


def test_one_camera_gives_the_command_one_folder_of_images(tmp_path):
    body = "for n in range(frames * ('image_1' not in os.listdir(sequence))): write(n)"
    recording = open_recording(made.frames(tmp_path / "in"))
    assert run_odometry(ExternalCommand(slam_command(tmp_path, body)), recording).tracked.all()


@pytest.mark.parametrize(
    ("body", "tracked", "restarts"),
    [
        ("for z in 0, 1, 'nan', 3, 4: write(z)", [1, 1, 0, 1, 1], 1),
        ("for z in 0, 1, 1, 1, 1: write(z)", [1, 1, 0, 0, 0], 0),
        ("for z in 0, 1, 2, 0, 1: write(z)", [1, 1, 1, 1, 1], 1),
        ("for n in 2, 3, 4: print(n / 10, 0, 0, n, 0, 0, 0, 1, file=output)", [0, 0, 1, 1, 1], 0),
        ("write(0); write(1); output.write('1 0'); output.flush(); os.abort()", [1, 1, 0, 0, 0], 0),
        ("sys.exit('no camera')", [0, 0, 0, 0, 0], 0),
        ("for n in range(frames): write('nan')", [0, 0, 0, 0, 0], 0),
    ],
    ids=["nan", "repeats", "new map", "stamps", "crash", "nothing", "never started"],
)
def test_frames_without_a_fresh_pose_are_lost(run, body, tracked, restarts):
    track = run(body)
    assert (track.tracked.tolist(), track.restarts) == (tracked, restarts)


def test_a_hang_is_a_lost_track(run, caplog):
    assert run("time.sleep(600)", start_timeout_s=0.3, frame_timeout_s=0).tracked_share == 0
    assert "hung" in caplog.text


def test_poses_that_belong_to_no_frame_are_refused(run):
    with pytest.raises(MfganError, match="9 poses for 5 frames"):
        run("for n in range(9): write(n)")
    with pytest.raises(MfganError, match="stamps that are not those"):
        run("for n in 7.5, 8.5: print(n, 0, 0, n, 0, 0, 0, 1, file=output)")


@pytest.mark.parametrize("command", ["", "no-such-slam --fast", "'unclosed"])
def test_a_command_that_cannot_run_is_refused_at_once(command):
    with pytest.raises(MfganError, match="the command"):
        ExternalCommand(command)
