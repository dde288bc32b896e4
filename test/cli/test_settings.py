import threading

import cv2
import made_recordings as made
import numpy as np
import pytest

from mfgan_ros.cli import main
from mfgan_ros.recordings import open_recording


def orb_settings(tmp_path, *arguments):
    """Read as ORB-SLAM reads it."""
    path = tmp_path / "settings.yaml"
    assert main(["settings", *map(str, arguments), "-o", str(path)]) == 0
    return cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ)


@pytest.mark.parametrize("system", ["orbslam2", "orbslam3"])
def test_a_rectified_rig_gets_reals_where_orbslam_insists_on_them(system, tmp_path):
    file = orb_settings(tmp_path, made.kitti(tmp_path), "--for", system, "--crop", 8)
    for key, value in {"fx": 50, "cx": 32, "cy": 24, "k1": 0, "bf": 25, "fps": 9.6}.items():
        assert file.getNode(f"Camera.{key}").isReal()
        assert file.getNode(f"Camera.{key}").real() == pytest.approx(value)
    assert file.getNode("Camera.height").isInt() and file.getNode("Camera.height").real() == 40
    assert file.getNode("LEFT.K").empty()


def test_orbslam2_gets_the_matrices_to_rectify_raw_images(tmp_path):
    root = made.euroc(tmp_path)
    file, rig = orb_settings(tmp_path, root, "--for=orbslam2"), open_recording(root).calibration
    for name in "KDRP":
        expected = np.atleast_2d(getattr(rig.right, name.lower()))
        np.testing.assert_allclose(file.getNode(f"RIGHT.{name}").mat(), expected, atol=1e-9)


def test_orbslam3_gets_the_pose_of_the_right_camera_in_the_left(data, tmp_path):
    mav = data / "formats/euroc/mav0"
    file = orb_settings(tmp_path, mav, "--for=orbslam3")
    in_body = []
    for camera in ("cam0", "cam1"):
        numbers = (mav / camera / "sensor.yaml").read_text().split("data: [")[1].split("]")[0]
        in_body.append(np.array(numbers.split(","), float).reshape(4, 4))
    expected = np.linalg.inv(in_body[0]) @ in_body[1]
    np.testing.assert_allclose(file.getNode("Stereo.T_c1_c2").mat(), expected, atol=1e-6)
    assert file.getNode("Camera2.k1").real() == -0.28368365


@pytest.mark.parametrize("make", [made.euroc, made.tum_vi])
@pytest.mark.parametrize(("options", "key"), [([], "IMU.T_b_c1"), (["--rig=mono"], "Tbc")])
def test_orbslam3_gets_the_imus_noise_and_the_cameras_pose_on_it(make, options, key, tmp_path):
    assert main(["darken", str(make(tmp_path / "in")), str(tmp_path / "dark")]) == 0
    file = orb_settings(tmp_path, tmp_path / "dark", "--for=orbslam3", *options)
    left_in_imu = [[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(file.getNode(key).mat(), left_in_imu, atol=1e-7)
    names = "NoiseGyro", "GyroWalk", "NoiseAcc", "AccWalk", "Frequency"
    assert [file.getNode(f"IMU.{name}").real() for name in names] == [1.7e-4, 2e-5, 2e-3, 3e-3, 50]


def test_rectifying_turns_the_camera_on_the_imu(tmp_path):
    sensor = made.euroc(tmp_path) / "mav0/cam1/sensor.yaml"
    made.put(sensor, sensor.read_text().replace("0, 0, 1, 0.1", "0, 0, 1, 0.2"))
    file = orb_settings(tmp_path, tmp_path, "--for=orbslam3", "--rectified")
    to_the_right_eye = np.array([0.1, -0.5, 0]) / np.hypot(0.1, 0.5)
    np.testing.assert_allclose(file.getNode("Tbc").mat()[:3, 0], to_the_right_eye, atol=1e-6)


def test_without_the_imus_figures_there_is_no_inertial_block(tmp_path, capsys):
    (noise := made.euroc(tmp_path) / "mav0/imu0/sensor.yaml").write_text("rate_hz: 50")
    assert main(["settings", str(tmp_path), "--for=orbslam3"]) == 1
    assert "gyroscope_noise_density" in capsys.readouterr().err
    assert main(["settings", str(tmp_path), "--for=orbslam2"]) == 0
    noise.unlink()
    assert orb_settings(tmp_path, tmp_path, "--for=orbslam3").getNode("IMU.Frequency").empty()


@pytest.mark.parametrize("system", ["orbslam2", "orbslam3"])
@pytest.mark.parametrize(("options", "k1"), [([], -0.1), (["--rectified"], 0)])
def test_one_camera_gets_its_distortion_and_no_baseline(system, options, k1, tmp_path):
    file = orb_settings(tmp_path, made.frames(tmp_path / "in"), "--for", system, *options)
    assert [file.getNode(f"Camera.{key}").real() for key in ("fx", "cy", "k1")] == [50, 24, k1]
    assert file.getNode("Camera.bf").empty() and file.getNode("LEFT.K").empty()


def test_one_fisheye_is_for_orbslam3_and_dso(tmp_path, capsys):
    path = made.frames(tmp_path / "in") / "left.yaml"
    made.put(path, path.read_text().replace("plumb_bob", "equidistant"))
    file = orb_settings(tmp_path, path.parent, "--for=orbslam3")
    assert file.getNode("Camera.type").string() == "KannalaBrandt8"
    assert file.getNode("Camera.k2").real() == 1e-5 and file.getNode("Camera.k4").isReal()
    assert main(["settings", str(path.parent), "--for=orbslam2"]) == 1
    assert main(["settings", str(path.parent), "--for=dso"]) == 0
    lines = ["EquiDistant 50 50 32 24 -0.1 1e-05 0 0", "64 48", "crop", "64 48"]
    assert capsys.readouterr().out.splitlines() == lines


def test_side_by_side_gets_the_settings_of_its_halves(tmp_path, capsys):
    sources = [made.plain(tmp_path / "a")], [made.frames(tmp_path / "b", 2), "--rig=side_by_side"]
    texts = []
    for source in sources:
        assert main(["settings", *map(str, source), "--for=orbslam3"]) == 0
        texts.append(capsys.readouterr().out)
    assert texts[0] == texts[1]


def test_dsos_output_camera_is_the_input_without_its_odd_margin(tmp_path, capsys):
    assert main(["settings", str(made.kitti(tmp_path)), "--for=dso", "--crop=5"]) == 0
    camera, size, relative, out_size, baseline = capsys.readouterr().out.splitlines()
    assert (camera, size, out_size, baseline) == ("Pinhole 50 50 32 24 0", "64 43", "64 32", "0.5")
    output_camera = np.array(relative.split()[:4], float) * [64, 32, 64, 32] - [0, 0, 0.5, 0.5]
    np.testing.assert_allclose(output_camera, [50, 50, 32, 24])


@pytest.mark.parametrize(
    ("make", "cure"), [(made.euroc, "--rectified"), (made.robotcar, "--models")]
)
def test_settings_that_would_be_wrong_are_refused(make, cure, tmp_path, capsys):
    assert main(["settings", str(make(tmp_path)), "--for=dso"]) == 1
    assert cure in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--rate=0", "--left=/rig/left/camera_info"])
def test_a_live_cameras_options_are_checked_before_it_is_waited_for(option, capsys):
    pytest.importorskip("rclpy")
    assert main(["settings", "--for=dso", option]) == 1
    assert capsys.readouterr().err.startswith(f"mfgan: {option.partition('=')[0]} ")


def test_a_live_camera_with_distortion_needs_to_be_told_which_images_are_used(tmp_path, capsys):
    rclpy = pytest.importorskip("rclpy")
    from rclpy.executors import SingleThreadedExecutor
    from sensor_msgs.msg import CameraInfo, Image

    rig = open_recording(made.plain(tmp_path)).calibration
    context = rclpy.Context()
    rclpy.init(context=context)
    node = rclpy.create_node("camera", context=context)
    latched = rclpy.qos.QoSProfile(depth=1, durability=rclpy.qos.DurabilityPolicy.TRANSIENT_LOCAL)
    try:
        for eye, camera in (("left", rig.left), ("right", rig.right)):
            matrices = {name: getattr(camera, name).ravel().tolist() for name in "dkrp"}
            info = CameraInfo(width=64, height=48, distortion_model="plumb_bob", **matrices)
            node.create_publisher(CameraInfo, f"/rig/{eye}/camera_info", latched).publish(info)
        images = node.create_publisher(Image, "/rig/left/image_rect_color", 1)
        node.create_timer(0.05, lambda: images.publish(Image(encoding="rgb8")))
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        spinning = threading.Thread(target=executor.spin)
        spinning.start()
        one = ["settings", "--for=dso", "--left=/rig/left/camera_info"]
        both = [*one, "--right=/rig/right/camera_info"]
        unsure, told, colour, mono = (
            (main(command), capsys.readouterr())[1]
            for command in (
                both,
                [*both, "--rectified"],
                [*both, "--rectified", "--for=orbslam3"],
                [*one, "--rig=mono", "--raw"],
            )
        )
    finally:
        executor.shutdown()
        spinning.join()
        node.destroy_node()
        context.shutdown()
    assert not unsure.out and "--raw or --rectified" in unsure.err
    assert "Camera.RGB: 1" in colour.out
    assert told.out.startswith("Pinhole 50 50 32 24 0\n64 48\n")
    assert mono.out == "RadTan 50 50 32 24 -0.1 1e-05 0 0\n64 48\ncrop\n64 48\n"


@pytest.mark.parametrize(("encoding", "is_rgb"), [("rgb8", 1), ("bgr8", 0), ("mono8", 0)])
def test_the_colour_order_is_the_topics(encoding, is_rgb, tmp_path):
    file = orb_settings(tmp_path, made.bag(tmp_path, encoding=encoding), "--for=orbslam3")
    assert file.getNode("Camera.RGB").real() == is_rgb
