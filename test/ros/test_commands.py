"""play, demo, doctor and live settings, as users run them."""

import sys
from fractions import Fraction

import cv2
import numpy as np
import pytest
from commands import run
from ros_rig import LIGHT, Rig, same_pixels

# isort: split
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo

from mfgan_ros.camera import encodings
from mfgan_ros.model.files import LIGHT_MODEL
from mfgan_ros.recordings import Camera, open_recording
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.recordings.video.writing import write_video

PAIRS = 8


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive") / "night"
    write_kitti(darkened(RenderedDrive(161, 97, PAIRS).recording(), 100), folder)
    return folder


def test_node_gives_the_same_pixels_as_enhance(drive, tmp_path):
    with Rig() as rig:
        rig.start(*LIGHT, fault="none")
        assert (
            run("enhance", drive, tmp_path / "offline", "--threads=1", "--model", LIGHT_MODEL) == 0
        )
        offline = open_recording(tmp_path / "offline")
        rig.wait_for_outputs()
        assert run("play", drive, "--ros-args", "-r", f"__ns:={rig.namespace}") == 0
        rig.wait(lambda: all(len(received) == PAIRS for received in rig.output + rig.infos))
    for frame, left, right in zip(offline.frames(), *rig.output, strict=True):
        assert encodings.stamp_ns(left) == frame.stamp_ns
        assert same_pixels(left, frame.left)
        assert same_pixels(right, frame.right)
    assert np.allclose(Camera.from_message(rig.infos[1][0]).p, offline.calibration.right.p)


def test_player_loops_tells_the_time_and_serves_as_a_live_camera(drive, capsys):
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
        assert run("settings", "--for", "dso", *topics) == 0
    live = capsys.readouterr().out
    assert run("settings", drive, "--for", "dso") == 0
    assert (offline := capsys.readouterr().out)
    assert live.startswith(offline)  # the rig's log follows


@pytest.mark.parametrize("source", ["drive", "video"])
def test_demo_ends_with_figures_and_a_picture(drive, tmp_path, source, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    if source == "video":
        monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")  # which the demo must replace
        frames = open_recording(drive).left_only().each_eye(lambda eye: eye[:96, :160]).frames()
        write_video(frames, drive := tmp_path / "night.mp4", Fraction(1, 10))
    assert run("demo", drive, "--threads=1", "--model", LIGHT_MODEL) == 0
    picture, printed = tmp_path / "out" / "demo.png", capfd.readouterr().out
    for expected in (f"{PAIRS} of {PAIRS} enhanced", " Hz", " ms", str(picture)):
        assert expected in printed
    before, after = np.split(cv2.imread(str(picture)), 2)
    assert before.shape[1] == {"drive": 2 * 161, "video": 160}[source]
    assert after[30:].mean() > 1.5 * before[30:].mean()  # below the labels


@pytest.mark.parametrize("name, cause", [("absent", "no model file"), ("broken", "is damaged")])
def test_demo_with_a_bad_model_leaves_nothing(drive, tmp_path, name, cause, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.onnx").write_text("not a model")
    assert run("demo", drive, "--model", f"{name}.onnx") == 1
    errors = capfd.readouterr().err
    assert (cause in errors, "Traceback" in errors) == (True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["broken.onnx"]


@pytest.mark.parametrize("rate, verdict, status", [(0.1, "keeps up", 0), (1e6, "cannot keep", 1)])
def test_doctor_judges_the_rate(rate, verdict, status, capsys):
    assert (
        run("doctor", "--size", "64x48", "--rate", rate, "--threads=1", "--model", LIGHT_MODEL)
        == status
    )
    report = capsys.readouterr().out
    for expected in (verdict, "rmw_", "backend", "_DEFAULT_PROFILES_FILE="):
        assert expected in report


@pytest.mark.parametrize(
    "source, expected, status",
    [
        ("__version__ = '10.9.0.34'", "10.9.0.34", 0),
        ("raise ImportError('libnvdla_compiler.so: no file')", "no file; sudo apt install", 1),
    ],
)
def test_doctor_finds_tensorrt_by_its_module(
    source, expected, status, tmp_path, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "tensorrt.py").write_text(source)
    options = (
        "--size",
        "64x48",
        "--rate",
        0.1,
        "--backend",
        "cpu",
        "--threads=1",
        "--model",
        LIGHT_MODEL,
    )
    monkeypatch.setitem(sys.modules, "tensorrt", None)  # so that it is restored afterwards
    del sys.modules["tensorrt"]
    assert run("doctor", *options) == status
    report = capsys.readouterr().out.splitlines()
    (line,) = [line for line in report if line[5:].startswith("tensorrt")]
    assert expected in line
