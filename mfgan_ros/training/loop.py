"""Runs a recipe's stages, logs them, and keeps each one's best weights."""

import math
from pathlib import Path

import torch
from pydantic import ValidationError
from torch import distributed
from torch.utils.tensorboard import SummaryWriter

from mfgan_ros.errors import MfganError
from mfgan_ros.model.networks.checkpoint import load_generator, save_generator
from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.processes import rank
from mfgan_ros.training.progress import Progress, read_progress
from mfgan_ros.training.recipe import Recipe
from mfgan_ros.training.trainer import Trainer

LOG_EVERY_STEPS = 50
VALIDATIONS = 20  # in a stage


def train(generator: Generator, recipe: Recipe, data: TrainingData, folder: Path) -> Generator:
    """Train `generator` in place. `folder` gets the logs, the progress and each stage's result."""
    for number, stage in enumerate(recipe.stages, 1):
        torch.manual_seed(recipe.seed + number)  # the same new networks in every process
        trainer = Trainer(generator, recipe, stage, data, seed=[recipe.seed, number, rank()])
        # Later stages may be edited or added without losing the earlier ones.
        so_far = recipe.model_copy(update={"stages": recipe.stages[:number]})
        images = data.fingerprint(stage.weights)
        _run_stage(trainer, _as_stored(so_far), images, folder / f"stage{number}")
    return generator


def began_with_light(folder: Path) -> bool:
    """Whether a stored run trains the generator that release 0.1.0 shipped."""
    path = folder / "stage1" / "progress.pt"
    return path.exists() and "to_day.analyse.weight" in read_progress(path)["trainer"]["networks"]


def _run_stage(trainer: Trainer, recipe: str, images: str, folder: Path) -> None:
    progress = Progress(folder / "progress.pt", recipe, images, _same_recipe)
    first, leads, best = progress.first_step, rank() == 0, folder / "best.safetensors"
    if first:
        trainer.restore(progress.state["trainer"])
    else:
        trainer.calibrate()
    log = SummaryWriter(folder, purge_step=first + 1) if leads else None
    steps = progress.remaining(trainer.steps, folder.name)
    logs_to_a_validation = max(1, trainer.steps // (VALIDATIONS * LOG_EVERY_STEPS))
    for step in steps:
        terms = trainer.step(step)
        done = step + 1
        last = done == trainer.steps
        logs, saves = last or done % LOG_EVERY_STEPS == 0, progress.is_due(last)
        if (logs or saves) and not all(term.isfinite() for term in terms.values()):
            raise MfganError(f"training diverged by step {done}; lower the learning rate")
        if log is None:
            continue
        if logs:
            for name, value in terms.items():
                log.add_scalar(name, value, done)
        if last or (logs and done // LOG_EVERY_STEPS % logs_to_a_validation == 0):
            _keep_if_best(trainer, done, progress, log, best)
            if trainer.stage.weights.supervised:
                steps.set_postfix(validation=progress.best_error)
        if saves:
            progress.save(done, trainer=trainer.state())
    if log:
        log.close()
    _start_from(best, trainer.to_day)


def _keep_if_best(
    trainer: Trainer, step: int, progress: Progress, log: SummaryWriter, path: Path
) -> None:
    """An unpaired stage has no target to measure against, so its latest weights count as best."""
    weights, error = trainer.stage.weights, math.nan
    for name, image in trainer.samples.items():
        log.add_image(name, image.clamp(0, 1), step, dataformats="HW")
    if weights.supervised:
        error = trainer.validation_error()
        log.add_scalar("validation/supervised", error, step)
    if weights.unpaired or error < progress.best_error:
        progress.best_error = error
        save_generator(trainer.to_day, path)


def _start_from(path: Path, generator: Generator) -> None:
    if rank() == 0:
        generator.load_state_dict(load_generator(path).state_dict())
    for tensor in generator.state_dict().values() if distributed.is_initialized() else ():
        distributed.broadcast(tensor, 0)


def _as_stored(recipe: Recipe) -> str:
    """What a run depends on, defaults included. Footage is nothing to stages that never read it."""
    unpaired = any(stage.weights.unpaired for stage in recipe.stages)
    footage = {"night", "day", "night_stills", "critic_width"}
    return recipe.model_dump_json(exclude=set() if unpaired or not recipe.stills else footage)


def _same_recipe(stored: str, current: str) -> bool:
    """Release 0.1.0 stored no `recurrent_frames`, so a missing key counts as its default."""
    try:
        one, other = (Recipe.model_validate_json(text).model_dump() for text in (stored, current))
    except ValidationError:
        return False
    return one == other
