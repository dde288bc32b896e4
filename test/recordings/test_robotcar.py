import shutil

import made_recordings as made
import numpy as np
import pytest

from mfgan_ros.cli import main
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import open_recording

SIZE = 1280, 960
SHIFTS = (7, 3), (-5, 1)  # odd, so that undistorting the mosaic would swap its colours
RTK_HEADER = (
    "timestamp,latitude,longitude,altitude,northing,easting,down,utm_zone,"
    "velocity_north,velocity_east,velocity_down,roll,pitch,yaw"
)


def mosaic(bgr):
    """Green and blue in even rows, red and green in odd ones."""
    raw = bgr[..., 1].copy()
    raw[::2, 1::2], raw[1::2, ::2] = bgr[::2, 1::2, 0], bgr[1::2, ::2, 2]
    return raw


def test_a_download_with_the_real_files_has_the_right_colours_and_geometry(data, tmp_path):
    real, root = data / "formats/robotcar", tmp_path / "2014-12-16-18-44-24"
    shutil.copytree(real / root.name, root, copy_function=shutil.copyfile)
    root.chmod(0o755)
    models = made.robotcar_models(tmp_path / "sdk/models", SIZE, SHIFTS)
    for eye in made.EYES:
        shutil.copyfile(real / f"models/stereo_wide_{eye}.txt", models / f"stereo_wide_{eye}.txt")
    scene = np.full((*SIZE[::-1], 3), (0, 0, 200), np.uint8)
    scene[300:341, 600:641] = 220, 30, 0
    stamps = [line.split()[0] for line in (root / "stereo.timestamps").read_text().splitlines()]
    for path in (root / f"stereo/{eye}/{us}.png" for eye in made.EYES for us in stamps[20:22]):
        made.put(path, mosaic(scene))

    recording = open_recording(root, models=str(models.parent))
    frame, rig = next(recording.frames()), recording.calibration
    assert frame.stamp_ns == int(stamps[20]) * 1000
    for image, (dx, dy) in zip(frame[:2], SHIFTS, strict=True):
        assert image[100, 100].tolist() == [0, 0, 200]
        assert image[320, 620].tolist() == [220, 30, 0]
        centre = np.argwhere(image[..., 0] > 150).mean(axis=0)
        np.testing.assert_allclose(centre, [320 - dy, 620 - dx], atol=0.5)
    assert (rig.fx, rig.cx, rig.cy) == (983.044006, 643.646973, 493.378998)
    assert rig.right.p[0, 3] == pytest.approx(-983.044006 * 0.239983)
    assert recording.truth.at(np.array([frame.stamp_ns]))[1].all()


def test_without_tables_the_images_are_colour_but_never_called_rectified(tmp_path, caplog):
    root, models = made.robotcar(tmp_path), made.robotcar_models(tmp_path / "models")
    (models / "stereo_wide_right_distortion_lut.bin").unlink()
    for recording in (open_recording(root), open_recording(root, models=str(models))):
        assert next(recording.frames()).left.shape == (made.HEIGHT, made.WIDTH, 3)
        assert recording.calibration is None
    assert "stay distorted" in caplog.text


@pytest.mark.parametrize("undistorted_at_first", [True, False])
def test_output_is_undistorted_once_and_demosaiced_once(undistorted_at_first, tmp_path):
    root, out = made.robotcar(tmp_path), tmp_path / "out"
    models = str(made.robotcar_models(tmp_path / "models", shifts=((2, 0), (2, 0))))
    assert (
        main(["darken", str(root), str(out), *["--models", models][: 2 * undistorted_at_first]])
        == 0
    )
    stored = next(open_recording(out).frames()).left
    again = open_recording(out, models=models)
    shift = 0 if undistorted_at_first else 2
    assert stored.ndim == 3 and again.calibration.baseline_m == 0.5
    np.testing.assert_array_equal(next(again.frames()).left[:, :60], stored[:, shift : 60 + shift])
    assert (open_recording(out).calibration is not None) == undistorted_at_first


def test_colour_images_of_unknown_history_are_not_undistorted(tmp_path):
    root, models = made.robotcar(tmp_path), made.robotcar_models(tmp_path / "models")
    for path in root.rglob("*.png"):
        made.put(path, np.dstack([made.picture(0)] * 3))
    with pytest.raises(MfganError, match="undistorted already"):
        open_recording(root, models=str(models))


def test_a_chunk_that_only_one_eye_has_is_left_out(tmp_path, caplog):
    root = made.robotcar(tmp_path)
    made.put(root / f"stereo/left/{made.EPOCH_NS // 1000 + 600_000}.png", made.picture(0))
    assert len(open_recording(root)) == made.COUNT
    assert "chunks [2]" in caplog.text


def test_a_table_that_is_cut_short_is_refused(tmp_path):
    root, models = made.robotcar(tmp_path), made.robotcar_models(tmp_path / "models")
    (models / "stereo_wide_left_distortion_lut.bin").write_bytes(bytes(800))
    with pytest.raises(MfganError, match="cut short"):
        open_recording(root, models=str(models))


def test_an_rtk_file_without_rows_gives_way_to_the_next_truth(tmp_path, caplog):
    root = made.robotcar(tmp_path)
    expected = open_recording(root).truth.poses
    made.put(tmp_path / "rtk" / root.name / "rtk.csv", [RTK_HEADER])
    np.testing.assert_array_equal(open_recording(root).truth.poses, expected)
    assert "vo.csv stands in for ground truth" in caplog.text


def test_ins_at_another_rate_is_moved_to_the_camera_and_matched_to_the_microsecond(tmp_path):
    root, start_us = made.robotcar(tmp_path), made.EPOCH_NS // 1000 - 7_001
    header = RTK_HEADER.replace("timestamp", "timestamp,ins_status")
    rows = (
        f"{start_us + n * 20_000},INS_SOLUTION_GOOD,51,-1,9,{5735838 + n / 5},0,0,30U,10,0,0,0,0,0"
        for n in range(30)
    )
    made.put(root / "gps/ins.csv", [header, *rows])
    pose = open_recording(root).truth.at(np.array([made.EPOCH_NS]))[0].poses[0]
    ahead_m = 1.75900  # where the SDK's extrinsics put the camera
    assert pose[0, 3] - 5735838 == pytest.approx(0.07001 + ahead_m, abs=2e-5)
    assert pose[0, 2] > 0.99  # it looks north


@pytest.mark.parametrize("quarter_turns", [0, 1, -1, -3])
def test_the_camera_looks_ahead_wherever_rtks_yaw_starts_from(quarter_turns, tmp_path):
    root, course = made.robotcar(tmp_path), 0.7
    rows = (
        f"{made.EPOCH_NS // 1000 + n * 100_000},51,-1,9,{5735838 + n * np.cos(course)},"
        f"{620000 + n * np.sin(course)},0,30U,0,0,0,0,0,{course + quarter_turns * np.pi / 2}"
        for n in range(30)
    )
    made.put(tmp_path / "rtk" / root.name / "rtk.csv", [RTK_HEADER, *rows])
    poses = open_recording(root).truth.poses
    assert len(poses) == 30
    np.testing.assert_allclose((np.linalg.inv(poses[0]) @ poses[1])[:3, 3], [0, 0, 1], atol=0.05)
