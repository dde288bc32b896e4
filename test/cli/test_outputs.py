import os
import shutil
import signal
import subprocess
import sys

import made_recordings as made
import pytest
from commands import run
from made_paths import slam_command, straight

from mfgan_ros.recordings.poses import write_trajectory

SETTINGS = "--for=orbslam2", "--force", "-o"


@pytest.mark.parametrize("command", ["enhance", "darken", "convert"])
def test_force_spares_a_folder_that_only_looks_like_a_recording(command, tmp_path, refused):
    root, out = made.plain(tmp_path / "in"), tmp_path / "out"
    made.put(out / "thesis.tex", "years of work")
    (out / "left").mkdir()
    assert "did not write" in refused(command, root, out, "--force")


@pytest.mark.parametrize("make", [made.plain, made.kitti, made.bag])
def test_force_spares_another_recording(make, tmp_path, refused):
    root, other = made.plain(tmp_path / "in"), make(tmp_path / "other")
    assert "did not write" in refused("convert", root, other, "--force")


@pytest.mark.parametrize("name", ["notes.txt", "left/mask.png", ".git/HEAD", "left.yaml"])
def test_force_spares_what_was_added_to_an_output_or_edited_there(name, tmp_path, refused):
    root, out = made.plain(tmp_path / "in"), tmp_path / "out"
    assert run("darken", root, out) == 0
    made.put(out / name, (out / "left.yaml").read_text().replace("50", "51"))
    assert name.partition("/")[0] in refused("darken", root, out, "--force")


@pytest.mark.parametrize("name", ["out", "out.mcap"])
def test_force_replaces_an_output_even_if_it_was_copied_or_thinned(name, tmp_path, refused):
    root, first = made.plain(tmp_path / "in"), tmp_path / "first"
    assert run("convert", root, first / name, "--end=0.2") == 0
    shutil.copytree(first, tmp_path / "copy", copy_function=shutil.copyfile)
    for path in tmp_path.glob("copy/*/metadata.yaml"):
        path.unlink()
    assert "add --force" in refused("convert", root, tmp_path / "copy" / name)
    assert run("convert", root, tmp_path / "copy" / name, "--force") == 0


def test_a_recording_does_not_take_the_place_of_a_document(tmp_path, refused):
    made.put(thesis := tmp_path / "thesis.tex", "years of work")
    assert "no bag" in refused("darken", made.plain(tmp_path / "in"), thesis, "--force")


@pytest.mark.parametrize("make", [*made.LAYOUTS, made.tum_vi, made.bag])
def test_no_file_of_the_input_is_ever_replaced(make, tmp_path, refused):
    root, options = make(tmp_path), []
    if make is made.robotcar:
        options = ["--models", made.robotcar_models(tmp_path / "sdk/models").parent]
        made.put(tmp_path / "rtk" / root.name / "rtk.csv", "1")
    for path in filter(os.path.isfile, list(tmp_path.rglob("*"))):
        assert "the input" in refused("settings", root, *options, *SETTINGS, path)


@pytest.mark.parametrize("name", ["poses.txt", "Times.TXT", "left/13.png"])
def test_no_output_lands_where_it_would_be_read_as_input(name, tmp_path, refused):
    (made.plain(tmp_path) / "poses.txt").unlink()
    assert "the input" in refused("settings", tmp_path, *SETTINGS, tmp_path / name)


def test_an_input_is_spared_at_either_end_of_a_link(tmp_path, refused):
    root = made.kitti(tmp_path / "kitti")
    (root / "image_1/000003.png").rename(frame := tmp_path / "frame.png")
    (root / "image_1/000003.png").symlink_to(frame)
    (tmp_path / "drive").symlink_to(root)
    (tmp_path / "link.yaml").symlink_to(root / "calib.txt")
    for path in frame, tmp_path / "link.yaml", tmp_path / "kitti/poses/07.txt":
        assert "the input" in refused("settings", tmp_path / "drive", *SETTINGS, path)


@pytest.mark.parametrize("make", [made.plain, made.kitti, made.euroc])
def test_a_file_of_ones_own_may_lie_in_the_recording(make, tmp_path, refused):
    command = "settings", (root := make(tmp_path)), "--for=orbslam2", "-o", root / "orb.yaml"
    assert run(*command) == 0
    assert "add --force" in refused(*command)
    assert run(*command, "--force") == 0


def test_a_plot_replaces_no_input_and_another_file_only_by_force(tmp_path, refused):
    root, estimate, photo = made.plain(tmp_path / "in"), tmp_path / "a.svg", tmp_path / "photo.png"
    write_trajectory(estimate, straight(made.COUNT))
    made.put(photo, made.picture(0))
    for path in root / "left/9.png", estimate:
        assert "the input" in refused("score", root, estimate, "--plot", path, "--force")
    assert "the input" in refused("score", estimate, root / "poses.txt", "--plot", estimate)
    assert "add --force" in refused("score", root, estimate, "--plot", photo)
    assert run("score", root, estimate, "--plot", photo, "--force") == 0


def test_odometry_spares_its_command_and_its_vocabulary(tmp_path, refused):
    root, command = made.plain(tmp_path / "in"), slam_command(tmp_path, "write(0); write(1)")
    made.put(words := tmp_path / "ORBvoc.txt", "10 6 0 0")
    script = tmp_path / "slam.py"
    assert "the input" in refused("odometry", root, script, "--command", command, "--force")
    assert "the input" in refused("odometry", root, words, "--vocabulary", words, "--force")


SIGNALLED = """
import shutil, signal, sys
from mfgan_ros import cli
from mfgan_ros.recordings.sequence import ImageSequence

def hanging_up_before(function):
    return lambda *a, **k: (signal.raise_signal(signal.SIGHUP), function(*a, **k))[1]

signal.signal(signal.SIGHUP, getattr(signal, sys.argv.pop()))
ImageSequence.recording = hanging_up_before(ImageSequence.recording)
shutil.rmtree = hanging_up_before(shutil.rmtree)
sys.exit(cli.main())
"""


@pytest.mark.parametrize(
    ("inherited", "status", "names"),
    [(signal.SIG_DFL, 130, ["in"]), (signal.SIG_IGN, 0, ["in", "out"])],
    ids=["terminal", "nohup"],
)
def test_two_hang_ups_leave_no_partial_output(inherited, status, names, tmp_path):
    command = "darken", made.plain(tmp_path / "in"), tmp_path / "out", inherited.name
    assert subprocess.run([sys.executable, "-c", SIGNALLED, *command]).returncode == status
    assert sorted(path.name for path in tmp_path.iterdir()) == names


def test_the_demos_picture_replaces_no_input(tmp_path, refused):
    pytest.importorskip("rclpy")
    root = made.plain(tmp_path)
    assert "the input" in refused("demo", root, "--picture", root / "left/9.png", "--force")
