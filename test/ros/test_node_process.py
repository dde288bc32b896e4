"""What needs a node of its own: start, failure, overload and the end."""

import logging
import os
import signal

import pytest
from commands import run
from fake_messages import compress, dark
from ros_rig import LIGHT, PERIOD_NS, Rig, message, same_pixels

# isort: split
from sensor_msgs.msg import CompressedImage, Image

from mfgan_ros import StereoEnhancer
from mfgan_ros.camera import encodings
from mfgan_ros.model.files import LIGHT_MODEL


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


def stops_cleanly(rig, process, number):
    process.send_signal(number)
    return process.wait(120) == 0 and "Traceback" not in rig.log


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
        ("-r enhanced/left/image:=left/image", "must all differ"),
        ("-r enhanced/left/image:=left/image/compressed", "must all differ"),
    ],
)
def test_wrong_setting_stops_the_start(arguments, cause, capsys, monkeypatch):
    monkeypatch.setattr("mfgan_ros.cli.node.reuse_freed_images", lambda: None)
    for name in "handlers", "propagate":  # which the node takes over
        monkeypatch.setattr(log := logging.getLogger("mfgan_ros"), name, getattr(log, name))
    assert run("node", "--ros-args", *arguments.split()) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_silent_topic_is_named_and_a_late_compressed_camera_is_taken(rig):
    node = rig.start(*LIGHT)
    rig.node.create_publisher(Image, "cam/left/image_rect", 10)
    status = rig.wait_for_problem(f"no images on {rig.namespace}/right/image")
    assert f"{rig.namespace}/cam/left/image_rect" in status["message"]

    rig.connect(kind=CompressedImage, probe=lambda: compressed("jpeg"))
    rig.send(CompressedImage(format="jpeg", data=compressed("jpeg").data[:-50]))
    rig.wait_for_problem("left/image: the JPEG data is broken")
    left, _ = rig.exchange(compressed(), stamp_ns=rig.stamp_ns + 10**9)
    assert same_pixels(left, StereoEnhancer(LIGHT_MODEL)(dark(), dark())[0])
    assert stops_cleanly(rig, node, signal.SIGINT)


def test_failing_runtime_is_covered_reported_and_recovered(rig):
    rig.start(*LIGHT, fault="raises")
    rig.connect()
    brightness = encodings.decode(rig.exchange(stamp_ns=100 * 10**9 - PERIOD_NS)[0]).mean()
    assert encodings.decode(rig.exchange()[0]).mean() == pytest.approx(brightness, abs=3)
    status = rig.wait_for_problem("not finite")
    assert (status["level"], status["backend"]) == (2, "filter")
    rig.wait(lambda: rig.exchange() and rig.statuses[-1]["backend"] == "cpu")
    assert "not finite" not in rig.statuses[-1]["message"]


def test_hung_runtime_stops_neither_the_images_nor_the_exit(rig):
    node = rig.start(*LIGHT, fault="hangs", stall_timeout_ms=0)
    rig.connect()
    rig.stamp_ns = 100 * 10**9
    rig.wait(lambda: rig.exchange() and "stalled" in rig.log)
    assert rig.wait_for_problem("stalled")["level"] == 2
    assert stops_cleanly(rig, node, signal.SIGTERM)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_images_flow_during_a_build_and_a_signal_leaves_no_file(rig, tmp_path, number):
    environment = os.environ | {"ENGINE": str(tmp_path / "engine")}
    node = rig.start(*LIGHT, fault="builds", stall_timeout_ms=0, env=environment)
    rig.connect()
    assert rig.wait_for_problem("being prepared")["backend"] == "filter"
    assert list(tmp_path.iterdir())
    assert stops_cleanly(rig, node, number)
    assert not list(tmp_path.iterdir())


def test_overload_drops_whole_pairs_and_keeps_the_newest(rig):
    node = rig.start(*LIGHT, fault="slow")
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


def test_unstamped_camera_never_gives_a_pair(rig):
    node = rig.start(*LIGHT, fault="none")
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
    rig.start(*LIGHT)
    rig.connect()
    rig.wait(lambda: rig.exchange() and pairs)
    sent = [rig.exchange(message(dark(80, 60, seed=seed))) for seed in range(30)]
    rig.wait(lambda: len([left for left, _ in pairs if left.shape == (60, 80)]) == 30)
    for (left, _), (ours, _) in zip(pairs[-30:], sent, strict=True):
        assert same_pixels(ours, left)
