import made_recordings as made
import numpy as np

from mfgan_ros.cli import main
from mfgan_ros.recordings import open_recording
from mfgan_ros.simulate.night import Night


def test_darken_gives_the_simulators_frames(tmp_path):
    root, options = made.kitti(tmp_path / "in"), ["--darkness=30", "--sensor=bayer", "--seed=4"]
    assert main(["darken", str(root), str(tmp_path / "out"), *options]) == 0
    expected = open_recording(root).mapped(Night(30, "bayer", 4))
    assert made.contents(open_recording(tmp_path / "out")) == made.contents(expected)


def test_images_that_the_simulator_cannot_take_leave_no_output(tmp_path, capsys):
    root = made.plain(tmp_path / "in")
    for path in root.rglob("12.png"):
        made.put(path, made.picture(0).astype(np.uint16))
    assert main(["darken", str(root), str(tmp_path / "out")]) == 1
    assert "8-bit" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [root]
