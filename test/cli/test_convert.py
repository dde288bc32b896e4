import made_recordings as made
import pytest
from mcap import reader
from mcap_ros2 import decoder

from mfgan_ros.cli import main
from mfgan_ros.recordings import open_recording


@pytest.mark.parametrize("make", [made.kitti, made.euroc, made.robotcar, made.bag])
@pytest.mark.parametrize("name", ["bag", "one.db3"])
def test_a_converted_recording_reads_back_the_same(make, name, tmp_path):
    source = make(tmp_path / "in")
    assert main(["convert", str(source), str(tmp_path / name)]) == 0
    assert made.contents(open_recording(tmp_path / name)) == made.contents(open_recording(source))


def test_another_library_and_rclpy_read_a_converted_bag(tmp_path):
    serialization = pytest.importorskip("rclpy.serialization")
    from geometry_msgs.msg import PoseStamped
    from sensor_msgs.msg import CameraInfo, Image

    types = {kind.__name__: kind for kind in (Image, CameraInfo, PoseStamped)}
    assert main(["convert", str(made.kitti(tmp_path)), str(tmp_path / "kitti.mcap")]) == 0
    assert main(["darken", str(tmp_path / "kitti.mcap"), str(tmp_path / "out.mcap")]) == 0
    for path in (tmp_path / "kitti.mcap", tmp_path / "out.mcap"):
        last = {}
        with path.open("rb") as file:
            mcap = reader.make_reader(file, True, [decoder.DecoderFactory()])
            for schema, channel, record, decoded in mcap.iter_decoded_messages():
                kind = types[schema.name.rpartition("/")[2]]
                last[channel.topic] = decoded, serialization.deserialize_message(record.data, kind)
        expected = list(open_recording(path).frames())[-1].right.tobytes()
        for library in (0, 1):
            assert last["/right/camera_info"][library].p[3] == -50 * 0.5
            assert len({last[f"/{e}/camera_info"][library].header.frame_id for e in made.EYES}) == 1
            assert bytes(last["/right/image"][library].data) == expected
            assert last["/left/image"][library].header.stamp.nanosec == 416_000_000
            assert last["/left/ground_truth"][library].pose.position.z == 4


@pytest.mark.parametrize(("name", "is_told"), [("night", True), ("night.db3", False)])
def test_it_says_what_humble_needs_to_play_an_mcap_bag(name, is_told, tmp_path, caplog):
    assert main(["convert", str(made.kitti(tmp_path / "in")), str(tmp_path / name)]) == 0
    assert ("Humble" in caplog.text and "night.db3" in caplog.text) == is_told


def test_rectified_gives_ideal_cameras_and_their_images(tmp_path):
    root = made.euroc(tmp_path / "in")
    assert main(["convert", str(root), str(tmp_path / "bag"), "--rectified"]) == 0
    converted = open_recording(tmp_path / "bag")
    assert converted.calibration.is_rectified
    assert made.contents(converted) == made.contents(open_recording(root).rectified())


def test_raw_robotcar_frames_get_no_camera_info(tmp_path, caplog):
    assert main(["convert", str(made.robotcar(tmp_path)), str(tmp_path / "out.mcap")]) == 0
    topics = {message[0] for message in made.bag_contents(tmp_path / "out.mcap")}
    assert topics == {"/left/image", "/right/image", "/left/reference_odometry"}
    assert open_recording(tmp_path / "out.mcap").truth.is_odometry
    assert "no camera_info" in caplog.text
