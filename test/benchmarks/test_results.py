import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from made_paths import estimates, slam_command, straight

from benchmarks.results import fingerprints, ladders
from benchmarks.results.bench import Bench
from benchmarks.results.real_night import blank_corners
from benchmarks.results.real_video import compared
from benchmarks.results.scenes import Scene, Scenes
from benchmarks.results.section import write_section
from benchmarks.results.tracking import Run
from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.evaluation.baselines import ALIGNED_GAMMA, UNTOUCHED, Method
from mfgan_ros.evaluation.true_matches import TrueMatches
from mfgan_ros.odometry import ExternalCommand, OrbSlam3
from mfgan_ros.recordings import Recording, StereoFrame


def grey_day():
    truth, image = straight(stamped=True), np.full((16, 16), 128, np.uint8)
    frames = [StereoFrame(image, image, stamp, "") for stamp in truth.stamps_ns.tolist()]
    rig = StereoCalibration.ideal((16, 16), 9, 9, 8, 8, 0.5)
    return Scene("day", lambda: Recording("", lambda: iter(frames), 61, rig, lambda: truth))


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """The ladder's table, for methods that track wherever `tracks(method, darkness)` says."""

    def table(tracks):
        def run(_, system, method, scene, cold=False):
            darkness = [int(word[:-1]) for word in scene.name.split("-") if word.endswith("x")]
            return Run(not darkness or tracks(method.name, *darkness), 1.0, 1.0, 0)

        monkeypatch.setattr(Bench, "run", run)
        return ladders.limits(Bench(tmp_path, tmp_path, {"orbslam3": OrbSlam3()}, ""), "orbslam3")

    return table


@pytest.mark.parametrize(("ours", "word"), [(800, "Met"), (560, "Missed")])
def test_the_model_must_double_the_best_single_frame_baseline(limits, ours, word):
    reach = {"mfgan": ours, "SCI": 400, "clahe": 100, "aligned-gamma": 1600}
    section = limits(lambda method, darkness: darkness <= reach.get(method, 0))
    found = {row[0]: row[-1].strip("*") for row in section.rows}
    assert [found[name] for name in ("SCI", "clahe", "untouched")] == [
        "400x",
        "under 280x",
        "under 50x",
    ]
    assert "Missed" in section.targets[0] and found["aligned-gamma"] == "1600x"
    assert word in section.targets[1] and f"{ours}x against 400x (SCI)" in section.targets[1]


def test_the_models_limit_ends_at_its_first_failed_step(limits):
    assert limits(lambda _, darkness: darkness != 1120).rows[-1][-1] == "**800x**"


@pytest.mark.parametrize(("cold", "seen"), [(False, 11), (True, 1)])
def test_slam_starts_at_the_eleventh_pair_with_a_warm_or_a_cold_method(tmp_path, cold, seen):
    class Counter:
        pairs = 0

        def __call__(self, left, right, stamp):
            self.pairs += 1
            return (np.full_like(left, self.pairs),) * 2

    def system(recording):
        levels.extend(frame.left[0, 0] for frame in recording.frames())
        yield from estimates(straight(stamped=True))[10:]

    levels, bench = [], Bench(tmp_path, tmp_path, {"slam": system}, None)
    assert bench.run("slam", Method("counter", Counter), grey_day(), cold=cold).tracks
    assert (levels[0], len(levels)) == (seen, 51)


@pytest.mark.parametrize(
    ("step_m", "lost", "tracks", "frames"),
    [(1.04, (), True, 61), (1.5, (), False, 25), (1.0, range(1, 61), False, 14)],
)
def test_a_run_stops_once_it_cannot_pass_and_is_never_repeated(
    tmp_path, step_m, lost, tracks, frames
):
    asked = []

    def system(recording):
        for estimate in estimates(straight(61, step_m, stamped=True), lost):
            asked.append(estimate)
            yield estimate

    for _ in range(2):
        bench = Bench(tmp_path, tmp_path, {"slam": system}, None)
        run = bench.run("slam", UNTOUCHED, grey_day(), first=0)
        assert (run.tracks, len(asked)) == (tracks, frames)


@pytest.mark.parametrize("changed", ["model.safetensors", "model.int8.onnx"])
def test_another_model_file_or_export_is_measured_afresh(tmp_path, changed):
    file, model = tmp_path / changed, replace(UNTOUCHED, name="mfgan")
    (tmp_path / "model.safetensors").touch()
    for content in "first", "second":
        file.write_text(content)
        bench = Bench(tmp_path, tmp_path, {}, str(tmp_path / "model.safetensors"))
        assert bench.measure(model, "what", lambda _: file.read_text()) == content


def test_a_figure_is_measured_again_when_its_code_has_changed(tmp_path):
    for part in "mfgan_ros", "benchmarks":
        skipped = shutil.ignore_patterns("__pycache__", "models", "config")
        shutil.copytree(fingerprints.PROJECT / part, tmp_path / part, ignore=skipped)
    (tmp_path / "model.onnx").touch()
    (tmp_path / "probe.py").write_text(
        "from pathlib import Path\n"
        "from benchmarks.results.bench import Bench\n"
        "from mfgan_ros.evaluation.baselines import Method\n"
        "for name in 'baseline', 'mfgan':\n"
        "    bench = Bench(Path(), Path('cache'), {}, 'model.onnx')\n"
        "    bench.measure(Method(name, None), 'what', lambda method: print(method.name))\n"
    )

    def measured_after_changing(*files):
        for file in files:
            with file.open("a") as source:
                source.write("CHANGED = True\n")
        options = {"cwd": tmp_path, "text": True}
        return subprocess.check_output([sys.executable, "probe.py"], **options).split()

    package = tmp_path / "mfgan_ros"
    others = [
        f
        for part in ("model/networks", "training", "ros", "live", "cli")
        for f in (package / part).glob("*.py")
    ]
    assert measured_after_changing() == ["baseline", "mfgan"]
    assert measured_after_changing() == []
    assert measured_after_changing(package / "enhancer.py", *others) == ["mfgan"]
    assert measured_after_changing(package / "image" / "filters.py") == ["baseline", "mfgan"]


def test_a_rebuilt_slam_program_is_another_system(tmp_path):
    before = fingerprints.of_system(ExternalCommand(slam_command(tmp_path, "write(1)")))
    fingerprints.of_system.cache_clear()  # as in a new process
    assert fingerprints.of_system(ExternalCommand(slam_command(tmp_path, "write(2)"))) != before


def test_real_video_is_set_against_each_clips_best_single_frame_baseline():
    blur, model = replace(UNTOUCHED, name="blur"), replace(ALIGNED_GAMMA, name="mfgan")
    counts = {UNTOUCHED: (10, 100), blur: (20, 50), ALIGNED_GAMMA: (900, 900), model: (200, 90)}
    found = {
        method: {"a": TrueMatches(a, 10, 0.5), "b": TrueMatches(b, 10, b / 200)}
        for method, (a, b) in counts.items()
    }
    matches, worst, cells, *errors = compared(found, model).targets
    assert "Met" in matches and "3.00x (a 10.00x, b 0.90x)" in matches
    assert "Missed" in worst and "Missed" in cells and all("Met" in each for each in errors)


def test_a_night_is_simulated_once_and_a_tunnel_is_its_middle_third(tmp_path):
    day = grey_day()
    tunnel = Scenes(tmp_path, tmp_path).tunnel(day, 100).open()
    assert [frame.left.mean() < 64 for frame in tunnel.frames()] == [0] * 21 + [1] * 20 + [0] * 20
    unreadable = Scene("day", lambda: replace(day.open(), frames=None))
    assert len(list(Scenes(tmp_path, tmp_path).night(unreadable, 100).open().frames())) == 61


def test_texture_invented_in_a_blank_sky_is_counted():
    rng = np.random.default_rng(0)
    image = rng.integers(0, 255, (200, 200), np.uint8)
    image[:80] = 5
    assert blank_corners(image, image) < 1 < blank_corners(image, image[::-1].copy())


def test_a_section_replaces_only_its_own_part_of_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- row -->old<!-- /row -->\nafter")
    write_section(page, "row", r"new \1")
    assert page.read_text() == "before\n<!-- row -->\nnew \\1\n<!-- /row -->\nafter"
