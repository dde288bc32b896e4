"""The paper's form of generator: its decoder also sees the previous pair's features, unaligned."""

from abc import abstractmethod

import torch
from torch import Tensor

from mfgan_ros.model.contract import Contract, Kept
from mfgan_ros.model.networks import tone as tones
from mfgan_ros.model.networks.generator import Generator, State, Step, health_of


class TwoFrame(Generator):
    size_multiple_px: int  # of the height and width that it takes
    features: Kept

    @abstractmethod
    def encode(self, blocks: Tensor, tone: Tensor) -> list[Tensor]:
        """All that the decoder needs of one pair. The last tensor is kept for the next pair."""

    @abstractmethod
    def decode(self, encoded: list[Tensor], previous: Tensor, tone: Tensor) -> Tensor:
        """Enhanced blocks, channels first, from this encoding and the previous pair's features."""

    def contract(self) -> Contract:
        state = {"features": self.features, "tone": Kept(1, 3), "has_past": Kept(1, 1)}
        return Contract(self.size_multiple_px, state, takes_cues=False)

    def step(self, blocks: Tensor, state: State, cues: Tensor) -> Step:
        measured, has_past = tones.measure(blocks.detach()), state["has_past"]
        tone = torch.where(has_past > 0, tones.follow(state["tone"], measured), measured)
        encoded = self.encode(blocks.float(), tone)
        current = encoded[-1].float()
        weight = has_past[:1]  # the clips of a batch start together
        previous = state["features"] * weight + current * (1 - weight)
        enhanced = self.decode(encoded, previous.to(encoded[-1].dtype), tone)
        state = {"features": current, "tone": tone, "has_past": has_past.clamp(min=1.0)}
        return Step(enhanced.permute(0, 2, 3, 1), state, health_of(enhanced, current))
