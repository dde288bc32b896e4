"""Node and player, started as the launch file's plan says, for each rig."""

import itertools
import json
import os
import runpy
import signal
from pathlib import Path

import made_recordings as made
import numpy as np
import pytest
from commands import run
from fake_messages import dark
from ros_rig import LIGHT, Rig, same_pixels

# isort: split
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Imu
from std_msgs.msg import String

from mfgan_ros import StereoEnhancer
from mfgan_ros.model.files import LIGHT_MODEL
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.image_files import write_png

make_plan = runpy.run_path(str(Path(__file__).parents[2] / "launch" / "launch_plan.py"))["plan"]


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


def launch(rig, arguments, fault="none", **options):
    """Returns the player, if there is one."""
    plan = make_plan({name: str(value) for name, value in arguments.items()})
    words = [("-p", f"{name}:={json.dumps(value)}") for name, value in plan.parameters.items()]
    words += [("-r", ":=".join(rule)) for rule in plan.inputs + plan.outputs]
    rig.start(*LIGHT, *(word for pair in words for word in pair), fault=fault, **options)
    if not plan.play:
        return None
    rig.wait_for_status()  # the node has found this consumer, which no player can know
    return rig.play(*plan.play, remappings=map(":=".join, plan.inputs))


def test_dso_gets_one_camera_on_image(rig):
    received = rig.listen("image")
    launch(rig, {"rig": "mono", "consumer": "dso"})
    rig.open_camera()
    seconds = itertools.count()
    rig.node.create_timer(0.1, lambda: rig.publish(0, next(seconds) * 10**9))  # so each has no past
    rig.wait(lambda: received)
    assert same_pixels(received[0], StereoEnhancer(LIGHT_MODEL).frame(dark()))
    assert not rig.cameras[1].get_subscription_count()
    assert not rig.node.count_publishers(f"{rig.namespace}/enhanced/right/image")


def test_side_by_side_gives_the_pixels_of_its_halves_sent_as_stereo(rig, tmp_path):
    pairs = [(dark(seed=n), dark(seed=n + 10)) for n in range(4)]
    (frames := tmp_path / "frames").mkdir()
    for number, pair in enumerate(pairs):
        write_png(frames / f"{number}.png", np.hstack(pair))
    assert (
        run("enhance", frames, tmp_path / "out", "--rig=side_by_side", "--model", LIGHT_MODEL) == 0
    )
    offline = open_recording(tmp_path / "out", rig="side_by_side").frames()
    launch(rig, {"recording": frames, "rig": "side_by_side"})
    stereo = StereoEnhancer(LIGHT_MODEL)  # as in the stereo node, whose pixels are tested to agree
    expected = [stereo(*pair, number / 10) for number, pair in enumerate(pairs)]
    rig.wait(lambda: all(len(eye) == len(pairs) for eye in rig.output))
    for halves, frame, *eyes in zip(expected, offline, *rig.output, strict=True):
        for half, saved, eye in zip(halves, frame.eyes, eyes, strict=True):
            assert np.array_equal(saved, half)
            assert same_pixels(eye, half)


def test_replay_waits_for_the_model_and_carries_the_whole_bag(rig, tmp_path):
    bag = made.bag(tmp_path, imu=True)
    others = open_recording(bag).other_messages()
    recorded = [deserialize_message(each.data, Imu) for each in others if each.topic == "/imu"]
    imu, played = (
        rig.listen("/imu", Imu, qos=1000),
        rig.listen("cam/left/compressed", CompressedImage),
    )
    jpegs = rig.listen("slam/left/compressed", CompressedImage)
    arguments = {"recording": bag, "play_options": "--wait-for=2", "jpeg_quality": 50}
    arguments |= {"left": "cam/left/compressed", "right_output": "slam/right/compressed"}
    arguments |= {"left_output": "slam/left", "right": "cam/right"}
    rig.output = [rig.listen(f"slam/{eye}") for eye in ("left", "right")]
    engine = tmp_path / "engine" / "built"
    engine.parent.mkdir()
    player = launch(rig, arguments, fault="builds", env=os.environ | {"ENGINE": str(engine)})
    rig.wait(lambda: any(engine.parent.iterdir()))
    rig.wait_for_status()
    assert not (played or imu)
    assert dict(rig.node.get_topic_names_and_types())[f"{rig.namespace}/slam/right/compressed"] == [
        "sensor_msgs/msg/CompressedImage"
    ]

    engine.touch()
    rig.wait(lambda: len(imu) >= len(recorded) and jpegs)
    rig.wait(lambda: all(len(eye) == made.COUNT for eye in rig.output))
    assert player.wait(120) == 0
    assert len(recorded) > 3 * made.COUNT
    assert imu == recorded
    assert same_pixels(played[0], made.picture(0))
    assert rig.wait_for_status()["pairs_filtered"] == "0"
    assert "/wheel (car_msgs/msg/Wheel) is left out" in rig.log


def test_late_subscriber_gets_what_is_latched_and_ctrl_c_is_no_error(rig, tmp_path):
    player = rig.play(made.bag(tmp_path), "--wait-for=0", "--rate=0.0001")
    rig.wait(lambda: rig.node.count_publishers("/robot_description"))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    description = rig.listen("/robot_description", String, latched)
    assert rig.wait(lambda: description)[0].data == "a car"
    player.send_signal(signal.SIGINT)
    assert (player.wait(120), "interrupted" in rig.log) == (0, False)
