"""mfgan train: run a recipe, export the result, and say whether it beats what it started from."""

import argparse
import tempfile
from dataclasses import asdict
from pathlib import Path

import torch

from mfgan_ros.cli.inputs import add_input_options
from mfgan_ros.cli.options import read_settings
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.held_out import compare_models
from mfgan_ros.model.files import CHECKPOINT_SUFFIX, LIGHT_MODEL, find_model
from mfgan_ros.model.networks.checkpoint import build_generator, load_generator, save_generator
from mfgan_ros.model.networks.export import export_all
from mfgan_ros.recordings import InputOptions
from mfgan_ros.training.adaptation import STEPS, adapt, copy_model
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.footage import cached
from mfgan_ros.training.loop import began_with_light, train
from mfgan_ros.training.processes import rank, training_device
from mfgan_ros.training.recipe import SHIPPED, Footage, Recipe, read_recipe

DEPLOY = "Keep these files together, and start the node with model:={}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        nargs="?",
        help="a YAML file, or the name of a shipped one: adapt (the default with --day) tunes the "
        "shipped model, scratch owes nothing to public data, paper is MFGAN as published. "
        "With neither, the shipped model learns a camera from --night alone",
    )
    for domain in "night", "day":
        parser.add_argument(
            f"--{domain}", action="append", metavar="RECORDING", help="repeat it for several"
        )
    parser.add_argument("--data", type=Path, default=Path(), help="where the recipe's paths start")
    parser.add_argument("--model", help="the checkpoint to start from, instead of the recipe's")
    add_run_options(parser, "model")


def add_run_options(parser: argparse.ArgumentParser, name: str, steps: int | None = None) -> None:
    told = "default: %(default)s" if steps else "of each stage, instead of the recipe's"
    parser.add_argument("--steps", type=int, default=steps, help=told)
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("out", name + CHECKPOINT_SUFFIX),
        help="default: %(default)s; the same command again resumes",
    )
    add_input_options(parser)


def run(arguments: argparse.Namespace) -> int:
    return _run_recipe(arguments) if arguments.recipe or arguments.day else _learn_camera(arguments)


def _learn_camera(arguments: argparse.Namespace) -> int:
    start, output = find_model(arguments.model or ""), arguments.output
    folder = training_folder(arguments, start)
    if not arguments.night:
        raise MfganError("give --night RECORDING, from the camera to adapt to")
    if rank() > 0:  # it is too small a job to share
        return 0
    with _scratch(output) as scratch:
        caches = cached(_footage(arguments, "night"), Path(), None, Path(scratch, "night"))
        found = adapt(start, caches, arguments.steps or STEPS, folder)
    print(found.text)
    if found.model is None:
        return 1
    copy_model(found.model, output)
    print(f"Wrote {output} and its exports. {DEPLOY.format(output.absolute())}")
    return 0


def _run_recipe(arguments: argparse.Namespace) -> int:
    recipe, output = _recipe_of(arguments), arguments.output
    start = find_model("" if recipe.start == SHIPPED else recipe.start) if recipe.start else None
    folder = training_folder(arguments, start)
    if recipe.start == SHIPPED and began_with_light(folder):
        start = LIGHT_MODEL
    torch.manual_seed(recipe.seed)
    generator = load_generator(start) if start else build_generator(recipe.generator, recipe.layers)
    with training_device() as device, _scratch(output) as scratch:
        data = TrainingData(recipe, arguments.data, Path(scratch), [recipe.seed, rank()])
        train(generator.to(device), recipe, data, folder)
        if rank() > 0:
            return 0
        save_generator(generator, output)
        print("Wrote", output, *export_all(output), sep="\n  ")
        if data.night.caches:
            found = compare_models([cache.held_out() for cache in data.night.caches], start, output)
            print(found.text)
            if found.is_worse:
                return 1
        print(DEPLOY.format(output.absolute()))
        return 0


def _scratch(output: Path) -> "tempfile.TemporaryDirectory[str]":
    """Beside the output, because decoded footage can outgrow a /tmp that lives in memory."""
    return tempfile.TemporaryDirectory(dir=output.parent)


def _footage(arguments: argparse.Namespace, domain: str) -> list[Footage]:
    given, defaults = asdict(read_settings(arguments, InputOptions)), asdict(InputOptions())
    options = {name: value for name, value in given.items() if value != defaults[name]}
    paths = getattr(arguments, domain) or ()
    return [Footage(path=str(Path(path).absolute()), options=options) for path in paths]


def _recipe_of(arguments: argparse.Namespace) -> Recipe:
    recipe = read_recipe(arguments.recipe or "adapt")
    given = {domain: _footage(arguments, domain) for domain in ("night", "day")}
    changes = {key: value for key, value in (given | {"start": arguments.model}).items() if value}
    if arguments.steps:
        length = {"steps": arguments.steps, "epochs": None}
        changes["stages"] = [stage.model_copy(update=length) for stage in recipe.stages]
    return recipe.model_copy(update=changes)


def training_folder(arguments: argparse.Namespace, start: Path | None) -> Path:
    """Checks the options of `add_run_options`."""
    output: Path = arguments.output
    folder = output.with_suffix(".training")
    if arguments.steps is not None and arguments.steps < 1:
        raise MfganError(f"--steps must be 1 or more, not {arguments.steps}")
    if output.suffix != CHECKPOINT_SUFFIX:
        raise MfganError(f"--output {output} must end in {CHECKPOINT_SUFFIX}")
    if output.exists() and (not folder.exists() or (start and output.samefile(start))):
        raise MfganError(f"{output} already exists; choose another --output")
    output.parent.mkdir(parents=True, exist_ok=True)
    return folder
