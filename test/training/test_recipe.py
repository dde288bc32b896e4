import pytest
import torch

from mfgan_ros.errors import MfganError
from mfgan_ros.training.optimisers import ScheduledOptimiser
from mfgan_ros.training.recipe import RECIPES, Weights, read_recipe

GOOD = "format: 1\nstages:\n  - {weights: {supervised: 1}, steps: 5}\n"


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_open_by_name_and_by_path(path):
    assert read_recipe(path.stem) == read_recipe(str(path))


@pytest.mark.parametrize(
    ("name", "temporal", "stereo"),
    [("paper", 3, 3), ("paper_cy", 0, 0), ("paper_cy_tmp", 3, 0), ("paper_cy_st", 0, 3)],
)
def test_the_papers_recipes_have_its_numbers(name, temporal, stereo):
    recipe = read_recipe(name)
    (stage,) = recipe.stages
    assert (recipe.generator, recipe.size, stage.batch) == ("resnet", (320, 192), 1)
    assert stage.weights == Weights(adversarial=1, cycle=10, temporal=temporal, stereo=stereo)
    weights = [torch.nn.Parameter(torch.ones(1))]
    optimiser = ScheduledOptimiser(weights, stage.epochs, stage.learning_rate, stage.decay_share)
    rates = [optimiser.learning_rate(epoch) for epoch in (0, 10, 12.5, 15)]
    assert rates == pytest.approx([2e-4, 2e-4, 1e-4, 0])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "plain").write_text(GOOD)
    (tmp_path / "saved").write_text(GOOD, encoding, newline="\r\n")
    assert read_recipe(str(tmp_path / "saved")) == read_recipe(str(tmp_path / "plain"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace("steps", "stepz"), "stages.0.stepz"),
        (GOOD.replace("5", "5, epochs: 2"), "either steps or epochs"),
        (GOOD.replace("format: 1", "format: 2"), "format"),
        (GOOD + "extends: nothing", "extends nothing"),
        (GOOD + "stills: [{files: a, drawn: leaves}]", "either files or drawn"),
        ("format: 1", "no stages"),
        ("stages: [", "is not YAML"),
        ("", "valid dictionary"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(MfganError, match=message):
        read_recipe(str(tmp_path / "recipe.yaml"))
