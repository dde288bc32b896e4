"""One real node, over real DDS, through everything that cameras do to it."""

import cv2
import numpy as np
import pytest
from commands import run
from fake_messages import dark
from ros_rig import BAD_HEADERS, ONE_THREAD, PERIOD_NS, Rig, message, same_pixels

# isort: split
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import Trigger

from mfgan_ros import StereoEnhancer
from mfgan_ros.camera import encodings
from mfgan_ros.evaluation.baselines import blur
from mfgan_ros.evaluation.true_matches import Referee
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.image_files import write_png
from mfgan_ros.ros.messages import EYES, header_at


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        # There is no /clock, so ROS time stands still.
        rig.start(*ONE_THREAD, "-p", "use_sim_time:=true", fault="none")
        rig.connect()
        yield rig
        assert "Traceback" not in rig.log


@pytest.fixture(scope="module")
def shipped():
    return StereoEnhancer(threads=1)


@pytest.fixture
def enhancer(shipped):
    shipped.reset()
    return shipped


def dropped(status):
    return sum(int(value) for key, value in status.items() if key.startswith("dropped_"))


def set_parameter(rig, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return rig.call(SetParameters, "mfgan/set_parameters", parameters=parameters).results[0]


@pytest.mark.parametrize(
    "encoding, channels, dtype, expected",
    [
        ("mono8", [], np.uint8, "mono8"),
        ("8UC1", [], np.uint8, "mono8"),
        ("mono16", [], np.uint16, "mono8"),
        ("rgb8", [3], np.uint8, "rgb8"),
        ("bgr8", [3], np.uint8, "bgr8"),
        ("8UC3", [3], np.uint8, "bgr8"),
        ("rgba8", [4], np.uint8, "bgr8"),
        ("bgra8", [4], np.uint8, "bgr8"),
        ("bayer_gbrg8", [], np.uint8, "bgr8"),
        ("bayer_rggb16", [], np.uint16, "bgr8"),
        ("yuv422", [2], np.uint8, "bgr8"),
        ("yuv422_yuy2", [2], np.uint8, "bgr8"),
    ],
)
def test_each_encoding_is_enhanced(rig, enhancer, encoding, channels, dtype, expected):
    sent = message(dark(channels=channels).astype(dtype), encoding)
    left, _ = rig.exchange(sent, stamp_ns=rig.stamp_ns + 10**9)
    assert left.encoding == expected
    assert same_pixels(left, enhancer(*[encodings.decode(sent)] * 2)[0])


def test_twelve_bits_in_a_word_are_enhanced_like_sixteen(rig, enhancer):
    scene = dark() / 255
    scene[:4, :4] = 1
    twelve, sixteen = (np.rint(scene * (2**bits - 1)).astype(np.uint16) for bits in (12, 16))
    left, _ = rig.exchange(message(twelve, "mono16"))
    assert cv2.absdiff(encodings.decode(left), enhancer(sixteen, sixteen)[0]).mean() < 1


def test_eyes_of_different_size_are_named(rig):
    rig.send(message(), message(dark(32, 24)))
    status = rig.wait_for_problem("right/image is 32x24")
    assert "left/image is 64x48" in status["message"]
    rig.exchange()


def test_bad_frames_give_one_error_and_leave_the_past_intact(rig, enhancer):
    frames, start = [dark(seed=seed) for seed in range(2)], rig.stamp_ns + 10**9
    rig.exchange(message(frames[0]), stamp_ns=start)
    before = rig.wait_for_status(lambda status: status["images_pending"] == "0")
    errors = rig.log.count("[ERROR]")
    for bad in BAD_HEADERS:
        rig.send(message(**bad), message(), rig.stamp_ns + PERIOD_NS // 2)
    status = rig.wait_for_problem("32FC1")
    assert dropped(status) - dropped(before) == 2 * len(BAD_HEADERS)
    assert (status["level"], "left/image: the encoding '32FC1'" in status["message"]) == (2, True)
    assert rig.log.count("[ERROR]") - errors < 4

    enhancer(frames[0], frames[0], start / 1e9)
    left, _ = rig.exchange(message(frames[1]))
    assert same_pixels(left, enhancer(frames[1], frames[1], rig.stamp_ns / 1e9)[0])


@pytest.mark.parametrize("event", ["loop", "gap", "service"])
def test_the_past_is_forgotten(rig, enhancer, event):
    rig.exchange(message(dark(seed=1) * 4))
    if event == "service":
        assert rig.call(Trigger, "mfgan/reset").success
    stamp_ns = {"loop": 0, "gap": rig.stamp_ns + 5 * 10**9, "service": None}[event]
    left, _ = rig.exchange(stamp_ns=stamp_ns)
    assert same_pixels(left, enhancer(dark(), dark())[0])


@pytest.mark.parametrize("rate_hz", [10, 100])
def test_overtaken_and_half_lost_pairs_are_left_out(rig, rate_hz):
    stamps = [rig.stamp_ns + frame * 10**9 // rate_hz for frame in range(5)]
    rig.forget_output()
    for arrivals, pair in ("L1 L2 R2 R1", 2), ("L3 L4 R4", 4):
        for eye, frame in arrivals.split():
            rig.publish("LR".index(eye), stamps[int(frame)])
        rig.stamp_ns = stamps[pair]
        rig.wait_for_pair(rig.stamp_ns)
    assert rig.stamps(0) == rig.stamps(1) == [stamps[2], stamps[4]]


def test_skewed_eyes_keep_their_own_headers(rig):
    rig.forget_output()
    rig.stamp_ns += PERIOD_NS
    for eye in (0, 1):
        rig.publish(eye, rig.stamp_ns + eye * 2_000_000)
    rig.wait(lambda: all(rig.output))
    for eye in (0, 1):
        assert rig.output[eye][0].header == header_at(rig.stamp_ns + eye * 2_000_000, EYES[eye])


def test_skewed_camera_loses_nothing_and_gets_one_warning(rig):
    for _ in range(8):  # the frame rate of other tests is forgotten
        rig.exchange()
    rig.forget_output()
    for sent, skew_ms in enumerate([20, 4] * 6, start=1):
        rig.stamp_ns += PERIOD_NS
        for eye in (0, 1):
            rig.publish(eye, rig.stamp_ns + eye * skew_ms * 10**6)
        due = sent if sent > 2 else sent - 1  # a new skew waits for the stamps that follow
        rig.wait(lambda due=due: len(rig.output[0]) >= due)
    rig.wait(lambda: list(map(len, rig.output)) == [12, 12])
    skews_ns = np.subtract(rig.stamps(1), rig.stamps(0))
    assert skews_ns.tolist() == [20_000_000, 4_000_000] * 6
    rig.wait_for_problem("up to 20.0 ms apart")
    assert rig.log.count("ms apart") == 1
    for _ in range(16):  # the skew is forgotten, for the other tests
        rig.exchange()


def test_stamp_from_the_future_stops_nothing(rig):
    now_ns = rig.stamp_ns
    for offset_s in 1, 86_400, 2, 3:
        assert rig.exchange(stamp_ns=now_ns + offset_s * 10**9)


def test_reset_forgets_the_depth(rig, enhancer):
    image = dark().astype(np.uint16)
    lit = image.copy()
    lit[:8, :8] = 4095
    rig.exchange(message(lit, "mono16"), stamp_ns=rig.stamp_ns + 10**9)
    assert rig.call(Trigger, "mfgan/reset").success
    left, _ = rig.exchange(message(image, "mono16"))
    assert same_pixels(left, enhancer(image, image)[0])


def test_stamps_that_stand_still_are_named(rig):
    rig.exchange()
    rig.forget_output()
    for _ in range(5):
        rig.send(stamp_ns=rig.stamp_ns)
    assert rig.wait_for_problem("repeat or are zero")["level"] == 2
    assert not any(rig.output)


def test_eye_that_falls_silent_is_named(rig):
    def send_left():
        rig.stamp_ns += PERIOD_NS
        rig.publish(0, rig.stamp_ns)

    sender = rig.node.create_timer(0.1, send_left)
    status = rig.wait_for_problem(f"no images on {rig.namespace}/right/image")
    sender.cancel()
    assert f"no images on {rig.namespace}/left/image" not in status["message"]
    rig.exchange()


def test_camera_may_restart_with_other_qos(rig):
    for qos in (qos_profile_sensor_data, 10):
        rig.connect(qos)
    topic = f"{rig.namespace}/left/image"

    def reliabilities():
        found = rig.node.get_subscriptions_info_by_topic(topic)
        return [each.qos_profile.reliability.name for each in found]

    rig.wait(lambda: reliabilities() == ["RELIABLE"])
    rig.connect()


def test_latched_camera_info_of_another_size_is_passed_on_with_a_warning(rig):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = CameraInfo(header=header_at(1, "left"), width=640, height=480, d=[0.1, -0.2])
    publisher = rig.node.create_publisher(CameraInfo, "left/camera_info", latched)
    publisher.publish(info)
    rig.exchange()
    rig.wait_for_problem("camera_info is for 640x480 but the images are 64x48")
    late = rig.listen("enhanced/left/camera_info", CameraInfo)
    assert rig.wait(lambda: late)[0] == info
    rig.node.destroy_publisher(publisher)


def test_second_publisher_of_an_output_is_named(rig):
    rival = rig.node.create_publisher(Image, "enhanced/right/image", 10)
    rig.wait_for_problem(f"another node also publishes {rig.namespace}/enhanced/right/image")
    rig.node.destroy_publisher(rival)


def test_pass_through_and_grey_output_switch_while_running(rig, enhancer):
    colour = dark(channels=[3])
    assert set_parameter(rig, "enabled", False).successful
    assert same_pixels(rig.exchange(message(colour, "bgr8"))[0], colour)
    assert set_parameter(rig, "output_encoding", "mono8").successful
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    assert same_pixels(rig.exchange(message(colour, "bgr8"))[0], grey)
    assert set_parameter(rig, "enabled", True).successful
    assert same_pixels(rig.exchange(message(colour, "bgr8"))[0], enhancer(grey, grey)[0])
    assert set_parameter(rig, "output_encoding", "auto").successful


def test_player_with_one_stream_is_told_which_rig_the_node_needs(rig, tmp_path, capsys):
    write_png(tmp_path / "0.png", dark())
    namespace = "--ros-args", "-r", f"__ns:={rig.namespace}"
    assert run("play", tmp_path, "--wait-for-node", *namespace) == 1
    assert "give it rig:=mono" in capsys.readouterr().err


def test_wrong_values_are_refused_with_the_reason(rig):
    refusal = set_parameter(rig, "output_encoding", "rgb")
    assert not refusal.successful
    assert "one of auto, mono8" in refusal.reason
    assert "read-only" in set_parameter(rig, "threads", 1).reason
    (threads,) = rig.call(
        DescribeParameters, "mfgan/describe_parameters", names=["threads"]
    ).descriptors
    assert threads.description
    assert threads.integer_range[0].to_value > 1


def test_diagnostics_account_for_every_image(rig, enhancer):
    rig.exchange()
    status = rig.wait_for_status(lambda status: status["images_pending"] == "0")
    assert int(status["images_received"]) == int(status["images_published"]) + dropped(status)
    assert 0 < float(status["latency_p50_ms"]) <= float(status["latency_p99_ms"])
    assert (status["backend"], status["model"]) == (enhancer.backend, str(enhancer.model_path))


def test_robotcar_night_comes_out_matchable(rig, data):
    infos = [rig.node.create_publisher(CameraInfo, f"{eye}/camera_info", 10) for eye in EYES]
    rig.wait(lambda: all(publisher.get_subscription_count() for publisher in infos))
    counts = []
    for frame in open_recording(data / "test" / "robotcar_night_pairs").frames():
        sent = [message(image, encodings.encode(image)[0]) for image in frame[:2]]
        pair = rig.exchange(*sent, stamp_ns=rig.stamp_ns + 10**9)
        for before, after, publisher, received in zip(sent, pair, infos, rig.infos, strict=True):
            for field in ("header", "width", "height", "encoding"):
                assert getattr(after, field) == getattr(before, field)
            info = CameraInfo(header=before.header, width=before.width, height=before.height)
            publisher.publish(info)
            rig.wait(lambda info=info, received=received: info in received)
        if "00001" in frame.name:
            views = frame[:2], map(blur, frame[:2]), map(encodings.decode, pair)
            counts = [Referee(*frame[:2])(*each).count for each in views]
    assert counts[2] >= max(counts[:2])
