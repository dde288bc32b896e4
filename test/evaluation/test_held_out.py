import cv2
import numpy as np
import pytest
import torch
from commands import run
from made_images import day_pair, night_pair

from mfgan_ros.evaluation.held_out import Trial, compare_models, verdict
from mfgan_ros.model.files import LIGHT_MODEL
from mfgan_ros.recordings import Recording, StereoFrame


@pytest.mark.parametrize(
    ("name", "before", "noise", "loss"),
    [
        ("residual_percent", 0.07, 0.11, 3),
        ("true_matches", 12, 8, 1),
        ("matched_cells", 6, 4, 2),
        ("epipolar_px", 0.3, 0.4, 0.8),
    ],
)
def test_noise_in_a_small_figure_is_no_verdict(name, before, noise, loss):
    assert verdict({name: before}, {name: noise}, "the old one").startswith("no clear gain")
    assert "Do not deploy" in verdict({name: before}, {name: loss}, "the old one")


def test_identical_eyes_are_named_and_not_judged_as_stereo():
    pairs = [StereoFrame(*[night_pair(n)[0]] * 2, n * 10**8, "") for n in range(3)]
    text, is_worse = compare_models(
        [Recording("mono", pairs.__iter__, 3)], LIGHT_MODEL, LIGHT_MODEL
    )
    assert "eyes are identical" in text and "true matches" in text
    assert "stereo matches" not in text and not is_worse


def test_the_two_views_of_a_trial_share_no_input():
    clip = np.arange(20, dtype=np.uint8)[:, None, None, None] * np.ones((1, 64, 64), np.uint8)

    def seen_so_far(frames, _):
        return (frames[: count + 1, 0, 0, 0].tolist() for count in range(len(frames)))

    views = Trial(clip, [5, 9], gap=3, period_s=0.1).views(seen_so_far)
    assert views == [([*range(at + 1)], [*range(19, at + 2, -1)]) for at in (5, 9)]


def test_a_ruined_model_fails_the_command_and_is_not_offered(tmp_path, capsys, monkeypatch):
    @torch.no_grad()
    def ruin(generator, *_):
        for weights in generator.parameters():
            weights += 0.3 * torch.randn_like(weights)

    monkeypatch.setattr("mfgan_ros.cli.train.train", ruin)
    for domain, pair in ("night", night_pair), ("day", day_pair):
        for number in range(10):
            (tmp_path / domain).mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / domain / f"{number}.png"), pair(number)[0])
    footage = ["--night", tmp_path / "night", "--day", tmp_path / "day"]
    assert run("train", *footage, "--output", tmp_path / "mine.safetensors") == 1
    printed = capsys.readouterr().out
    assert "Do not deploy" in printed and "model:=" not in printed


@pytest.mark.parametrize(
    ("after", "word"),
    [
        ({"matched_cells": 120}, "better"),
        ({"matched_cells": 102}, "no clear gain"),
        ({"matched_cells": 120, "e_tmp_px": 1.5}, "WORSE"),
        ({"matched_cells": 200, "disparity_shift_px": 3}, "WORSE"),
    ],
)
def test_one_clear_loss_decides_the_verdict(after, word):
    before = {"matched_cells": 100, "e_tmp_px": 1.0, "disparity_shift_px": 0.1}
    assert verdict(before, before | after, "the old one").startswith(word)


def test_disparities_that_both_models_move_do_not_decide():
    before, after = {"disparity_shift_px": 0.6}, {"disparity_shift_px": 0.7}
    assert verdict(before, after, "the old one").startswith("no clear")


def test_hundredths_of_a_pixel_do_not_decide():
    assert verdict({"e_st_px": 0.14}, {"e_st_px": 0.11}, "the old one").startswith("no clear")


def test_flow_that_is_lost_for_both_models_does_not_decide():
    before, after = {"matched_cells": 20, "e_st_px": 8}, {"matched_cells": 80, "e_st_px": 11}
    assert verdict(before, after, "the old one").startswith("better")
