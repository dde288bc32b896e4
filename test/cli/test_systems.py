import shutil

import cv2
import pytest
from made_drives import showing, turn_pairs, without_motion

from benchmarks import odometry as benchmark
from mfgan_ros.cli import main
from mfgan_ros.model.files import LIGHT_MODEL
from mfgan_ros.recordings.kitti import write_kitti

FRAMES = 6
TRAIN = ["train", "deepvo", "--steps", "2"]
SMALL = ["--width", "0.05", "--size", "32x16"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("systems")
    write_kitti(showing(turn_pairs()[:FRAMES]), folder / "drive")
    (folder / "labels").mkdir()
    for path in (folder / "drive/image_0").iterdir():
        cv2.imwrite(str(folder / "labels" / path.name), cv2.imread(str(path), 0) // 16)
    output = ["--output", str(folder / "deepvo.safetensors")]
    assert main([*TRAIN, str(folder / "drive"), *SMALL, *output]) == 0
    return folder


@pytest.fixture
def options(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    files = "--saliency drive/image_0 --labels labels --weights deepvo.safetensors"
    return [*files.split(), "--points", "300"]


@pytest.mark.parametrize("system", ["dso", "salient-dso", "deepvo"])
def test_every_system_writes_one_pose_a_frame(options, system, tmp_path):
    assert main(["odometry", "drive", "poses.txt", "--system", system, *options]) == 0
    assert len((tmp_path / "poses.txt").read_text().splitlines()) == FRAMES


def test_a_frozen_recording_gives_no_pose_file(options, tmp_path, capsys):
    write_kitti(without_motion("frozen"), tmp_path / "frozen")
    assert main(["odometry", "frozen", "poses.txt", "--system", "dso"]) == 1
    assert "was tracked" in capsys.readouterr().err and not (tmp_path / "poses.txt").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("odometry drive out --system deepvo", "mfgan train deepvo"),
        ("odometry drive out --system deepvo --weights none", "mfgan train deepvo"),
        ("odometry drive out --system deepvo --weights drive/calib.txt", "was not written by"),
        ("odometry drive out --system dso --points 3", "--points must be from 20"),
        ("odometry drive out --system salient-dso --labels labels", "go together"),
        ("odometry drive out --system salient-dso --labels x --saliency x", "no images in x"),
        ("train deepvo drive --width 0", "--width must be"),
        ("train deepvo drive --width 0.05 --end 0.3", "no 6 consecutive frames"),
        ("train deepvo drive --model deepvo.safetensors --width 1", "brings its own"),
        ("train deepvo drive --width 0.05 --output deepvo.safetensors", "another --output"),
    ],
)
def test_mistakes_get_one_line(options, command, message, capsys):
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_training_goes_on_from_earlier_weights(options, tmp_path):
    assert main([*TRAIN, "drive", "--model", "deepvo.safetensors"]) == 0
    old, new = ((tmp_path / f"{at}deepvo.safetensors").read_bytes() for at in ("", "out/"))
    assert len(new) == len(old) and new != old


def test_the_report_says_which_systems_are_monocular(options, tmp_path):
    systems = ["--system", "dso", "--system", "deepvo"]
    quick = ["--end", "0.3", "--model", str(LIGHT_MODEL), "--baselines"]
    assert main(["evaluate", "drive", *systems, *options, "--runs", "1", *quick]) == 0
    page = (tmp_path / "evaluation.html").read_text()
    assert "Cameras: stereo, where the original" in page and "Cameras: monocular" in page


def test_the_comparison_has_each_system_with_and_without_enhancement(options, tmp_path, capsys):
    options += ["--plots", "out", "--darkness", "40"]  # daylight would pass through unchanged
    benchmark.main(["drive", "--system", "dso", "--system", "deepvo", *options])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    runs = [(name, method) for name in ("dso", "deepvo") for method in ("untouched", "mfgan")]
    assert [(row[1], row[3]) for row in rows] == [*runs, ("mean motion", "")]
    assert float(rows[0][5]) < 0.02 and rows[0][5:8] != rows[1][5:8]
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"1-dso.png", "1-deepvo.png"}
