"""One stage of a recipe: its networks, its optimisers and its step."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.utils._pytree import tree_map

from mfgan_ros.model.networks.checkpoint import build_generator
from mfgan_ros.model.networks.cuda_graph import Replayed
from mfgan_ros.model.networks.discriminator import PatchCritic
from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.model.networks.light import Light
from mfgan_ros.model.networks.quantised import calibrating, use_int8
from mfgan_ros.model.networks.resnet import Resnet
from mfgan_ros.model.networks.two_frame import TwoFrame
from mfgan_ros.training import objectives
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.optimisers import ScheduledOptimiser
from mfgan_ros.training.recipe import Recipe, Stage
from mfgan_ros.training.simulated import Clips, SimulatedClips, SimulatedNights, joined

NIGHT_LEVEL = 0.06
CALIBRATION_STEPS = 24
VALIDATION_CLIPS = 32


class Trainer:
    def __init__(
        self,
        to_day: Generator,
        recipe: Recipe,
        stage: Stage,
        data: TrainingData,
        seed: Sequence[int],
    ) -> None:
        self.to_day, self.stage, self._data = to_day, stage, data
        self._device = next(to_day.parameters()).device
        clips = SimulatedClips(data.training_image_sets, stage, seed, to_day)
        self._simulated = SimulatedNights(clips, self._device)
        processes = distributed.get_world_size() if distributed.is_initialized() else 1
        epoch = max(1, len(data.night) // (stage.batch * processes))
        self.steps = stage.steps or epoch * (stage.epochs or 0)
        self.networks = nn.ModuleDict({"to_day": to_day})
        groups = [list(to_day.parameters())]  # the generators' weights, then any critics'
        if stage.weights.unpaired:
            self._to_night = _toward_night(to_day)
            self._critics = nn.ModuleList(PatchCritic(recipe.critic_width) for _ in range(2))
            self.networks.update({"to_night": self._to_night, "critics": self._critics})
            groups = [[*groups[0], *self._to_night.parameters()], [*self._critics.parameters()]]
        self.networks.to(self._device)
        schedule = self.steps, stage.learning_rate, stage.decay_share, stage.optimiser == "muon"
        momentum = 0.5 if stage.weights.unpaired else 0.9
        self.optimisers = [ScheduledOptimiser(group, *schedule, momentum) for group in groups]
        self._optimiser_parts = [part for each in self.optimisers for part in each.parts]
        self._replayed: Replayed[tuple[Any, ...]] | None = None
        self.samples: dict[str, Tensor] = {}  # the last step's images, input beside output

    def calibrate(self) -> None:
        """Learn the 8-bit ranges for an int8 stage; any other stage forgets them."""
        with calibrating(self.to_day):
            for step in range(CALIBRATION_STEPS if self.stage.int8 else 0):
                self._generator_terms(self._clips(step), step)
        for buffer in self.to_day.buffers() if distributed.is_initialized() else ():
            distributed.all_reduce(buffer, distributed.ReduceOp.MAX)
        use_int8(self.to_day, self.stage.int8)

    def step(self, step: int) -> dict[str, Tensor]:
        """Train once, and return each loss term. Reading one waits for the GPU."""
        clips = self._clips(step)
        if self._device.type == "cuda" and not self.stage.weights.unpaired:
            self._replayed = self._replayed or Replayed(partial(self._learn, step=0), clips or ())
            groups, judged, gradients = self._replayed(clips or ())
        else:
            groups, judged, gradients = self._learn(clips, step)
        self.optimisers[0].step(gradients, step)
        if judged:
            with self._mixed_precision():
                groups["critic"] = {name: objectives.criticism(*judged[name]) for name in judged}
            critics_loss = self.stage.weights.adversarial * sum(groups["critic"].values())
            optimiser = self.optimisers[1]
            optimiser.step(optimiser.gradients(torch.as_tensor(critics_loss)), step)
        return {f"{g}/{name}": term.detach() for g in groups for name, term in groups[g].items()}

    @torch.no_grad()
    def validation_error(self) -> float:
        """The supervised term, on simulated night from images that training never sees."""
        terms = [objectives.supervised(self.to_day, clips)[0] for clips in self._validation_clips]
        return float(torch.stack([each["supervised"] for each in terms]).mean())

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimiser_parts]
        return {"networks": self.networks.state_dict(), "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        for optimiser, saved in zip(self._optimiser_parts, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        use_int8(self.to_day, self.stage.int8)

    def _clips(self, step: int) -> Clips | None:
        return self._simulated.batch(step) if self.stage.weights.supervised else None

    def _learn(self, clips: Clips | None, step: int) -> tuple[Any, ...]:
        """What `_generator_terms` gives, and the generators' gradients."""
        groups, judged = self._generator_terms(clips, step)
        total = sum(objectives.weighted(terms, self.stage.weights) for terms in groups.values())
        return groups, judged, self.optimisers[0].gradients(torch.as_tensor(total))

    def _generator_terms(
        self, clips: Clips | None, step: int
    ) -> tuple[dict[str, objectives.Terms], dict[str, Any]]:
        """Loss terms by group, and for each critic its arguments to `criticism`."""
        groups, judged = {}, {}
        if clips:
            with self._mixed_precision():
                groups["simulated"], enhanced = objectives.supervised(self.to_day, clips)
            shown = clips.noisy[-1] / 255, enhanced, clips.target[-1].float() / 255
            self.samples["simulated"] = _strip(*shown)
        if self.stage.weights.unpaired:
            night = self._on_device(self._data.night.batch(self.stage, step))
            day = self._on_device(self._data.day.batch(self.stage, step))
            for name, there, back, critic, source, target in (
                ("to_day", self.to_day, self._to_night, self._critics[0], night, day),
                ("to_night", self._to_night, self.to_day, self._critics[1], day, night),
            ):
                with self._mixed_precision():
                    groups[name], fake = objectives.cycle(there, back, critic, source)
                judged[name] = critic, target.pairs[-1], fake
                self.samples[name] = _strip(source.pairs[-1], fake)
        return groups, judged

    @cached_property
    def _validation_clips(self) -> list[Clips]:
        clips = SimulatedClips(self._data.validation_image_sets, self.stage, [0], self.to_day)
        with ThreadPoolExecutor() as pool:
            made = list(pool.map(clips.__getitem__, range(VALIDATION_CLIPS)))
        size = self.stage.simulated_batch
        return [self._on_device(joined(made[n : n + size])) for n in range(0, len(made), size)]

    def _on_device(self, batch: Any) -> Any:
        return tree_map(lambda tensor: tensor.to(self._device), batch)

    def _mixed_precision(self) -> torch.autocast:
        # bfloat16 needs no loss scaling, but its rounding would blur that of int8, and is too
        # coarse for the recurrent generator's grey levels and flow.
        wanted = self._device.type == "cuda" or self.stage.cpu_bfloat16
        possible = isinstance(self.to_day, TwoFrame) and not self.stage.int8
        return torch.autocast(self._device.type, torch.bfloat16, wanted and possible, False)


def _toward_night(to_day: Generator) -> Generator:
    """The cycle's way back. The recurrent generator can only remove noise, so it is never that."""
    if isinstance(to_day, Resnet):
        return build_generator("resnet", to_day.settings)
    widths = to_day.settings if isinstance(to_day, Light) else {}
    return build_generator("light", widths | {"level": NIGHT_LEVEL})


def _strip(*pairs: Tensor) -> Tensor:
    return torch.cat([pair[0, 0].detach() for pair in pairs], 1)
