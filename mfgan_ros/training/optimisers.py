"""One optimiser step: the schedule, and gradients averaged over processes."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, distributed, nn

MUON_WARM_UP_STEPS = 100
MAX_GRADIENT_NORM = 1.0


class ScheduledOptimiser:
    """The learning rate falls to zero over the last `decay_share` of the steps."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        steps: int,
        learning_rate: float,
        decay_share: float,
        muon: bool = False,
        momentum: float = 0.9,
    ) -> None:
        self._parameters, self.steps, self._muon = list(parameters), steps, muon
        self._peak_rate, self._decay_steps = learning_rate, steps * decay_share
        # Muon whitens each layer's update, which gets a small network further in the same time.
        matrices = [p for p in self._parameters if muon and p.ndim == 2 and min(p.shape) > 1]
        rest = [p for p in self._parameters if not any(p is matrix for matrix in matrices)]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.Adam(rest, betas=(momentum, 0.999), fused=True)
        ]
        if matrices:
            self.parts.append(
                torch.optim.Muon(matrices, weight_decay=0.02, adjust_lr_fn="match_rms_adamw")
            )

    def learning_rate(self, step: int) -> float:
        warm_up = (step + 1) / MUON_WARM_UP_STEPS if self._muon else 1
        return self._peak_rate * min(1, warm_up, (self.steps - step) / self._decay_steps)

    def gradients(self, loss: Tensor) -> Sequence[Tensor]:
        return torch.autograd.grad(loss, self._parameters, materialize_grads=True)

    def step(self, gradients: Sequence[Tensor], number: int) -> None:
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
            # By hand, because DistributedDataParallel expects one forward pass of one network.
            if distributed.is_initialized():
                distributed.all_reduce(parameter.grad)
                parameter.grad /= distributed.get_world_size()
        if self._muon:  # or one wild clip would steer its momentum for long
            nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        for optimiser in self.parts:
            for group in optimiser.param_groups:
                group["lr"] = self.learning_rate(number)
            optimiser.step()
