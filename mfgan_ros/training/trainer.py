"""One stage of a recipe: its networks, its optimisers and its step."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.utils._pytree import tree_map

from mfgan_ros.errors import MfganError
from mfgan_ros.networks.checkpoint import build_generator, name_of
from mfgan_ros.networks.discriminator import PatchCritic
from mfgan_ros.networks.generator import Generator
from mfgan_ros.networks.quantised import calibrating, use_int8
from mfgan_ros.training import losses, objectives
from mfgan_ros.training.data import TrainingData
from mfgan_ros.training.optimisers import Descent
from mfgan_ros.training.recipe import Recipe, Stage
from mfgan_ros.training.simulated import Clips, SimulatedNights

NIGHT_LEVEL = 0.06
CALIBRATION_STEPS = 24
VALIDATION_BATCHES = 24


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
        self._simulated = SimulatedNights(data.training_albums, stage, seed)
        processes = distributed.get_world_size() if distributed.is_initialized() else 1
        epoch = max(1, len(data.night) // (stage.batch * processes))
        self.steps = stage.steps or epoch * (stage.epochs or 0)
        self.networks = nn.ModuleDict({"to_day": to_day})
        learners = [list(to_day.parameters())]
        if stage.weights.unpaired:
            toward_night = {"level": NIGHT_LEVEL} if "level" in to_day.settings else {}
            self._to_night = build_generator(name_of(to_day), to_day.settings | toward_night)
            self._critics = nn.ModuleList(PatchCritic(recipe.critic_width) for _ in range(2))
            self.networks.update({"to_night": self._to_night, "critics": self._critics})
            learners = [[*learners[0], *self._to_night.parameters()], [*self._critics.parameters()]]
        self.networks.to(self._device)
        self._descents = [Descent(parameters, stage, self.steps) for parameters in learners]
        self.samples: dict[str, Tensor] = {}  # the last step's images, input beside output

    def calibrate(self) -> None:
        """Learn the 8-bit ranges for an int8 stage; any other stage forgets them."""
        with calibrating(self.to_day):
            for step in range(CALIBRATION_STEPS if self.stage.int8 else 0):
                self._generator_terms(step)
        for buffer in self.to_day.buffers() if distributed.is_initialized() else ():
            distributed.all_reduce(buffer, distributed.ReduceOp.MAX)
        use_int8(self.to_day, self.stage.int8)

    def step(self, step: int) -> dict[str, float]:
        """Train once, and return each loss term."""
        groups, judged = self._generator_terms(step)
        total = sum(objectives.weighted(terms, self.stage.weights) for terms in groups.values())
        self._descents[0].take(torch.as_tensor(total), step)
        if judged:
            with self._mixed_precision():
                groups["critic"] = {name: objectives.criticism(*judged[name]) for name in judged}
            critics_loss = self.stage.weights.adversarial * sum(groups["critic"].values())
            self._descents[1].take(torch.as_tensor(critics_loss), step)
        report = {f"{g}/{name}": term.item() for g in groups for name, term in groups[g].items()}
        if not torch.tensor(list(report.values())).isfinite().all():
            raise MfganError(f"training diverged at step {step}; lower the learning rate")
        return report

    @torch.no_grad()
    def validation_error(self) -> float:
        """In grey levels, on simulated night from images that training never sees."""
        errors = [
            losses.distance(self.to_day(clips.noisy)[-1], clips.target[-1])
            for clips in self._validation_clips
        ]
        return 255 * float(torch.stack(errors).mean())

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers()]
        return {"networks": self.networks.state_dict(), "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        for optimiser, saved in zip(self._optimisers(), state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        use_int8(self.to_day, self.stage.int8)

    def _generator_terms(self, step: int) -> tuple[dict[str, objectives.Terms], dict[str, Any]]:
        """Loss terms by group, and for each critic its arguments to `criticism`."""
        groups, judged = {}, {}
        if self.stage.weights.supervised:
            clips = self._on_device(self._simulated.batch(step))
            with self._mixed_precision():
                terms, enhanced = objectives.supervised(self.to_day, clips, self.stage.weights)
            groups["simulated"] = terms
            self.samples["simulated"] = _strip(clips.noisy[-1], enhanced, clips.target[-1])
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
        nights = SimulatedNights(self._data.validation_albums, self.stage, seed=[0])
        return [self._on_device(nights.batch(1000 * n)) for n in range(VALIDATION_BATCHES)]

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        return [optimiser for descent in self._descents for optimiser in descent.optimisers]

    def _on_device(self, batch: Any) -> Any:
        return tree_map(lambda tensor: tensor.to(self._device), batch)

    def _mixed_precision(self) -> torch.autocast:
        # bfloat16 needs no loss scaling, but its own rounding would blur that of int8.
        wanted = self._device.type == "cuda" or self.stage.cpu_bfloat16
        return torch.autocast(self._device.type, torch.bfloat16, wanted and not self.stage.int8)


def _strip(*pairs: Tensor) -> Tensor:
    return torch.cat([pair[0, 0].detach() for pair in pairs], 1)
