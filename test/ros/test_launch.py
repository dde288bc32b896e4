"""Runs where ROS's launch packages and a built workspace are, as under `colcon test`."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

pytest.importorskip("launch_ros")

import made_recordings as made
from fake_messages import dark
from ros_rig import Rig, message, same_pixels

# isort: split
from rcl_interfaces.srv import GetParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Imu

from mfgan_ros import StereoEnhancer
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.ros.messages import EYES

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="no ros2 command")


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


def launch(rig, *arguments, **options):
    command = f"ros2 launch --noninteractive mfgan_ros enhance.launch.py namespace:={rig.namespace}"
    return rig.spawn(*command.split(), *arguments, **options)


def test_topics_are_remapped_and_a_killed_node_respawns(rig):
    topics = [f"{eye}:=cam/{eye}/image_rect" for eye in EYES]
    process = launch(rig, *topics, "respawn:=true", "threads:=1", "enabled:=false")
    rig.connect(name="cam/{}/image_rect")
    assert rig.wait_for_status()["backend"] == "pass-through"
    info = rig.node.create_publisher(CameraInfo, "cam/right/camera_info", 10)
    rig.wait(lambda: info.publish(CameraInfo()) or rig.infos[1])

    (node,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    files = [path.resolve() for path in Path(f"/proc/{node}/fd").iterdir()]
    os.kill(int(node), signal.SIGKILL)
    for lock in files:  # a killed process leaves its shared memory behind
        if segment := re.fullmatch(r"(/dev/shm/fast\w+_[0-9a-f]+)_el", str(lock)):
            Path(segment[1]).unlink()
            lock.unlink()
    rig.wait(lambda: rig.log.count("enhancing") == 2)
    rig.connect(name="cam/{}/image_rect")


def test_recording_reaches_the_consumers_topics_and_ends_the_launch(rig, tmp_path):
    write_kitti(RenderedDrive(96, 64, 30).recording(), tmp_path / "a drive")
    received = [rig.listen(f"{eye}/image_rect") for eye in EYES]
    infos = rig.listen("left/camera_info", CameraInfo)
    recording = f"recording:={tmp_path / 'a drive'}"
    process = launch(rig, recording, "consumer:=rtabmap", "use_sim_time:=true")
    rig.wait(lambda: process.poll() is not None)
    assert process.returncode == 0
    assert [eye[-1].header.stamp.nanosec for eye in received] == [900_000_000] * 2
    assert 0 < len(infos) <= 30  # the node does not feed them back to itself
    assert "Traceback" not in rig.log


def test_node_goes_between_a_camera_and_a_consumer_that_already_run(rig):
    rig.open_camera(qos_profile_sensor_data, name="cam/{}/image_raw")
    info = rig.node.create_publisher(CameraInfo, "cam/left/camera_info", qos_profile_sensor_data)
    received = [rig.listen(f"slam/{eye}/image") for eye in EYES]
    received.append(rig.listen("slam/left/camera_info", CameraInfo))
    rig.node.create_timer(0.1, lambda: rig.send() or info.publish(CameraInfo()))
    inputs = [f"{eye}:=cam/{eye}/image_raw" for eye in EYES]
    outputs = [f"{eye}_output:=slam/{eye}/image" for eye in EYES]
    launch(rig, *inputs, *outputs, "stall_timeout_ms:=60000")
    rig.wait(lambda: all(received))
    assert same_pixels(received[0][0], StereoEnhancer()(dark(), dark())[0])


def test_dso_gets_one_camera_from_a_named_and_quiet_node(rig):
    received = rig.listen("image")
    rig.open_camera()
    rig.node.create_timer(0.1, lambda: rig.publish(0, 0))
    launch(rig, "rig:=mono", "consumer:=dso", "name:=front", "log_level:=warn")
    assert rig.wait(lambda: received)[0].width == 64
    rig.wait(lambda: ("front", rig.namespace) in rig.node.get_node_names_and_namespaces())
    assert "enhancing" not in rig.log


def test_every_imu_message_of_a_bag_arrives(rig, tmp_path):
    bag, imu = made.bag(tmp_path, imu=True), rig.listen("/imu", Imu, qos=1000)
    recorded = [each for each in open_recording(bag).other_messages() if each.topic == "/imu"]
    process = launch(rig, f"recording:={bag}")
    rig.wait(lambda: process.poll() is not None and len(imu) >= len(recorded))
    assert (process.returncode, len(imu)) == (0, len(recorded))
    rig.wait(lambda: all(len(eye) == made.COUNT for eye in rig.output))


def test_ctrl_c_in_a_replay_is_no_error(rig, tmp_path):
    arguments = f"recording:={made.bag(tmp_path)}", "play_options:=--loop"
    process = launch(rig, *arguments, start_new_session=True)
    rig.wait(lambda: all(rig.output))
    os.killpg(process.pid, signal.SIGINT)
    assert (process.wait(120), "ERROR" in rig.log) == (0, False)


@pytest.mark.parametrize("key", ["/**", "{}/mfgan"])
def test_arguments_override_the_file_which_overrides_the_consumer(rig, tmp_path, key):
    file = tmp_path / "own.yaml"
    file.write_text(
        f"{key.format(rig.namespace)}:\n  ros__parameters:\n    look: corners\n    threads: 2"
    )
    launch(rig, "consumer:=dso", f"params_file:={file}", "threads:=1")
    look, threads = rig.call(
        GetParameters, "mfgan/get_parameters", names=["look", "threads"]
    ).values
    assert (look.string_value, threads.integer_value) == ("corners", 1)


def test_show_args_gives_the_real_defaults(rig):
    assert launch(rig, "--show-args").wait(120) == 0
    assert re.search(r"'max_skew_ms':\s+.*\s+\(default: '50'\)", rig.log)


def test_unknown_preset_lists_the_known(rig):
    assert launch(rig, "camera:=zedd").wait(120) == 1
    assert "zed, zed_legacy, realsense, basler" in rig.log


def test_value_of_the_wrong_type_is_named(rig):
    assert launch(rig, "threads:=many").wait(120) == 1
    assert "threads must be an integer" in rig.log


@pytest.mark.parametrize("argument", ["model:=/nope.onnx", "recording:=/nope"])
def test_process_that_fails_fails_the_launch(rig, argument):
    assert launch(rig, argument).wait(120) == 1
    assert "/nope" in rig.log
    assert "Traceback" not in rig.log


def test_isaac_ros_gets_grey_from_a_colour_camera(rig):
    received = rig.listen("visual_slam/image_0")
    rig.open_camera()
    rig.node.create_timer(0.1, lambda: rig.send(message(dark(channels=[3]), "bgr8")))
    launch(rig, "consumer:=isaac_ros")
    assert rig.wait(lambda: received)[0].encoding == "mono8"


PARENT = """<launch>
  <arg name="model"/>
  <arg name="params_file" default="nav2.yaml"/>
  <include file="$(find-pkg-share mfgan_ros)/launch/enhance.launch.py">
    <arg name="namespace" value="{namespace}"/>
    <arg name="{name}" value="{value}"/>
  </include>
  <arg name="camera" default="front"/>
  <log message="camera is $(var camera)"/>
  <executable cmd="sleep 600"/>
</launch>"""


def launch_parent(rig, folder, name, value):
    path = folder / "rover.launch.xml"
    path.write_text(PARENT.format(namespace=rig.namespace, name=name, value=value))
    return rig.spawn("ros2", "launch", "--noninteractive", path, "model:=rover.urdf")


def test_arguments_do_not_leak_from_a_parent_or_into_it(rig, tmp_path):
    process = launch_parent(rig, tmp_path, "enabled", "false")
    assert rig.wait_for_status()["backend"] == "pass-through"
    assert "camera is front" in rig.log
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0


def test_failing_node_leaves_a_parents_other_processes_running(rig, tmp_path):
    process = launch_parent(rig, tmp_path, "model", "/nope.onnx")
    rig.wait(lambda: "its messages above say why" in rig.log)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1)
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 1


def test_ros2_run_starts_the_node(rig):
    command = f"ros2 run mfgan_ros mfgan node --ros-args -r __ns:={rig.namespace}"
    process = rig.spawn(*command.split(), start_new_session=True)
    try:
        rig.connect()
    finally:
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does; ros2 run passes on nothing
    assert process.wait(120) == 0
