"""play, demo, doctor and live settings, as users run them."""

import os
import subprocess

import cv2
import numpy as np
import pytest
from ros_rig import MFGAN, Rig, same_pixels

# isort: split
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo

from mfgan_ros.camera import encodings
from mfgan_ros.recordings import Camera, open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import RenderedDrive

PAIRS = 8


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive") / "night"
    write_kitti(darkened(RenderedDrive(161, 97, PAIRS).recording(), 100), folder)
    return folder


def mfgan(*arguments, **options):
    command = [*MFGAN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def test_node_gives_the_same_pixels_as_enhance(drive, tmp_path):
    with Rig() as rig:
        rig.start()
        assert mfgan("enhance", drive, tmp_path / "offline").returncode == 0
        offline = open_recording(tmp_path / "offline")
        rig.wait_for_outputs()
        player = rig.play(drive)
        rig.wait(lambda: all(len(received) == PAIRS for received in rig.output + rig.infos))
        assert player.wait(60) == 0
    for frame, left, right in zip(offline.frames(), *rig.output, strict=True):
        assert encodings.stamp_ns(left) == frame.stamp_ns
        assert same_pixels(left, frame.left)
        assert same_pixels(right, frame.right)
    assert np.allclose(Camera.from_message(rig.infos[1][0]).p, offline.calibration.right.p)


def test_player_loops_tells_the_time_and_serves_as_a_live_camera(drive):
    with Rig() as rig:
        eyes = [rig.listen(f"{eye}/image") for eye in ("left", "right")]
        clock, infos = rig.listen("/clock", Clock), rig.listen("left/camera_info", CameraInfo)
        rig.play(drive, "--loop", "--clock", "--rate", "2", "--end", "0.25")
        rig.wait(lambda: len(eyes[0]) >= 7 and clock and infos)
        assert [encodings.stamp_ns(image) // 10**8 for image in eyes[0][:7]] == [
            0,
            1,
            2,
            0,
            1,
            2,
            0,
        ]
        assert {tick.clock.sec for tick in clock} == {0}
        assert max(tick.clock.nanosec for tick in clock) >= 2 * 10**8
        topics = [f"--{eye}={rig.namespace}/{eye}/camera_info" for eye in ("left", "right")]
        live = mfgan("settings", "--for", "dso", *topics)
    assert live.stdout
    assert live.stdout == mfgan("settings", drive, "--for", "dso").stdout


@pytest.mark.parametrize("middleware", [{}, {"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}])
def test_demo_ends_with_figures_and_a_picture(drive, tmp_path, middleware):
    done = mfgan("demo", drive, cwd=tmp_path, env=os.environ | middleware)
    assert done.returncode == 0, done.stderr
    for expected in (f"of {PAIRS} enhanced", " Hz", " ms", str(tmp_path / "out" / "demo.png")):
        assert expected in done.stdout
    before, after = np.split(cv2.imread(str(tmp_path / "out" / "demo.png"))[:, 161:], 2)
    assert after.mean() > 1.5 * before.mean()


@pytest.mark.parametrize("name, cause", [("absent", "no model file"), ("broken", "is damaged")])
def test_demo_with_a_bad_model_leaves_nothing(drive, tmp_path, name, cause):
    (tmp_path / "broken.onnx").write_text("not a model")
    done = mfgan("demo", drive, "--model", f"{name}.onnx", cwd=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["broken.onnx"]


@pytest.mark.parametrize("rate, verdict, status", [(0.1, "keeps up", 0), (1e6, "cannot keep", 1)])
def test_doctor_judges_the_rate(rate, verdict, status):
    environment = {k: v for k, v in os.environ.items() if not k.endswith("PROFILES_FILE")}
    done = mfgan("doctor", "--size", "64x48", "--rate", rate, env=environment)
    assert done.returncode == status
    for expected in (verdict, "rmw_", "backend", "_DEFAULT_PROFILES_FILE="):
        assert expected in done.stdout


@pytest.mark.parametrize(
    "source, expected, status",
    [
        ("__version__ = '10.9.0.34'", "10.9.0.34", 0),
        ("raise ImportError('libnvdla_compiler.so: no file')", "no file; sudo apt install", 1),
    ],
)
def test_doctor_finds_tensorrt_by_its_module(source, expected, status, tmp_path):
    (tmp_path / "tensorrt.py").write_text(source)
    done = mfgan("doctor", "--size", "64x48", "--rate", 0.1, "--backend", "cpu", cwd=tmp_path)
    (line,) = [line for line in done.stdout.splitlines() if line[5:].startswith("tensorrt")]
    assert expected in line
    assert done.returncode == status
