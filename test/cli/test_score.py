import json

import made_recordings as made
import pytest
from made_paths import slam_command, straight

from mfgan_ros.cli import main
from mfgan_ros.recordings.poses import read_trajectory, write_trajectory


@pytest.fixture
def files(tmp_path):
    paths = [str(tmp_path / name) for name in ("truth.txt", "_$a^$ estimate.txt")]
    for path, step_m in zip(paths, (1.0, 1.2), strict=True):
        write_trajectory(path, straight(step_m=step_m))
    return paths


def test_json_has_the_errors_and_how_much_was_tracked(files, capsys):
    assert main(["score", *files, "--json"]) == 0
    score = json.loads(capsys.readouterr().out)
    expected = {"rpe_m": 0.2, "rpe_deg": 0, "t_rel_percent": 21, "r_rel_deg_per_100m": 0}
    expected |= {"ate_m": 0.2 * 310**0.5, "tracked_share": 1, "restarts": 0, "failed": True}
    assert {key: score[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("options", [[], ["--scale"], ["--max-drift", "30"]])
def test_a_wrong_scale_fails_unless_it_is_allowed(files, capsys, options):
    assert main(["score", *files, *options]) == 0
    assert ("FAILED" in capsys.readouterr().out) == (not options)


def test_the_plot_shows_a_file_name_as_it_is(files, tmp_path):
    assert main(["score", *files, "--plot", str(tmp_path / "paths.svg")]) == 0
    assert "_$a^$ estimate.txt" in (tmp_path / "paths.svg").read_text()


def test_different_lengths_end_in_one_line(files, capsys):
    write_trajectory(files[1], straight(50))
    assert main(["score", *files]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "differ in length" in line


def truth_that_starts_late(folder):
    path = made.euroc(folder) / "mav0/state_groundtruth_estimate0/data.csv"
    made.put(path, path.read_text().splitlines()[10:])
    return folder


def as_bag(folder):
    assert main(["convert", str(truth_that_starts_late(folder)), str(folder / "in.mcap")]) == 0
    return folder / "in.mcap"


@pytest.mark.parametrize("format", ["kitti", "tum"])
@pytest.mark.parametrize("end", [[], ["--end=0.35"]])
@pytest.mark.parametrize("make", [made.kitti, made.euroc, truth_that_starts_late, as_bag])
def test_odometry_writes_what_score_reads_against_the_recording(
    tmp_path, capsys, make, end, format
):
    paths = str(make(tmp_path)), str(tmp_path / "estimate.txt")
    command = slam_command(tmp_path, "for n in range(frames): write(n + n * n / 50)")
    capsys.readouterr()
    assert main(["odometry", *paths, *end, "--command", command, "--format", format]) == 0
    printed = capsys.readouterr().out
    assert len(read_trajectory(paths[1])) == made.COUNT - len(end)
    assert main(["score", *paths, *end]) == 0
    assert "ATE" in printed and capsys.readouterr().out == printed


def test_too_few_poses_for_a_recording_are_not_guessed_to_be_its_first(tmp_path, capsys):
    write_trajectory(poses := tmp_path / "estimate.txt", straight(made.COUNT - 1))
    assert main(["score", str(truth_that_starts_late(tmp_path)), str(poses)]) == 1
    assert "differ in length" in capsys.readouterr().err


def test_a_cut_is_not_ignored_for_a_pose_file(files, capsys):
    assert main(["score", *files, "--end=2"]) == 1
    assert "need a recording" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("make", "output", "force", "message"),
    [
        (made.kitti, "poses/07.txt", ["--force"], "overwrite the input"),
        (made.plain, "poses.txt", ["--force"], "overwrite the input"),
        (as_bag, "in.mcap", ["--force"], "overwrite the input"),
    ],
)
def test_odometry_never_replaces_its_input(tmp_path, capsys, make, output, force, message):
    source, command = make(tmp_path), slam_command(tmp_path, "write(0); write(2)")
    before = (path := tmp_path / output).read_bytes()
    assert main(["odometry", str(source), str(path), "--command", command, *force]) == 1
    assert message in capsys.readouterr().err and path.read_bytes() == before


def test_odometry_succeeds_where_the_truth_is_of_another_time(tmp_path, caplog):
    root, poses = made.plain(tmp_path / "in"), tmp_path / "estimate.txt"
    write_trajectory(root / "poses.txt", straight(stamped=True), "tum")
    command = slam_command(tmp_path, "for n in range(frames): write(n)")
    assert main(["odometry", str(root), str(poses), "--command", command]) == 0
    assert "do not overlap" in caplog.text and len(read_trajectory(poses)) == made.COUNT


def test_odometry_that_tracks_nothing_keeps_the_earlier_file(tmp_path, capsys):
    poses = tmp_path / "estimate.txt"
    poses.write_text("earlier")
    command = slam_command(tmp_path, "")
    options = ["--command", command, "--force"]
    assert main(["odometry", str(made.kitti(tmp_path)), str(poses), *options]) == 1
    assert "no frame" in capsys.readouterr().err and poses.read_text() == "earlier"
