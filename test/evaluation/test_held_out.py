import cv2
import pytest
import torch
from commands import run
from made_images import day_pair, night_pair

from mfgan_ros.evaluation.held_out import compare_models, verdict
from mfgan_ros.model.files import LIGHT_MODEL, SHIPPED_MODEL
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
        [Recording("mono", pairs.__iter__, 3)], SHIPPED_MODEL, SHIPPED_MODEL
    )
    assert "eyes are identical" in text and "true matches" in text
    assert "stereo matches" not in text and not is_worse


def test_a_ruined_model_fails_the_command_and_is_not_offered(tmp_path, capsys, monkeypatch):
    @torch.no_grad()
    def ruin(generator, *_):
        for weights in generator.parameters():
            weights += 0.3 * torch.randn_like(weights)

    monkeypatch.setattr("mfgan_ros.cli.train.train", ruin)
    for domain, pair in ("night", night_pair), ("day", day_pair):
        for number in range(10):
            for eye, image in zip(("left", "right"), pair(number), strict=True):
                (tmp_path / domain / eye).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(tmp_path / domain / eye / f"{number}.png"), image)
    footage = ["--night", tmp_path / "night", "--day", tmp_path / "day"]
    footage += ["--model", LIGHT_MODEL]  # which exports in seconds
    assert run("train", *footage, "--output", tmp_path / "mine.safetensors") == 1
    printed = capsys.readouterr().out
    assert "Do not deploy" in printed and "model:=" not in printed
