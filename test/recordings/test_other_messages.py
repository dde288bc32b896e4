import sqlite3
from contextlib import closing

import made_recordings as made
import pytest
from commands import run
from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.interfaces import QosDurability
from rosbags.typesys import Stores, get_typestore

from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import open_recording

every_kind = pytest.mark.parametrize("kind", [".bag", ".db3", ".mcap"])


def decoded(path):
    """By the bag's own definitions, whose hashes the reader checks: {topic: [(time, message)]}."""
    found = {}
    with AnyReader([path]) as reader:
        for connection, time, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            found.setdefault(connection.topic, []).append((time, message))
    return found


@every_kind
def test_convert_carries_imu_tf_and_custom_types_in_time_order(kind, tmp_path):
    source, out = made.bag(tmp_path, kind, imu=True), tmp_path / "out"
    assert run("convert", source, out) == 0
    before, after = decoded(source), decoded(out)
    for topic in "/imu", "/wheel", "/tf_static", "/robot_description":
        assert [time for time, _ in after[topic]] == [time for time, _ in before[topic]]
    assert [imu.angular_velocity.x for _, imu in after["/imu"]] == list(range(25))
    assert after["/wheel"][-1][1].ticks == 4
    assert after["/tf_static"][0][1].transforms[0].transform.translation.x == 1.5
    latched = {
        topic
        for topic, _, qos, *_ in made.bag_contents(out)
        if any(o.durability == QosDurability.TRANSIENT_LOCAL for o in qos.offered_qos_profiles)
    }
    assert latched == {"/tf_static", "/robot_description"}


def test_rclpy_reads_what_a_ros_1_bag_held(tmp_path):
    serialization = pytest.importorskip("rclpy.serialization")
    from sensor_msgs.msg import Imu

    *_, last = open_recording(made.bag(tmp_path, ".bag", imu=True)).other_messages()
    imu = serialization.deserialize_message(last.data, Imu)
    assert last[:2] == ("/imu", "sensor_msgs/msg/Imu")
    assert (imu.header.frame_id, imu.linear_acceleration.x) == ("right", 24)


def test_a_recorder_with_another_clock_keeps_messages_beside_their_frames(tmp_path):
    path = made.bag(tmp_path, imu=True, stamp=lambda i, _: (50 + i) * made.PERIOD_NS)
    recording = open_recording(path, start=0.2, end=0.4)
    messages = [(m.topic, round(m.stamp_ns / 1e6)) for m in recording.other_messages()]
    assert [frame.stamp_ns // 10**6 for frame in recording.frames()] == [5200, 5300]
    assert set(messages[:2]) == {("/tf_static", 5200), ("/robot_description", 5200)}
    assert [ms for topic, ms in messages if topic == "/imu"] == list(range(5200, 5400, 20))


def test_images_and_ros_1_types_that_cannot_be_carried_are_named(tmp_path, caplog):
    source = made.bag(tmp_path, ".bag", topics=["/left/image", "/right/image", "/depth/image"])
    store = get_typestore(Stores.ROS1_NOETIC)
    with rosbag1.Reader(source) as reader, rosbag1.Writer(path := tmp_path / "more.bag") as writer:
        copies = {
            c.id: writer.add_connection(c.topic, c.msgtype, msgdef=c.msgdef.data, md5sum=c.digest)
            for c in reader.connections
        }
        for connection, time, data in reader.messages():
            writer.write(copies[connection.id], time, data)
        markers = writer.add_connection(
            "/marks", "visualization_msgs/msg/MarkerArray", typestore=store
        )
        writer.write(markers, time, bytes(4))
    assert [topic.name for topic in open_recording(path).other_topics()] == [
        "/robot_description",
        "/wheel",
    ]
    assert "/depth/image are left out" in caplog.text and "/marks is left out" in caplog.text


def test_eurocs_imu_reaches_the_bag_between_the_frames(tmp_path):
    root = made.euroc(tmp_path / "in")
    assert run("convert", root, tmp_path / "out.db3") == 0
    with closing(sqlite3.connect(tmp_path / "out.db3")) as database:
        written = database.execute("SELECT timestamp FROM messages ORDER BY id").fetchall()
    assert written == sorted(written)
    samples = decoded(tmp_path / "out.db3")["/imu0"]
    assert [imu.angular_velocity.x for _, imu in samples] == list(range(-2, 23))
    time, imu = samples[2]
    assert time == made.EPOCH_NS + 1 == imu.header.stamp.sec * 10**9 + imu.header.stamp.nanosec
    assert (imu.linear_acceleration.z, imu.orientation_covariance[0]) == (9.8, -1)
    assert len(list(open_recording(root, start=0.1, end=0.3).other_messages())) == 10


@pytest.mark.parametrize(
    ("row", "cause"),
    [("9,0,0", "line 3"), ("9,000,0,0,0,0,0,0", "line 3"), ("1,0,0,0,0,0,0", "earlier")],
)
def test_a_bad_imu_row_is_named(row, cause, tmp_path):
    made.put(
        made.euroc(tmp_path) / "mav0/imu0/data.csv", ["timestamp,omega_x", "5,0,0,0,0,0,0", row]
    )
    with pytest.raises(MfganError, match=f"data.csv.*{cause}"):
        list(open_recording(tmp_path).other_messages())


def test_converting_twice_changes_nothing(tmp_path):
    assert run("convert", made.euroc(tmp_path / "in"), tmp_path / "once") == 0
    assert run("convert", tmp_path / "once", tmp_path / "twice") == 0
    once, twice = (decoded(tmp_path / name) for name in ("once", "twice"))
    assert {t: len(found) for t, found in twice.items()} == {t: len(f) for t, f in once.items()}
