"""What every generator is: one step, from a pair and the kept state to an enhanced pair.

Images travel as blocks, (2 * batch, height / 4, width / 4, 16) grey levels with the eyes adjacent:
sixteen pixels fill a vector register, and a convolution over them does a sixteenth of the moving.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mfgan_ros.image.blocks import BLOCK_PX
from mfgan_ros.model.contract import Contract, Cues
from mfgan_ros.model.networks.quantised import runs_in_int8

State = dict[str, Tensor]

LARGEST_SOUND_VALUE = 1e30


class Step(NamedTuple):
    enhanced: Tensor
    state: State
    healthy: Tensor  # (1, 1): 1, or 0 if a value was not finite, which 8 bits could not show


class Generator(nn.Module, ABC):
    settings: dict[str, float]  # its constructor's arguments, which a checkpoint stores

    @abstractmethod
    def contract(self) -> Contract: ...

    @abstractmethod
    def step(self, blocks: Tensor, state: State, cues: Tensor) -> Step:
        """Enhance the blocks of one pair. `cues` has one row of `Cues` for each pair."""

    def step_on_bytes(self, blocks: Tensor, state: State, cues: Tensor) -> Step:
        """`step` as a runtime calls it: uint8 blocks in, and the same out."""
        # TensorRT takes uint8 only in a cast at the graph's edge, while the int8 graph for CPUs
        # is much faster if it is bytes that are sliced.
        step = self.step(blocks if runs_in_int8(self) else blocks.float(), state, cues)
        return step._replace(enhanced=step.enhanced.clamp(0.0, 255.0).round().byte())

    def forward(self, clip: Tensor, first: int = 0) -> Tensor:
        """Enhance frames `first` onward of a (time, batch, 2, height, width) clip in 0..1."""
        (height, width), multiple = clip.shape[-2:], self.contract().size_multiple_px
        margins = 0, -width % multiple, 0, -height % multiple, 0, 0
        clip = functional.pad(clip, margins, "replicate")
        cues = clip.new_zeros(*clip.shape[:2], len(Cues._fields))
        steps = list(self.unrolled(self.step, clip, cues))
        enhanced = torch.stack([to_pairs(step.enhanced) for step in steps[first:]])
        return enhanced[..., :height, :width]

    def unrolled(self, step: Callable[..., Any], clip: Tensor, cues: Tensor) -> Iterator[Any]:
        """Each result of `step` over a clip, given the state of the result before it."""
        frames = [to_blocks(pairs) for pairs in clip]
        state = self.first_state(frames[0])
        for blocks, cue in zip(frames, cues, strict=True):
            result = step(blocks, state, cue)
            state = result.state
            yield result

    def first_state(self, blocks: Tensor) -> State:
        eyes, rows, columns, _ = blocks.shape
        state = {}
        for name, kept in self.contract().state.items():
            maps, *rest = kept.shape(BLOCK_PX * rows, BLOCK_PX * columns)
            state[name] = torch.zeros(max(1, maps * eyes // 2), *rest, device=blocks.device)
        return state

    def halve_weights(self) -> None:
        """The learned layers run in float16. Grey levels and coordinates need float32."""
        for weight in self.parameters():
            weight.data = weight.data.half()


def health_of(*tensors: Tensor) -> Tensor:
    total = sum(tensor.float().mean().abs().reshape(1, 1) for tensor in tensors)
    return (torch.as_tensor(total) < LARGEST_SOUND_VALUE).float()


def each_eye(values: Tensor) -> Tensor:
    """(batch, n) to (2 * batch, n, 1, 1); a lone pair's values broadcast as they are."""
    return (values if len(values) == 1 else values.repeat_interleave(2, 0))[..., None, None]


def to_blocks(pairs: Tensor) -> Tensor:
    """(batch, 2, height, width) in 0..1 to blocks."""
    eyes = pairs.flatten(0, 1)[:, None]
    return functional.pixel_unshuffle(eyes * 255, BLOCK_PX).permute(0, 2, 3, 1).contiguous()


def to_pairs(blocks: Tensor) -> Tensor:
    """Blocks to (batch, 2, height, width) in 0..1."""
    eyes = functional.pixel_shuffle(blocks.permute(0, 3, 1, 2), BLOCK_PX)
    return eyes.reshape(-1, 2, *eyes.shape[2:]) / 255
