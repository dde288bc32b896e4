import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from made_images import day_pair, night_pair

from mfgan_ros import StereoEnhancer
from mfgan_ros.cli import main
from mfgan_ros.errors import MfganError
from mfgan_ros.model.networks.checkpoint import build_generator, load_generator
from mfgan_ros.training import loop, progress
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.footage import FrameCache
from mfgan_ros.training.recipe import Footage, Recipe, Stage, Weights, read_recipe
from mfgan_ros.training.trainer import Trainer

PAPER = Weights(adversarial=1, cycle=10, temporal=3, stereo=3)
PAIRS = 10
SMALL_CLIPS = {
    "simulated_crop_px": 32,
    "simulated_frames": 1,
    "recurrent_frames": 2,
    "simulated_batch": 4,
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for index in range(PAIRS):
        pairs = {"day": day_pair(index, 192, 144), "night": night_pair(index, 30, 192, 144)}
        for domain, pair in pairs.items():
            for eye, image in zip(("left", "right"), pair, strict=True):
                (folder / domain / eye).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(folder / domain / eye / f"{index}.png"), image)
    return folder


def recipe_of(stage, **changes):
    footage = {domain: [Footage(path=domain)] for domain in ("night", "day")}
    return Recipe(format=1, stages=[stage], critic_width=4, **footage, **changes)


def prepared(recipe, root, scratch):
    torch.manual_seed(0)
    generator = build_generator(recipe.generator, recipe.layers)
    return generator, recipe, TrainingData(recipe, root, scratch, [0])


def weights_of(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


@pytest.mark.parametrize("network", ["light", "recurrent"])
def test_supervised_training_lowers_the_validation_error(root, tmp_path, monkeypatch, network):
    monkeypatch.setattr("mfgan_ros.training.trainer.VALIDATION_CLIPS", 16)
    stage = Stage(weights=Weights(supervised=1), steps=40, learning_rate=0.005, **SMALL_CLIPS)
    generator, recipe, data = prepared(recipe_of(stage, generator=network), root, tmp_path)
    trainer = Trainer(generator, recipe, stage, data, [0])
    before = trainer.validation_error()
    for step in range(trainer.steps):
        trainer.step(step)
    assert trainer.validation_error() < 0.95 * before


@pytest.mark.parametrize(
    "network",
    [{"generator": "recurrent"}, {}, {"generator": "resnet", "layers": {"width": 4}}],
)
def test_the_papers_step_trains_all_four_networks_in_both_directions(root, tmp_path, network):
    stage = Stage(weights=PAPER, epochs=2, crop_px=64)
    generator, recipe, data = prepared(recipe_of(stage, **network), root, tmp_path)
    trainer = Trainer(generator, recipe, stage, data, [0])
    networks = [generator, trainer.networks["to_night"], *trainer.networks["critics"]]
    before = list(map(weights_of, networks))
    terms = trainer.step(0)
    assert trainer.steps == 2 * len(data.night)
    for direction in "to_day", "to_night":
        for name in "adversarial", "cycle", "temporal", "stereo":
            assert terms[f"{direction}/{name}"] > 0
    assert not any(map(torch.equal, before, map(weights_of, networks)))


def test_the_free_recipe_trains_without_any_file(tmp_path, monkeypatch):
    monkeypatch.setattr("mfgan_ros.training.stills.DRAWN_IMAGES", 2)
    recipe = read_recipe("free")
    stage = recipe.stages[0].model_copy(update=SMALL_CLIPS)
    generator, _, data = prepared(recipe, tmp_path / "nothing", tmp_path)
    assert all(each.images[0].std() > 10 for each in data.training_image_sets)
    assert Trainer(generator, recipe, stage, data, [0]).step(0)["simulated/supervised"] > 0


def test_a_killed_run_resumes_to_the_same_weights(root, tmp_path, monkeypatch):
    recipe = recipe_of(Stage(weights=PAPER, steps=4, crop_px=32))
    whole = loop.train(*prepared(recipe, root, tmp_path), tmp_path / "whole")
    step, taken = Trainer.step, []

    def killed_once(trainer, number):
        taken.append(number)
        if taken == [0, 1, 2]:
            raise KeyboardInterrupt
        return step(trainer, number)

    monkeypatch.setattr(Trainer, "step", killed_once)
    monkeypatch.setattr(progress, "SAVE_EVERY_S", -1)
    with pytest.raises(KeyboardInterrupt):
        loop.train(*prepared(recipe, root, tmp_path), tmp_path / "cut")
    resumed = loop.train(*prepared(recipe, root, tmp_path), tmp_path / "cut")
    assert taken == [0, 1, 2, 2, 3]
    assert torch.equal(weights_of(resumed), weights_of(whole))
    other = recipe.model_copy(update={"seed": 1})
    with pytest.raises(MfganError, match="another recipe"):
        loop.train(*prepared(other, root, tmp_path), tmp_path / "cut")


def test_a_resume_on_other_images_is_refused(root, tmp_path):
    recipe = recipe_of(Stage(weights=PAPER, steps=1, crop_px=32))
    loop.train(*prepared(recipe, root, tmp_path), tmp_path / "run")
    moved = shutil.copytree(root, tmp_path / "moved")
    loop.train(*prepared(recipe, moved, tmp_path), tmp_path / "run")
    cv2.imwrite(str(moved / "day" / "left" / "0.png"), day_pair(5, 192, 144)[0])
    with pytest.raises(MfganError, match="other images"):
        loop.train(*prepared(recipe, moved, tmp_path), tmp_path / "run")


def test_a_recipe_and_progress_of_format_1_resume(root, tmp_path, caplog):
    stored = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "run" / "stage1")
    recipe = read_recipe(str(stored / "recipe.yaml"))
    assert loop.began_with_light(tmp_path / "run")
    with caplog.at_level("INFO", "mfgan_ros"):
        loop.train(*prepared(recipe, root, tmp_path), tmp_path / "run")
    assert "resumes after step 2" in caplog.text
    assert progress.read_progress(stored / "progress.pt")["step"] == 4


def test_a_changed_default_stops_a_resume_and_a_missing_key_does_not(root, tmp_path):
    recipe = recipe_of(Stage(weights=PAPER, steps=1, crop_px=32))
    path = tmp_path / "run" / "stage1" / "progress.pt"
    trained = loop.train(*prepared(recipe, root, tmp_path), tmp_path / "run")
    saved = torch.load(path)

    def resumed(stored):
        torch.save(saved | {"recipe": stored}, path)
        return loop.train(*prepared(recipe, root, tmp_path), tmp_path / "run")

    without_defaults = recipe.model_dump_json(exclude_defaults=True)
    assert torch.equal(weights_of(resumed(without_defaults)), weights_of(trained))
    with pytest.raises(MfganError, match="other defaults"):
        resumed(saved["recipe"].replace('"learning_rate":0.0002', '"learning_rate":0.0003'))


@pytest.mark.parametrize("window", [np.s_[0:128, 0:128], np.s_[117:245, 301:429]])
def test_a_crops_flow_finds_motion_that_is_too_large_for_the_crop_alone(tmp_path, window):
    scene = day_pair(0, 800, 400)[0]
    for index in range(PAIRS):
        for eye, left in ("left", 60), ("right", 0):
            (tmp_path / eye).mkdir(exist_ok=True)
            view = scene[3 * index :, left:][:360, :640]
            cv2.imwrite(str(tmp_path / eye / f"{index}.png"), view)
    flows = FrameCache(Footage(path="."), tmp_path, None, tmp_path / "store").flows(2, window)
    truth = np.array([[0, 3, 1], [0, 3, 1], [60, 0, 1]])[..., None, None]
    right = (abs(flows - truth) < 0.5).all(1)
    assert right[..., :64].mean((1, 2)).min() > 0.8  # the rest of it leaves the crop


def test_precomputed_flow_is_scaled_with_the_images(root, tmp_path):
    cache = FrameCache(Footage(path="day", flow=str(tmp_path)), root, (96, 48), tmp_path / "store")
    window = np.s_[8:40, 16:48]
    with pytest.raises(MfganError, match=r"2_left\.flo is missing"):
        cache.flows(2, window)
    for kind in "left", "right", "stereo":
        cv2.writeOpticalFlow(str(tmp_path / f"2_{kind}.flo"), np.full((144, 192, 2), 6, np.float32))
    assert np.allclose(cache.flows(2, window).mean((2, 3)), [3, 2, 1])


def test_training_never_sees_the_held_out_pairs(root, tmp_path):
    cache = FrameCache(Footage(path="night"), root, None, tmp_path / "store")
    assert max(cache.clip_ends()) < min(int(frame.name) for frame in cache.held_out().frames())


@pytest.mark.parametrize("rig", ["mono", "side_by_side"])
def test_a_video_file_of_either_rig_trains(tmp_path, rig):
    for domain, pair in ("night", lambda at, *size: night_pair(at, 30, *size)), ("day", day_pair):
        video = cv2.VideoWriter(
            str(tmp_path / f"{domain}.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (384, 144), False
        )
        for index in range(PAIRS):
            video.write(np.hstack(pair(index, 192, 144)))
        video.release()
    stage = Stage(weights=PAPER, steps=1, crop_px=64)
    footage = {
        name: [Footage(path=f"{name}.avi", options={"rig": rig})] for name in ("night", "day")
    }
    generator, recipe, data = prepared(
        recipe_of(stage).model_copy(update=footage), tmp_path, tmp_path
    )
    terms = Trainer(generator, recipe, stage, data, [0]).step(0)
    assert data.night.caches[0].pairs.shape[1:] == (
        (1, 144, 384) if rig == "mono" else (2, 144, 192)
    )
    assert terms["to_day/temporal"] > 0
    assert (terms["to_day/stereo"] > 0) == (rig != "mono")
    assert (next(data.night.caches[0].held_out().frames()).right is None) == (rig == "mono")


def test_two_processes_adapt_the_shipped_model_and_judge_it(root, tmp_path):
    output = tmp_path / "mine.safetensors"
    recipe, adapt = tmp_path / "small.yaml", read_recipe("adapt")
    stage = adapt.stages[0].model_copy(update=SMALL_CLIPS | {"crop_px": 32})
    recipe.write_text(adapt.model_copy(update={"stages": [stage]}).model_dump_json())
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    command += ["--local-addr=127.0.0.1", "-m", "mfgan_ros", "train", recipe, "--steps=2"]
    command += ["--night", root / "night", "--day", root / "day"]
    command += ["--output", output]
    run = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("Verdict: ") == 1
    assert "the starting model" in run.stdout
    assert list(tmp_path.rglob("events.out.tfevents.*"))
    shipped, mine = (StereoEnhancer(model, "cpu") for model in ("", output))
    pair = night_pair(0, 100, 192, 144)
    assert not torch.equal(*(weights_of(load_generator(e.model_path)) for e in (shipped, mine)))
    assert abs(mine(*pair)[0].mean() - shipped(*pair)[0].mean()) < 5


def test_an_existing_model_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "mine.safetensors").write_text("precious")
    assert main(["train", "--output", str(tmp_path / "mine.safetensors")]) == 1
    assert "already exists" in capsys.readouterr().err
    assert (tmp_path / "mine.safetensors").read_text() == "precious"


@pytest.mark.parametrize(("recipe", "message"), [([], "give --night R"), (["adapt"], "and --day")])
def test_missing_footage_is_asked_for(tmp_path, capsys, recipe, message):
    assert main(["train", *recipe, "--output", str(tmp_path / "mine.safetensors")]) == 1
    assert message in capsys.readouterr().err
