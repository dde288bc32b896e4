"""One optimiser step: the schedule, and gradients averaged over processes."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, distributed, nn

from mfgan_ros.training.recipe import Stage

MUON_WARM_UP_STEPS = 100
MAX_GRADIENT_NORM = 1.0


class ScheduledOptimiser:
    def __init__(self, parameters: Iterable[nn.Parameter], stage: Stage, steps: int) -> None:
        self._parameters = list(parameters)
        self._stage, self._steps = stage, steps
        # Muon whitens each layer's update, which gets a small network further in the same time.
        muon = stage.optimiser == "muon"
        matrices = [p for p in self._parameters if muon and p.ndim == 2 and min(p.shape) > 1]
        rest = [p for p in self._parameters if not any(p is matrix for matrix in matrices)]
        momentum = 0.5 if stage.weights.unpaired else 0.9
        self.optimisers: list[torch.optim.Optimizer] = [
            torch.optim.Adam(rest, betas=(momentum, 0.999), fused=True)
        ]
        if matrices:
            self.optimisers.append(
                torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")
            )

    def learning_rate(self, step: int) -> float:
        stage = self._stage
        warm_up = (step + 1) / MUON_WARM_UP_STEPS if stage.optimiser == "muon" else 1
        decay = (self._steps - step) / (self._steps * stage.decay_share)
        return stage.learning_rate * min(1, warm_up, decay)

    def gradients(self, loss: Tensor) -> Sequence[Tensor]:
        return torch.autograd.grad(loss, self._parameters, materialize_grads=True)

    def take(self, gradients: Sequence[Tensor], step: int) -> None:
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
            # By hand, because DistributedDataParallel expects one forward pass of one network.
            if distributed.is_initialized():
                distributed.all_reduce(parameter.grad)
                parameter.grad /= distributed.get_world_size()
        if self._stage.optimiser == "muon":  # or one wild clip would steer its momentum for long
            nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.learning_rate(step)
            optimiser.step()
