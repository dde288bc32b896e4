from functools import cache

import cv2
import numpy as np
import pytest
import torch
from commands import run
from made_images import day_pair

from mfgan_ros.model.files import LIGHT_MODEL, SHIPPED_MODEL
from mfgan_ros.model.networks.checkpoint import load_generator, save_generator
from mfgan_ros.model.networks.export import export_all
from mfgan_ros.model.networks.look import Trim
from mfgan_ros.model.networks.resampling import flat
from mfgan_ros.training import adaptation, progress
from mfgan_ros.training.adaptation import neighbours, trimming
from mfgan_ros.training.adaptation.fixed_pattern import measure_pattern, with_pattern
from mfgan_ros.training.adaptation.neighbours import align_neighbours
from mfgan_ros.training.adaptation.segments import choose_segments, restored
from mfgan_ros.training.footage import FrameCache
from mfgan_ros.training.recipe import Footage

WIDTH, HEIGHT, NOISE = 192, 128, 3.0


@cache
def panned(frames=30, px_a_frame=4, eyes=1, gain=0.12):
    """(frames, eyes, height, width) grey levels without noise."""
    scene = 6 + gain * day_pair(0, 512, 256)[0][64:][:HEIGHT]
    lefts = px_a_frame * np.arange(frames)[:, None] + 8 * np.arange(eyes)
    return np.array([[scene[:, left:][:, :WIDTH] for left in each] for each in lefts])


def filmed(folder, clean, columns=0.0):
    rng = np.random.default_rng(0)
    stripes = rng.normal(0, columns, (*clean.shape[:2], 1, WIDTH))
    noisy = (clean + rng.normal(0, NOISE, clean.shape) + stripes).round().clip(0, 255)
    for number, eyes in enumerate(noisy.astype(np.uint8)):
        for name, eye in zip(["left", "right"] if len(eyes) == 2 else [""], eyes, strict=True):
            (folder / "night" / name).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / "night" / name / f"{number:03}.png"), eye)
    return folder / "night"


def segments_of(night):
    cached = FrameCache(Footage(path=night.name), night.parent, None, night.with_name("store"))
    return choose_segments([cached], load_generator(SHIPPED_MODEL))


def halved(images):
    return images.reshape(*images.shape[:-2], HEIGHT // 2, 2, WIDTH // 2, 2).mean((-3, -1))


def with_gain(gain, path):
    generator = load_generator(SHIPPED_MODEL)
    generator.look.trim[0, Trim._fields.index("gain")] = gain
    save_generator(generator, path)
    export_all(path)
    return path


@pytest.mark.parametrize(
    ("clean", "options", "message"),
    [
        ({"frames": 15}, [], "needs 30 frames"),
        ({"px_a_frame": 0}, [], "too little motion"),
        ({"px_a_frame": 0, "gain": 0.005}, [], "too little motion"),
        ({"gain": 0.95}, [], "is not dark"),
        ({}, ["--model", LIGHT_MODEL], "needs --day"),
    ],
)
def test_footage_that_cannot_teach_is_refused(tmp_path, capsys, clean, options, message):
    night, output = filmed(tmp_path, panned(**clean)), tmp_path / "mine.safetensors"
    assert run("train", "--night", night, "--output", output, *options) == 1
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [night]


def test_a_stop_at_the_end_is_left_out_and_no_frame_is_both_learned_and_judged(tmp_path):
    training, unseen = segments_of(filmed(tmp_path, panned(48)[np.arange(96).clip(max=47)]))
    assert [(each.first, each.stop) for each in training + unseen] == [(0, 24), (24, 48)]


def test_targets_are_cleaner_with_a_second_eye_and_share_no_noise_with_their_frames(tmp_path):
    errors = []
    for eyes in 1, 2:
        (segment,), _ = segments_of(filmed(tmp_path / str(eyes), panned(eyes=eyes)))
        targets = align_neighbours(load_generator(SHIPPED_MODEL), segment).targets
        clean = halved(panned(eyes=eyes)[: len(targets)])
        known = np.isfinite(targets)
        error, noise = (
            (targets - clean)[known],
            (halved(segment.frames[: len(targets)]) - clean)[known],
        )
        assert known.mean() > 0.5
        assert abs(np.corrcoef(error, noise)[0, 1]) < 0.1
        errors.append(error.std() / noise.std())
    assert errors[1] < errors[0] < 0.8


def test_stripes_are_unlearned_without_a_clean_image(tmp_path, monkeypatch):
    monkeypatch.setattr("mfgan_ros.training.optimisers.MUON_WARM_UP_STEPS", 1)
    monkeypatch.setattr(neighbours, "CROP_PX", 64)
    monkeypatch.setattr(neighbours, "CLIP_FRAMES", 3)
    training, (unseen,) = segments_of(filmed(tmp_path, panned(), columns=3))

    def error(generator):
        *_, (_, step) = restored(generator, unseen.frames, unseen.period_s)
        scene = flat(step.scene.lighting + step.scene.detail)[:, 0].numpy()
        return (scene - halved(panned()[-1])).std()

    generator = load_generator(SHIPPED_MODEL)
    before = error(generator)
    stored = progress.Progress(tmp_path / "progress.pt", "")
    assert error(adaptation.learn_noise(generator, training, 30, stored)) < 0.9 * before


@pytest.mark.parametrize("columns", [0, 3])
def test_only_a_banded_camera_gets_a_layer_against_it(tmp_path, columns):
    training, _ = segments_of(filmed(tmp_path, panned(), columns))
    found = trimming.without_banding(load_generator(SHIPPED_MODEL), [training[0].trial(8)]).settings
    assert (found["banded_rows"], found["banded_columns"]) == (0, bool(columns))


def test_a_raised_black_does_not_black_out_a_darker_night():
    generator, darkest = load_generator(SHIPPED_MODEL), torch.tensor(panned(1, eyes=2)[:, None] / 8)
    generator.look.trim[0, Trim._fields.index("black")] = 5
    assert generator(darkest.float() / 255).median() > darkest.median() / 255


def test_a_trim_has_no_say_in_a_much_darker_night():
    shipped, trimmed = load_generator(SHIPPED_MODEL), load_generator(SHIPPED_MODEL)
    trimmed.look.trim[0] = torch.tensor(Trim(0.5, 1, 0, 0.5, 0.5, 1, level=12))
    clip = torch.tensor(panned(1, eyes=2)[:, None]).float() / 255
    assert not torch.equal(trimmed(clip), shipped(clip))
    assert torch.equal(trimmed(clip / 5), shipped(clip / 5))


def test_a_gain_that_costs_a_darker_night_is_not_offered(tmp_path, monkeypatch):
    def measure(model, trials):
        is_darker = trials[0].views(lambda clip, _: clip)[0][0].mean() < panned().mean() / 2
        count = 100 if model == SHIPPED_MODEL else 70 if is_darker else 150
        return {"true_matches": count, "matched_cells": 20}

    monkeypatch.setattr(adaptation, "measure_model", measure)
    _, unseen = segments_of(filmed(tmp_path, panned()))
    found = adaptation.judge(SHIPPED_MODEL, [tmp_path / "new"], unseen)
    assert found.model is None and "worse in true matches when darker" in found.text


@pytest.mark.parametrize(("cells", "is_offered"), [(49, False), (51, True)])
def test_new_weights_may_lose_no_cells(tmp_path, monkeypatch, cells, is_offered):
    def measure(model, _):
        count, covered = (150, cells) if model.stem == "retrained" else (100, 50)
        return {"true_matches": count, "matched_cells": covered}

    monkeypatch.setattr(adaptation, "measure_model", measure)
    _, unseen = segments_of(filmed(tmp_path, panned()))
    found = adaptation.judge(SHIPPED_MODEL, [tmp_path / "trimmed", tmp_path / "retrained"], unseen)
    assert bool(found.model) == is_offered


def test_a_fixed_pattern_is_found_and_taken_off_and_none_is_invented(tmp_path):
    def measured(name, clean):
        training, unseen = segments_of(filmed(tmp_path / name, clean))
        return measure_pattern([align_neighbours(shipped, each) for each in training + unseen])

    shipped = load_generator(SHIPPED_MODEL)
    assert measured("plain", panned()) is None
    assert measured("creeping", panned(px_a_frame=1)[np.arange(30) // 2]) is None
    true = np.random.default_rng(1).normal(0, 2, (HEIGHT, WIDTH))
    true[60:62, 100:102] = 15
    pattern = measured("patterned", panned() + true)
    assert (pattern - halved(true)).std() < 0.75 * halved(true).std()
    assert pattern[0, 30, 50] > 10
    frame = (panned()[:1] + true).round().astype(np.uint8)
    ((_, step),) = restored(with_pattern(shipped, pattern), frame, 0.1)
    assert np.allclose(step.state["mean"][:, 0], halved(frame[0]) - pattern, atol=0.01)


def test_a_worse_model_is_not_offered(tmp_path):
    _, unseen = segments_of(filmed(tmp_path, panned()))
    found = adaptation.judge(SHIPPED_MODEL, [with_gain(-3, tmp_path / "dim.safetensors")], unseen)
    assert found.model is None and "worse in" in found.text and "nothing is written" in found.text


def test_matches_that_cost_cells_or_precision_are_not_sought():
    rival = {"true_matches": 100, "matched_cells": 40, "epipolar_px": 1.0, "stereo_matches": 100}
    more = rival | {"true_matches": 120}
    assert trimming.merit_of(more, rival) > 0
    for loss in {"matched_cells": 34}, {"epipolar_px": 1.3}, {"stereo_matches": 85}:
        assert trimming.merit_of(more | loss, rival) < 0


def test_a_killed_run_resumes_and_mends_a_model_that_is_too_dim(tmp_path, capsys, monkeypatch):
    taken, output = [], tmp_path / "mine.safetensors"

    def killed_once(*arguments):
        taken.append(arguments[-1])
        if taken == [0, 1, 2]:
            raise KeyboardInterrupt
        return neighbours.neighbour_loss(*arguments)

    monkeypatch.setattr(adaptation, "neighbour_loss", killed_once)
    monkeypatch.setattr(progress, "SAVE_EVERY_S", -1)
    monkeypatch.setattr(trimming, "STEPS", {"gain": 0.5})
    monkeypatch.setattr(trimming, "ROUNDS", [1])
    monkeypatch.setattr(neighbours, "CROP_PX", 32)
    command = ["train", "--night", filmed(tmp_path, panned()), "--steps=3", "--output", output]
    command += ["--model", with_gain(-1, tmp_path / "dim.safetensors")]
    assert run(*command) == 130 and not output.exists()
    assert run(*command) == 0 and taken == [0, 1, 2, 2]
    assert "Verdict: better" in capsys.readouterr().out
    assert load_generator(output).look.trim[0, Trim._fields.index("gain")] > -1
    assert len(list(tmp_path.glob("mine*.onnx"))) == 3
    assert run(*command, "--steps=4") == 1 and "another recipe" in capsys.readouterr().err
