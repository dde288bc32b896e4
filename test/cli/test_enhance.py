import os
import resource
import shutil
import signal
import subprocess
import sys

import made_recordings as made
import numpy as np
import pytest
from commands import run, snapshot
from made_enhancers import shared_enhancer, sharing_the_enhancer  # noqa: F401
from made_images import night_pair

from mfgan_ros.recordings import Recording, open_recording

pytestmark = pytest.mark.usefixtures("sharing_the_enhancer")


@pytest.mark.parametrize("make", made.LAYOUTS)
@pytest.mark.parametrize("options", [{}, {"start": 0.1, "end": 0.3, "crop": 8}])
def test_the_output_is_the_enhanced_input_in_its_own_layout(make, options, tmp_path):
    root, out = make(tmp_path / "in"), tmp_path / "out"
    assert run("enhance", root, out, *(f"--{key}={value}" for key, value in options.items())) == 0
    expected = made.contents(open_recording(root, **options).enhanced(shared_enhancer))
    found = made.contents(open_recording(out))
    if make is made.euroc and options:  # its rectified view is chosen anew for the smaller image
        expected, found = ((f, [eye[:16] for eye in rig], t) for f, rig, t in (expected, found))
    if make is made.kitti_raw:  # its world starts at the first fix that is kept
        expected, found = (
            (f, rig, np.diff(t, axis=0).round(5).tolist()) for f, rig, t in (expected, found)
        )
    assert found == expected
    written, read = ({path.relative_to(f) for path in f.rglob("*.png")} for f in (out, root))
    assert written <= read and len(written) == 2 * len(expected[0])


def test_each_eye_comes_out_brighter_on_its_own_side_and_with_its_past(tmp_path):
    pairs = [night_pair(index, 30) for index in (0, 9)]
    for number, pair in enumerate(pairs):
        for eye, image in zip(("left", "right"), pair, strict=True):
            made.put(tmp_path / "in" / eye / f"{number}.png", image)
    for name, options in ("video", []), ("stills", ["--stills"]):
        assert run("enhance", tmp_path / "in", tmp_path / name, *options) == 0
    video, stills = ([*open_recording(tmp_path / n).frames()][-1].eyes for n in ("video", "stills"))
    likeness = np.corrcoef(np.reshape([*video, *pairs[-1]], (4, -1)))[:2, 2:]
    assert likeness.argmax(1).tolist() == [0, 1]
    assert np.mean(video) > 2 * np.mean(pairs[-1]) and not np.array_equal(video, stills)


def test_jpeg_comes_out_as_png_with_the_side_files_untouched(tmp_path):
    root = made.kitti(tmp_path / "in")
    for path in list(root.rglob("*.png")):
        made.put(path.with_suffix(".jpg"), made.picture(0))
        path.unlink()
    assert run("enhance", root, tmp_path / "out") == 0
    assert (tmp_path / "out/image_1/000004.png").read_bytes().startswith(b"\x89PNG")
    for name in ("calib.txt", "times.txt"):
        assert (tmp_path / "out" / name).read_bytes() == (root / name).read_bytes()


@pytest.mark.parametrize("content", [None, b"", b"not a model"])
def test_a_missing_or_corrupt_model_is_one_line(content, tmp_path, refused):
    root, model = made.plain(tmp_path / "in"), tmp_path / "mine.onnx"
    if content is not None:
        model.write_bytes(content)
    assert "mine.onnx" in refused("enhance", root, tmp_path / "new/out", "--model", model)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_an_unreadable_image_is_one_line(suffix, share, tmp_path, refused):
    root = made.plain(tmp_path / "in")
    (root / "right/11.png").unlink()
    made.put(path := root / f"right/11{suffix}", made.picture(0))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert f"{path} is not a readable image" in refused("enhance", root, tmp_path / "out")


def test_a_flipped_bit_a_giant_or_a_float_image_is_one_line(tmp_path, refused):
    root = made.plain(tmp_path / "in")
    data = bytearray((path := root / "left/8.png").read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert "broken" in refused("convert", root, tmp_path / "out")
    made.put(path, np.zeros((1, 8193), np.uint8))
    assert "8193x1; each side" in refused("convert", root, tmp_path / "out")
    path.unlink()
    made.put(path.with_suffix(".tif"), made.picture(0).astype(np.float32))
    assert "float32" in refused("convert", root, tmp_path / "out")


def test_slips_on_the_command_line_are_refused_before_any_work(tmp_path, refused, monkeypatch):
    root = made.plain(tmp_path / "in")
    assert "mfgan convert" in refused("enhance", root, tmp_path / "out.mcap")
    assert "RobotCar" in refused("enhance", root, tmp_path / "out", "--models", "mine.onnx")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert "working folder" in refused("enhance", root, ".")


def test_a_video_comes_out_as_a_video_and_nothing_else_does(tmp_path, refused):
    video, folder = made.video(tmp_path / "in.mp4"), made.frames(tmp_path / "in")
    assert "must end in" in refused("enhance", video, tmp_path / "out")
    assert "a folder like the input" in refused("enhance", folder, tmp_path / "out.mp4")
    assert "ROS 2 bag" in refused("convert", video, tmp_path / "out.mp4")
    assert "the input" in refused("darken", video, video, "--force")
    assert run("darken", video, tmp_path / "out.mp4") == 0
    assert "--force" in refused("darken", video, tmp_path / "out.mp4")
    video.write_bytes(video.read_bytes()[:-500])
    assert "in.mp4 is damaged" in refused("darken", video, tmp_path / "out.mp4", "--force")


def test_images_that_the_input_links_to_are_never_overwritten(tmp_path, refused):
    original = made.plain(tmp_path / "original")
    shutil.copytree(original, tmp_path / "links", copy_function=os.symlink)
    assert "input" in refused("enhance", tmp_path / "links", original, "--force")


def test_unequal_folders_or_eyes_are_one_line(tmp_path, refused):
    root = made.plain(tmp_path / "in")
    made.put(root / "right/12.png", made.picture(0)[:40])
    assert "64x40" in refused("enhance", root, tmp_path / "out")
    (root / "right/12.png").unlink()
    assert "12.png has no partner" in refused("enhance", root, tmp_path / "out")


@pytest.mark.parametrize("output", ["in", ".", "in/left", "in/left/new", "link", "in/../in"])
def test_the_input_is_never_overwritten(output, tmp_path, refused):
    (tmp_path / "link").symlink_to(made.plain(tmp_path / "in"))
    assert "input" in refused("enhance", tmp_path / "in", tmp_path / output, "--force")


def test_only_force_replaces_an_output_and_only_if_mfgan_wrote_it(tmp_path, refused):
    root, out = made.plain(tmp_path / "in"), tmp_path / "out"
    assert run("darken", made.kitti(tmp_path / "old"), out) == 0
    made.put(tmp_path / "thesis/draft.tex", "years of work")
    assert "--force" in refused("enhance", root, out)
    assert "did not write" in refused("enhance", root, tmp_path / "thesis", "--force")
    assert run("enhance", root, out, "--force") == 0
    assert (out / "left").is_dir() and not (out / "image_0").exists()


@pytest.mark.parametrize(
    ("command", "output"),
    [("darken", "out"), ("convert", "out"), ("convert", "out.db3"), ("darken", "out.mp4")],
)
def test_a_disk_that_takes_no_more_is_one_line_and_leaves_nothing(command, output, tmp_path):
    root = made.video(tmp_path / "in.mp4") if output == "out.mp4" else made.plain(tmp_path / "in")
    result = subprocess.run(
        # Without -B, Python would leave cut-off .pyc files, which break every later import.
        [sys.executable, "-B", "-m", "mfgan_ros", command, root, tmp_path / output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("mfgan: cannot write")
    assert list(tmp_path.iterdir()) == [root]


@pytest.mark.parametrize("make", [made.plain, made.bag])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_keeps_the_earlier_output(make, number, tmp_path, monkeypatch, capfd):
    root, out = make(tmp_path / "in"), tmp_path / "out"
    assert run("darken", root, out) == 0
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    before, seen = snapshot(tmp_path), []

    def interrupting(left, right):
        seen.append(left)
        if len(seen) == made.COUNT:
            signal.raise_signal(number)
        return left, right

    monkeypatch.setattr(Recording, "enhanced", lambda self, _: self.mapped(interrupting))
    assert run("enhance", root, out, "--force") == 130
    assert snapshot(tmp_path) == before
    assert "interrupted" in capfd.readouterr().err
