"""Methods, systems and scenes, and a cache of each measurement made with them."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.results import fingerprints, methods
from benchmarks.results.scenes import Scene, Scenes
from benchmarks.results.tracking import Run, track_scene
from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.evaluation.baselines import MODEL_NAME, Method, model_method
from mfgan_ros.model.files import find_model
from mfgan_ros.odometry import System
from mfgan_ros.storage.files import staged

WARM_UP_PAIRS = 10

log = logging.getLogger("mfgan_ros.results")


class BaselinesDone(Exception):
    """Ends a row where it would turn to the model, when only baselines were asked for."""


@dataclass(frozen=True)
class Bench:
    data: Path
    cache: Path
    systems: dict[str, System]
    model_file: str | None  # empty for the shipped model, None for no model

    @cached_property
    def scenes(self) -> Scenes:
        return Scenes(self.data, self.cache / "frames" / fingerprints.of_code(Scenes.__module__))

    @cached_property
    def baselines(self) -> list[Method]:
        return methods.baselines_and_peers(self.data.parent / "peers")

    @cached_property
    def model(self) -> Method:
        if self.model_file is None:
            raise BaselinesDone
        return model_method(StereoEnhancer(self.model_file, "cpu", threads=1))

    @cached_property
    def steady_model(self) -> Method:
        enhancer = StereoEnhancer(self.model_file or "", "cpu", threads=1, look="steady")
        return replace(model_method(enhancer), name=f"{self.model.name}, steady")

    def model_for(self, system: str) -> Method:
        """With the look that `consumer:=` chooses."""
        return self.steady_model if system == "dso" else self.model

    @cached_property
    def model_digest(self) -> str:
        return fingerprints.of_model(find_model(self.model_file or ""))

    def measure(self, method: Method, what: str, compute: Callable[..., Any], *inputs: Any) -> Any:
        """`compute(method, *inputs)`, kept as JSON until the code behind it changes.

        One file each, so that processes can share the work.
        """
        owner = method.name + (
            f" {self.model_digest}" if method.name.startswith(MODEL_NAME) else ""
        )
        code = fingerprints.of_code(compute.__module__, methods.__name__)
        path = self.cache / "runs" / code / owner / f"{what}.json"
        if not path.is_file():
            result = json.dumps(compute(method, *inputs))
            with staged(path) as draft:
                draft.write_text(result)
            log.info("%s, %s: %s", method.name, what, result[:160])
        return json.loads(path.read_text())

    def run(
        self,
        system: str,
        method: Method,
        scene: Scene,
        first: int = WARM_UP_PAIRS,
        cold: bool = False,
    ) -> Run:
        slam, start = self.systems[system], "cold" if cold else "warm"
        what = f"{system} {fingerprints.of_system(slam)} {scene.name} {start} from {first}"
        return Run(**self.measure(method, what, track_scene, slam, scene, first, cold))
