"""Adapts the recurrent model to one camera from its night footage alone."""

import logging
import shutil
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation import held_out
from mfgan_ros.evaluation.held_out import STARTING_MODEL, Measures, Trial, measure_model
from mfgan_ros.model.files import digest, export_path
from mfgan_ros.model.networks.checkpoint import load_generator, save_generator
from mfgan_ros.model.networks.export import export, export_all
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.storage.files import staged
from mfgan_ros.training.adaptation.fixed_pattern import measure_pattern, with_pattern
from mfgan_ros.training.adaptation.neighbours import align_neighbours, neighbour_loss
from mfgan_ros.training.adaptation.segments import Segment, choose_segments
from mfgan_ros.training.adaptation.trimming import trim_look, without_banding
from mfgan_ros.training.footage import FrameCache, fingerprint
from mfgan_ros.training.optimisers import ScheduledOptimiser
from mfgan_ros.training.progress import Progress, minimise

STEPS, LEARNING_RATE, DECAY_SHARE = 400, 1e-3, 0.6
# The weights go only this part of the way: targets are never aligned exactly, and teach blur too.
LEARNED_SHARE = 0.4
SEARCH_SAMPLES, VERDICT_SAMPLES = 8, 16  # places at which matches are counted
LEAST_CHANGE_SHARE = 0.03

logger = logging.getLogger(__name__)


class Adapted(NamedTuple):
    model: Path | None  # None unless it is clearly better than the starting one
    text: str  # a table and a verdict


def adapt(start: Path, caches: Sequence[FrameCache], steps: int, folder: Path) -> Adapted:
    """Make two candidates in `folder`, and judge them on frames that neither has learned from."""
    generator = load_generator(start)
    if not isinstance(generator, Recurrent):
        raise MfganError(f"{start} is not a recurrent model, so adapting it needs --day too")
    training, unseen = choose_segments(caches, generator)
    images = fingerprint(segment.frames for segment in training + unseen)
    progress = Progress(folder / "progress.pt", repr((digest(start), steps, LEARNING_RATE)), images)
    trials = _trials(training, SEARCH_SAMPLES)
    rival, generator = measure_model(start, trials), without_banding(generator, trials)
    # Where there is little noise to learn, the starting network with a new look can be the better.
    retrained, trimmed = folder / "retrained.safetensors", folder / "trimmed.safetensors"
    for path in retrained, trimmed:
        if not path.exists():
            logger.info("Making the %s model", path.stem)
            candidate = deepcopy(generator)
            if path == retrained:
                candidate = learn_noise(candidate, training, steps, progress)
                for new, old in zip(candidate.parameters(), generator.parameters(), strict=True):
                    new.data.lerp_(old.data, 1 - LEARNED_SHARE)
            trim_look(candidate, trials, rival)
            save_generator(candidate, path)
        export(path, "int8", export_path(path, "int8"), alike=[retrained])
    return judge(start, [trimmed, retrained], unseen)


def learn_noise(
    generator: Recurrent, segments: Sequence[Segment], steps: int, progress: Progress
) -> Recurrent:
    """Train the denoiser in place, and measure the fixed pattern. The 8-bit ranges stay."""
    neighbours = [align_neighbours(generator, each) for each in tqdm(segments, "aligning")]
    generator.motion.requires_grad_(False)  # the loss has no say in the flow
    weights = [weight for weight in generator.parameters() if weight.requires_grad]
    optimiser = ScheduledOptimiser(weights, steps, LEARNING_RATE, DECAY_SHARE, muon=True)
    minimise(partial(neighbour_loss, generator, neighbours), generator, optimiser, progress)
    if (pattern := measure_pattern(neighbours)) is None:
        return generator
    logger.info("The fixed pattern is %.2f grey levels", pattern.std())
    return with_pattern(generator, pattern)


def judge(start: Path, candidates: Sequence[Path], segments: Sequence[Segment]) -> Adapted:
    """Of those that clearly gain true matches and clearly lose nothing, the first that has about
    the most. New weights fit one stretch of footage more closely, so the simplest comes first."""
    trials = _trials(segments, VERDICT_SAMPLES)
    darker = [trial.darker() for trial in trials]

    def measured(model: Path) -> Measures:
        """A model can gain in the light that it has learned, and lose the track in less."""
        dim = measure_model(model, darker)
        more = {"darker_matches": dim["true_matches"], "darker_cells": dim["matched_cells"]}
        return measure_model(model, trials) | more

    before, found = measured(start), {path: measured(path) for path in tqdm(candidates, "judging")}
    changes = {path: held_out.changes(before, found[path], LEAST_CHANGE_SHARE) for path in found}
    for path in candidates[1:]:  # new weights that only crowd the matches have learned to blur
        if found[path]["matched_cells"] < before["matched_cells"] and not changes[path][1]:
            changes[path][1].append("matched cells")
    better = [
        path for path, (gains, lost) in changes.items() if "true matches" in gains and not lost
    ]
    counts = {path: found[path]["true_matches"] for path in better or candidates}
    enough = max(counts.values()) / (1 + LEAST_CHANGE_SHARE)
    best = next(path for path, count in counts.items() if count >= enough)
    if better:
        ratio = found[best]["true_matches"] / max(1, before["true_matches"])
        answer = f"better than {STARTING_MODEL}, with {ratio:.2f} times its true matches"
        answer += f" ({best.stem}). Confirm with: mfgan evaluate"
    else:
        fault = f"worse in {', '.join(changes[best][1])}" if changes[best][1] else "no clear gain"
        answer = f"{fault}, so nothing is written. Keep {STARTING_MODEL}."
    frames = sum(len(segment.frames) for segment in segments)
    text = f"{held_out.table(before, found[best], frames, STARTING_MODEL)}\nVerdict: {answer}"
    return Adapted(best if better else None, text)


def copy_model(source: Path, target: Path) -> None:
    with staged(target) as draft:
        shutil.copyfile(source, draft)
    export_all(target, alike=[source])


def _trials(segments: Sequence[Segment], samples: int) -> list[Trial]:
    return [segment.trial(-(-samples // len(segments))) for segment in segments]
