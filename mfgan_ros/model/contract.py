"""All that a runtime knows of a generator: the names and shapes of one step's tensors.

A step takes `pair`, `cues` and `previous_NAME` for each NAME in the state, and gives `enhanced`,
`healthy` and each NAME. The first state is zeros.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.image.blocks import BLOCK_PX

Shapes = dict[str, tuple[int, ...]]


class Cues(NamedTuple):
    """What a step is told beside the images."""

    dt: float = 0.0  # seconds since the previous pair; 0 if that is not known
    steady: float = 0.0  # 1 for a direct method such as DSO, 0 for one that needs corners


class Kept(NamedTuple):
    """One float32 tensor of the state."""

    maps: int  # 2 if each eye has its own, 1 if they share one
    channels: int
    stride_px: int = 0  # 0 for plain numbers, which have no rows and columns

    def shape(self, rows: int, columns: int, eyes: int = 2) -> tuple[int, ...]:
        cells = (rows // self.stride_px, columns // self.stride_px) if self.stride_px else ()
        return min(self.maps, eyes), self.channels, *cells


@dataclass(frozen=True)
class Contract:
    size_multiple_px: int
    state: dict[str, Kept]
    takes_cues: bool = True
    health: str = "healthy"  # the output that `is_healthy` reads
    takes_one_eye: bool = False  # otherwise one camera's image has to be given twice

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> "Contract":
        stored = metadata["contract"]
        if metadata["format"] == 1:
            features = Kept(*(stored[f"feature_{key}"] for key in Kept._fields))
            state = {"features": features, "summary": Kept(1, 4)}
            return cls(stored["size_multiple_px"], state, takes_cues=False, health="summary")
        state = {name: Kept(*kept) for name, kept in stored["state"].items()}
        return cls(**stored | {"state": state})

    def inputs(self, width: int, height: int, eyes: int = 2) -> Shapes:
        shapes = self.outputs(width, height, eyes)
        cues: Shapes = {"cues": (1, len(Cues._fields))} if self.takes_cues else {}
        return {"pair": shapes["enhanced"]} | cues | {previous(n): shapes[n] for n in self.state}

    def outputs(self, width: int, height: int, eyes: int = 2) -> Shapes:
        rows, columns = (size + -size % self.size_multiple_px for size in (height, width))
        eyes = eyes if self.takes_one_eye else 2
        blocks = eyes, rows // BLOCK_PX, columns // BLOCK_PX, BLOCK_PX**2
        state = {name: kept.shape(rows, columns, eyes) for name, kept in self.state.items()}
        return {"enhanced": blocks, self.health: (1, 1)} | state


def previous(name: str) -> str:
    return f"previous_{name}"


def dtype_of(name: str) -> type:
    return np.uint8 if name in ("pair", "enhanced") else np.float32


def is_healthy(output: NDArray[Any]) -> bool:
    return bool(np.isfinite(output).all() and output.flat[-1] > 0)
