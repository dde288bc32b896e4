import json
import shlex
import shutil
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest
from commands import run
from made_paths import slam_command

from mfgan_ros.cli import main
from mfgan_ros.image.bit_depth import BitDepth
from mfgan_ros.odometry.pixels import as_grey_bytes
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.kitti import write_kitti
from mfgan_ros.recordings.rendered import STEP_M, RenderedDrive

NAME = '<b id="x">night & {{ 7*7 }}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive") / NAME
    write_kitti(as_grey_bytes(RenderedDrive(400, 224, length=6).recording()), folder)
    return folder


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def findings(path):
    return json.loads(path.read_text())


@pytest.mark.usefixtures("needs_orbslam3")
def test_a_sweep_with_orbslam3_gives_one_page_that_needs_no_other_file(drive, tmp_path, capsys):
    assert main(["evaluate", str(drive), "--runs", "1", "--darkness", "800,1", "--baselines"]) == 0
    found, page = findings(tmp_path / "evaluation.json"), Page(tmp_path / "evaluation.html")
    bright, dark = found["conditions"]
    assert (found["version"], bright["darkness"], dark["darkness"]) == (2, 1, 800)
    assert [row["method"] for row in dark["odometry"]] == ["untouched", "mfgan"]
    assert [each["odometry"][0]["median"]["failed"] for each in (bright, dark)] == [False, True]
    answer = found["verdicts"][0]["answer"]
    assert answer in capsys.readouterr().out
    assert page.text.index(answer) < page.text.index("Failed runs")
    assert len(page.links) == 33 and all(link.startswith("data:image/") for link in page.links)
    assert NAME in page.text and "b" not in page.tags


def test_a_users_command_is_scored_against_the_truth_in_each_run(drive, tmp_path):
    command = slam_command(tmp_path, f"for n in range(frames): write({2 * STEP_M} * n)", "<i>.py")
    options = ["--command", command, "--runs", "2", "--output", "mine.html"]
    assert main(["evaluate", str(drive), *options, "--baselines", "low-fast", "clahe"]) == 0
    found, page = findings(tmp_path / "mine.json"), Page(tmp_path / "mine.html")
    failures = {row["method"]: row["failed_runs"] for row in found["conditions"][0]["odometry"]}
    assert failures == {"untouched": 2, "clahe": 2, "mfgan": 2}
    assert found["verdicts"][0]["answer"] == "Fails either way"
    assert command in page.text and "i" not in page.tags


def test_without_calibration_the_images_are_measured_and_no_report_is_replaced(drive, tmp_path):
    for eye, camera in ("left", "image_0"), ("right", "image_1"):
        shutil.copytree(drive / camera, tmp_path / "plain" / eye)
    (tmp_path / "evaluation.html").write_text("earlier")
    assert main(["evaluate", "plain", "--baselines"]) == 0
    found = findings(tmp_path / "evaluation-2.json")
    assert found["verdicts"][0]["answer"] == "Unknown"
    assert all(
        row[view]["count"] > 100
        for row in found["conditions"][0]["images"]
        for view in ("over_time", "across_eyes")
    )
    assert "True matches over time" in found["verdicts"][0]["reason"]
    assert (tmp_path / "evaluation.html").read_text() == "earlier"


def test_one_camera_without_calibration_gets_true_matches_and_a_next_command(drive, capsys):
    shutil.copytree(drive / "image_0", NAME)
    assert run("evaluate", NAME, "--rate", 30, "--baselines", "aligned-gamma") == 0
    found, page = findings(Path("evaluation.json")), Page(Path("evaluation.html"))
    rows, advice = found["conditions"][0]["images"], found["recommendation"]
    assert all(row["over_time"]["count"] > 50 and row["e_st_px"] is None for row in rows)
    assert capsys.readouterr().out.startswith("Leave it off.")  # the drive is by day
    assert shlex.split(advice["command"])[2:4] == [str(Path(NAME).absolute()), "--rate=30.0"]
    assert advice["command"] in page.text and "b" not in page.tags
    assert found["cost"]["rate_hz"] == pytest.approx(30) and found["cost"]["cpu_ms"] > 0
    assert "openvino" in found["facts"]["Versions"]


def test_one_cameras_path_is_scored_after_aligning_its_scale(drive, tmp_path):
    command = slam_command(tmp_path, f"for n in range(frames): write({7 * STEP_M} * n)")
    assert run("evaluate", drive, "--rig", "mono", "--command", command, "--baselines") == 0
    for row in findings(tmp_path / "evaluation.json")["conditions"][0]["odometry"]:
        assert row["failed_runs"] == 0 and row["median"]["ate_m"] < 0.02


def test_side_by_side_frames_are_measured_as_their_halves_are(drive):
    Path("joined").mkdir()
    for frame in open_recording(drive).frames():
        cv2.imwrite(f"joined/{frame.name}.png", np.hstack(frame.eyes))
    for eye, camera in ("left", "image_0"), ("right", "image_1"):
        shutil.copytree(drive / camera, Path("apart", eye))
    for name, rig in ("joined", "side_by_side"), ("apart", "stereo"):
        options = "--rig", rig, "--darkness", 100, "--end", 0.15, "--output", f"{name}.html"
        assert run("evaluate", name, *options, "--baselines") == 0
    joined, apart = (findings(Path(f"{name}.json"))["conditions"] for name in ("joined", "apart"))
    assert joined == apart and joined[0]["images"][0]["across_eyes"]


def test_only_the_best_baseline_is_run_again_and_the_best_row_is_marked(drive, tmp_path):
    command = slam_command(tmp_path, f"for n in range(frames): write({STEP_M} * n)")
    assert run("evaluate", drive, "--command", command, "--baselines", "clahe", "blur") == 0
    rows = findings(tmp_path / "evaluation.json")["conditions"][0]["odometry"]
    runs = {row["method"]: len(row["runs"]) for row in rows}
    assert runs == {"untouched": 2, "clahe": 2, "blur": 1, "mfgan": 2}
    text = Page(tmp_path / "evaluation.html").text
    assert text.count("(best)") == 1 and "mfgan (best)" not in text  # it only ties


def test_findings_beside_the_page_are_replaced_only_with_force(drive, tmp_path, refused):
    (tmp_path / "report.json").write_text("precious")
    command = ["evaluate", drive, "--stills", "--end", 1, "--baselines", "--output", "report.html"]
    assert "report.json exists" in refused(*command)
    assert run(*command, "--force") == 0
    assert findings(tmp_path / "report.json")["verdicts"]


def test_the_page_never_replaces_an_input(drive, tmp_path, refused):
    command = slam_command(tmp_path, "", "slam.json")
    options = ["--command", command, "--output", "slam.html", "--force"]
    assert "would overwrite the input" in refused("evaluate", drive, *options)


def test_runs_on_one_recording_start_at_different_pairs(drive, tmp_path):
    body = f"for n in range(frames): write({STEP_M} * n * (1 + frames / 100))"
    options = ["--command", slam_command(tmp_path, body), "--segments", 1, "--baselines"]
    assert run("evaluate", drive, *options) == 0
    for row in findings(tmp_path / "evaluation.json")["conditions"][0]["odometry"]:
        assert (
            len({round(each["t_rel_percent"], 3) for each in row["runs"]}) == len(row["runs"]) > 1
        )


def test_16_bits_reach_the_baselines_as_they_reach_the_model(drive, tmp_path):
    shutil.copytree(drive, tmp_path / "deep")
    for path in (tmp_path / "deep").rglob("*.png"):
        linear = 4095 * (cv2.imread(str(path), 0) / 255) ** 2.2
        linear[0, 0] = 4095
        cv2.imwrite(str(path), np.rint(linear).astype(np.uint16))
    body = f"import shutil; shutil.copytree(sequence, f'{tmp_path}/seen/{{time.time_ns()}}')"
    options = ["--command", slam_command(tmp_path, body), "--runs", 1, "--baselines"]
    assert run("evaluate", "deep", *options) == 0
    untouched = min((tmp_path / "seen").iterdir())
    to_bytes = BitDepth()
    for_the_model = [to_bytes(*frame[:2]) for frame in open_recording("deep").frames()][-1][0]
    assert np.array_equal(cv2.imread(str(max(untouched.glob("image_0/*"))), 0), for_the_model)


def test_identical_eyes_are_named_and_get_no_stereo_figures(drive, tmp_path, capsys):
    shutil.copytree(drive, tmp_path / "same")
    shutil.copytree(drive / "image_0", tmp_path / "same" / "image_1", dirs_exist_ok=True)
    assert run("evaluate", "same", "--runs", 1, "--baselines") == 0
    assert "eyes are identical" in capsys.readouterr().out
    (found,) = findings(tmp_path / "evaluation.json")["conditions"]
    assert not found["odometry"]
    assert all(row["over_time"] and not row["across_eyes"] for row in found["images"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--darkness", "100,0.5"], "darkness is 0.5"),
        (["--runs", "0"], "at least 1"),
        (["--segments", "100"], "too short"),
        (["--output", "report.json"], "ends in .html"),
    ],
)
def test_bad_options_are_refused_before_any_run(drive, tmp_path, capsys, options, message):
    assert main(["evaluate", str(drive), *options]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
