"""The methods that only the benchmarks have: learned peers, and a model that forgets."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from mfgan_ros.enhancer import Enhancer
from mfgan_ros.evaluation.baselines import BASELINES, Method
from mfgan_ros.image import Image, Right


def baselines_and_peers(weights: Path) -> list[Method]:
    peers = [Method(name, partial(_peer, name, weights)) for name in ("SCI", "Zero-DCE++")]
    return [*BASELINES, *peers]


def without_past(method: Method) -> Method:
    return Method(f"{method.name} with no past", lambda: _Forgetful(method.make_enhancer()))


@cache
def _peer(name: str, folder: Path) -> Enhancer:
    from benchmarks.peers import Peer  # imports torch, which cached runs do not need

    return Peer(name, folder, threads=1)


@dataclass(frozen=True)
class _Forgetful:
    enhancer: Enhancer

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        self.reset()
        return self.enhancer(left, right, stamp)

    def reset(self) -> None:
        self.enhancer.reset()
