"""What needs a node of its own: start, failure, overload and the end."""

import os
import signal
import subprocess

import pytest
from fake_messages import compress, dark
from ros_rig import MFGAN, PERIOD_NS, Rig, message, same_pixels

# isort: split
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from mfgan_ros import StereoEnhancer
from mfgan_ros.camera import encodings


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


def stops_cleanly(rig, process, number):
    process.send_signal(number)
    return process.wait(60) == 0 and "Traceback" not in rig.log


def compressed(codec="png"):
    format, data = compress(dark(), codec)
    return CompressedImage(format=format, data=data)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("-p backend:=gpu", "backend must be one of auto"),
        ("-p max_skew_ms:=-1", "max_skew_ms must be an integer from 0 to 100"),
        ("-p use_sim_time:=1", "'use_sim_time' to '1'"),
        ("-p qos_overrides./enhanced/left/image.publisher.reliability:=often", "often"),
        ("-p model:=/no/model.onnx", "/no/model.onnx"),
        ("-r enhanced/left/image:=left/image", "four topics"),
    ],
)
def test_wrong_setting_stops_the_start(arguments, cause):
    command = [*MFGAN, "node", "--ros-args", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_silent_topic_is_named_and_a_late_compressed_camera_is_taken(rig):
    node = rig.start()
    rig.node.create_publisher(Image, "cam/left/image_rect", 10)
    status = rig.wait_for_problem(f"no images on {rig.namespace}/right/image")
    assert f"{rig.namespace}/cam/left/image_rect" in status["message"]

    rig.connect(kind=CompressedImage, probe=lambda: compressed("jpeg"))
    rig.send(CompressedImage(format="jpeg", data=compressed("jpeg").data[:-50]))
    rig.wait_for_problem("left/image: the JPEG data is broken")
    left, _ = rig.exchange(compressed(), stamp_ns=rig.stamp_ns + 10**9)
    assert same_pixels(left, StereoEnhancer()(dark(), dark())[0])
    assert stops_cleanly(rig, node, signal.SIGINT)


def test_failing_runtime_is_covered_reported_and_recovered(rig):
    rig.start(fault="raises")
    rig.connect()
    brightness = encodings.decode(rig.exchange(stamp_ns=100 * 10**9 - PERIOD_NS)[0]).mean()
    assert encodings.decode(rig.exchange()[0]).mean() == pytest.approx(brightness, abs=3)
    status = rig.wait_for_problem("not finite")
    assert (status["level"], status["backend"]) == (2, "filter")
    rig.wait(lambda: rig.exchange() and rig.statuses[-1]["backend"] == "cpu")
    assert "not finite" not in rig.statuses[-1]["message"]


def test_hung_runtime_stops_neither_the_images_nor_the_exit(rig):
    node = rig.start(fault="hangs", stall_timeout_ms=0)
    rig.connect()
    rig.exchange(stamp_ns=100 * 10**9)
    assert rig.wait_for_problem("stalled")["level"] == 2
    assert stops_cleanly(rig, node, signal.SIGTERM)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_images_flow_during_a_build_and_a_signal_leaves_no_file(rig, tmp_path, number):
    environment = os.environ | {"ENGINE": str(tmp_path / "engine")}
    node = rig.start(fault="builds", stall_timeout_ms=0, env=environment)
    rig.connect()
    assert rig.wait_for_problem("being prepared")["backend"] == "filter"
    assert list(tmp_path.iterdir())
    assert stops_cleanly(rig, node, number)
    assert not list(tmp_path.iterdir())


def test_overload_drops_whole_pairs_and_keeps_the_newest(rig):
    node = rig.start(fault="slow")
    rig.connect()
    rig.forget_output()
    sender = rig.node.create_timer(0.01, rig.send)
    assert int(rig.wait_for_problem("dropped to keep up")["dropped_overload"]) > 0
    sender.cancel()
    rig.wait_for_pair(rig.stamp_ns)
    assert rig.stamps(0) == rig.stamps(1) == sorted(set(rig.stamps(0)))
    for _ in range(5):
        rig.send()
    assert stops_cleanly(rig, node, signal.SIGINT)


def test_two_rigs_share_a_graph_and_a_frozen_consumer_stalls_nobody(rig):
    with Rig() as other:
        for each in (rig, other):
            each.start("-p", "enabled:=false")
        frozen = rig.spawn_consumer()
        rig.connect()
        other.connect()
        rig.wait(lambda: rig.exchange() and "got" in rig.log)
        frozen.send_signal(signal.SIGSTOP)
        large = message(dark(1280, 960))
        for _ in range(80):  # more than the shared memory holds
            rig.exchange(large)
        assert same_pixels(other.exchange()[0], dark())
        assert int(other.wait_for_status()["images_published"]) < 2 * 80


def test_frozen_consumer_is_let_go_at_once_and_taken_back(rig):
    """Fast DDS opens its port anew for every fragment, so slowly that others lose pairs."""
    rig.start("-p", "enabled:=false")
    frozen, topic = rig.spawn_consumer(), f"{rig.namespace}/enhanced/left/image"
    rig.connect()
    rig.wait(lambda: rig.exchange() and "got" in rig.log and rig.node.count_subscribers(topic) == 2)
    frozen.send_signal(signal.SIGSTOP)
    rig.wait(lambda: rig.exchange() and rig.node.count_subscribers(topic) == 1, timeout_s=6)
    got = rig.log.count("got")
    frozen.send_signal(signal.SIGCONT)
    rig.wait(lambda: rig.exchange() and rig.log.count("got") > got + 50)


def test_loss_in_transport_is_named_with_its_fix(rig):
    node = rig.start("-p", "enabled:=false")
    rig.connect(qos_profile_sensor_data)
    node.send_signal(signal.SIGSTOP)
    large = message(dark(1280, 960))
    for _ in range(80):  # overwrites the shared memory before the node has read it
        rig.send(large)
    node.send_signal(signal.SIGCONT)
    rig.node.create_timer(0.1, rig.send)
    assert "shared-memory profile" in rig.wait_for_problem("lost in transport")["message"]


def test_unstamped_camera_never_gives_a_pair(rig):
    node = rig.start()
    rig.open_camera()
    rig.wait(lambda: all(camera.get_subscription_count() for camera in rig.cameras))
    rig.wait_for_outputs()
    node.send_signal(signal.SIGSTOP)  # so that they arrive together on a loaded machine too
    for eye in (1, 0, 1, 0, 1):  # the first left image is lost
        rig.publish(eye, 0)
    node.send_signal(signal.SIGCONT)
    assert rig.wait_for_problem("repeat or are zero")["images_published"] == "0"
    assert stops_cleanly(rig, node, signal.SIGTERM)


def test_consumer_of_message_filters_and_cv_bridge_gets_every_pair(rig):
    filters = pytest.importorskip("message_filters")
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    eyes = [filters.Subscriber(rig.node, Image, f"enhanced/{e}/image") for e in ("left", "right")]
    pairs = []
    synchroniser = filters.TimeSynchronizer(eyes, 10)
    synchroniser.registerCallback(lambda *pair: pairs.append(list(map(bridge.imgmsg_to_cv2, pair))))
    rig.start()
    rig.connect()
    rig.wait(lambda: rig.exchange() and pairs)
    sent = [rig.exchange(message(dark(80, 60, seed=seed))) for seed in range(30)]
    rig.wait(lambda: len([left for left, _ in pairs if left.shape == (60, 80)]) == 30)
    for (left, _), (ours, _) in zip(pairs[-30:], sent, strict=True):
        assert same_pixels(ours, left)
