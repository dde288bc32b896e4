"""Runs methods against systems on one recording, at each darkness."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import Method
from mfgan_ros.evaluation.score import Score, Scoring, score_track, score_trajectory
from mfgan_ros.evaluation.survey import Sample, Survey, Surveyor, take_samples
from mfgan_ros.odometry import OrbSlam3, System, Track, run_odometry
from mfgan_ros.recordings import Recording, StereoFrame
from mfgan_ros.recordings.darkened import darkened

CORES_PER_RUN = 3  # ORB-SLAM3 extracts features in two threads, and maps in a third
MOST_KEPT_BYTES = 2**29

Run = tuple[Score, Track]


@dataclass(frozen=True)
class Outcome:
    """One method with one system. Every figure shown of it comes from its median run."""

    scores: list[Score]
    median: Score
    track: Track

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Outcome":
        """Failed runs rank last; of an even number, the worse of the middle two is taken."""
        ranked = sorted(runs, key=lambda run: run[0].rank)
        return cls([score for score, _ in runs], *ranked[len(runs) // 2])

    @property
    def failures(self) -> int:
        return sum(score.failed for score in self.scores)

    @property
    def points(self) -> float | None:
        known = [count for count in self.track.points if count is not None]
        return sum(known) / len(known) if known else None


@dataclass(frozen=True)
class Condition:
    darkness: float | None  # None for the recording as it is
    outcomes: dict[str, dict[str, Outcome]]  # by system, then by method
    surveys: dict[str, Survey]  # by method
    examples: dict[str, StereoFrame]  # the same pair, by method

    @property
    def title(self) -> str:
        return "As recorded" if self.darkness is None else f"{self.darkness:g}x darker, simulated"


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[Method]
    systems: Mapping[str, System]
    runs: int = 5
    scoring: Scoring = Scoring()  # noqa: RUF009 - frozen
    on_pair: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        if self.runs < 1:
            raise MfganError(f"the number of runs must be at least 1, not {self.runs}")

    @property
    def readings(self) -> int:
        """How often a recording is read for each darkness."""
        pairings = sum(bool(m.configure(s)) for m in self.methods for s in self.systems.values())
        return 1 + len(self._image_methods) + self.runs * pairings

    @property
    def _image_methods(self) -> list[Method]:
        return [method for method in self.methods if not method.lowers_fast]

    def __call__(self, recording: Recording, darkness: float | None = None) -> Condition:
        """Each run on simulated night has noise of its own, the same for every method."""
        if recording.truth and self.systems:  # segments that do not fit: say so now
            score_trajectory(recording.truth, recording.truth, self.scoring)
        runs: dict[str, dict[str, list[Run]]] = {name: {} for name in self.systems}
        for seed in range(self.runs if self.systems else 1):
            seen = recording if darkness is None else _shared_night(recording, darkness, seed)
            for name, system in self.systems.items():
                for method, run in self._run_methods(system, seen).items():
                    runs[name].setdefault(method, []).append(run)
        outcomes = {
            name: {method: Outcome.of(each) for method, each in by_method.items()}
            for name, by_method in runs.items()
        }
        surveyor, surveys, examples = Surveyor(self._samples(seen)), {}, {}
        for each in self._image_methods:
            samples = self._samples(each.enhance(seen))
            surveys[each.name] = surveyor(samples)
            examples[each.name] = samples[len(samples) // 2][-1]
        return Condition(darkness, outcomes, surveys, examples)

    def _samples(self, recording: Recording) -> list[Sample]:
        return take_samples(self._watched(recording, threading.Event()))

    def _run_methods(self, system: System, recording: Recording) -> dict[str, Run]:
        stop, truth = threading.Event(), recording.truth
        systems = {m: configured for m in self.methods if (configured := m.configure(system))}

        def run(method: Method) -> tuple[str, Run]:
            track = run_odometry(systems[method], self._watched(method.enhance(recording), stop))
            return method.name, (score_track(truth, track, self.scoring), track)

        workers = (os.cpu_count() or 1) // CORES_PER_RUN
        if workers < 2 or not isinstance(system, OrbSlam3):  # others may race the clock
            return dict(map(run, systems))
        with ThreadPoolExecutor(workers) as pool:
            try:
                return dict(pool.map(run, systems))
            finally:
                stop.set()

    def _watched(self, recording: Recording, stop: threading.Event) -> Recording:
        def frames() -> Iterator[StereoFrame]:
            for frame in recording.frames():
                if stop.is_set():
                    raise InterruptedError
                self.on_pair()
                yield frame

        return replace(recording, frames=frames)


def _shared_night(day: Recording, darkness: float, seed: int) -> Recording:
    """Simulating a night costs as much as tracking it, so all methods share one that fits."""
    night = darkened(day, darkness, seed=seed)
    if 2 * next(day.frames()).left.nbytes * len(day) > MOST_KEPT_BYTES:
        return night
    return replace(night, frames=list(night.frames()).__iter__)
