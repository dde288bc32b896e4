"""Runs methods against systems on one recording, at each darkness."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED, Method
from mfgan_ros.evaluation.score import Score, Scoring, score_track, score_trajectory
from mfgan_ros.evaluation.survey import Example, Survey, has_identical_eyes, survey
from mfgan_ros.odometry import OrbSlam3, System, Track, run_odometry
from mfgan_ros.odometry.pixels import as_bytes
from mfgan_ros.recordings import Recording, StereoFrame
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.overlap import WORKERS

MOST_KEPT_BYTES = 2**29
FINALISTS = 3  # methods that are run more than once
PAIRS_BEFORE_SLAM = 10  # on a vehicle, the enhancer is already running when SLAM starts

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
    def drifts_percent(self) -> list[float]:
        """Of the runs that tracked."""
        tracked = [score.t_rel_percent for score in self.scores if not score.failed]
        return [drift for drift in tracked if drift is not None]

    @property
    def points(self) -> float | None:
        known = [count for count in self.track.points if count is not None]
        return sum(known) / len(known) if known else None


def best_of(outcomes: Mapping[str, Outcome]) -> str:
    """Of equals the first, which is untouched."""
    return min(outcomes, key=lambda name: outcomes[name].median.rank)


@dataclass(frozen=True)
class Condition:
    darkness: float | None  # None for the recording as it is
    outcomes: dict[str, dict[str, Outcome]]  # by system, then by method
    surveys: dict[str, Survey]  # by method
    examples: dict[str, list[Example]]  # the same frames, untouched and from the model
    identical_eyes: bool = False

    @property
    def is_unchanged(self) -> bool:
        examples = zip(self.examples[UNTOUCHED.name], self.examples[MODEL_NAME], strict=True)
        return all(np.array_equal(before.image, after.image) for before, after in examples)

    @property
    def title(self) -> str:
        return "As recorded" if self.darkness is None else f"{self.darkness:g}x darker, simulated"


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[Method]
    systems: Mapping[str, System]
    runs: int = 3
    scoring: Scoring = Scoring()  # noqa: RUF009 - frozen
    input_bits: int = 0
    on_pair: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        if self.runs < 1:
            raise MfganError(f"the number of runs must be at least 1, not {self.runs}")

    def readings(self, recording: Recording, darkness: float | None) -> int:
        """How often the recording is read."""
        repeats = len(self._first_pairs(recording, darkness)) - 1
        counts = [sum(bool(m.configure(s)) for m in self.methods) for s in self.systems.values()]
        return 1 + sum(count + repeats * min(count, FINALISTS) for count in counts)

    def __call__(self, recording: Recording, darkness: float | None = None) -> Condition:
        """Runs differ in their noise on simulated night, and else in their first pair."""
        recording = as_bytes(recording, self.input_bits)
        firsts = self._first_pairs(recording, darkness)
        if recording.truth and self.systems:  # segments that do not fit: say so now
            shortest = recording.truth[firsts[-1] * len(recording.truth) // len(recording) :]
            score_trajectory(shortest, shortest, self.scoring)
        runs: dict[str, dict[str, list[Run]]] = {name: {} for name in self.systems}
        for seed, first in enumerate(firsts if self.systems else [0]):
            seen = recording if darkness is None else _shared_night(recording, darkness, seed)
            for name, system in self.systems.items():
                methods = self._finalists(runs[name]) if seed else self.methods
                for method, run in self._run_methods(methods, system, seen, first).items():
                    runs[name].setdefault(method, []).append(run)
        outcomes = {
            name: {method: Outcome.of(each) for method, each in by_method.items()}
            for name, by_method in runs.items()
        }
        on_images = [method for method in self.methods if not method.lowers_fast]
        surveys, examples = survey(self._watched(seen, threading.Event()), on_images)
        return Condition(darkness, outcomes, surveys, examples, has_identical_eyes(recording))

    def _finalists(self, runs: Mapping[str, Sequence[Run]]) -> list[Method]:
        """Untouched, the model, and the baseline whose first run was best."""
        always = UNTOUCHED.name, MODEL_NAME
        ranked = sorted(runs, key=lambda name: (name not in always, runs[name][0][0].rank))
        return [method for method in self.methods if method.name in ranked[:FINALISTS]]

    def _first_pairs(self, recording: Recording, darkness: float | None) -> Sequence[int]:
        """Where SLAM starts in each run. No run leaves out more than a third of the recording."""
        earliest = min(PAIRS_BEFORE_SLAM, len(recording) // 6)
        if darkness is not None:
            return [earliest] * self.runs
        return range(earliest, len(recording) // 3 + 1)[: self.runs]

    def _run_methods(
        self, methods: Sequence[Method], system: System, recording: Recording, first: int
    ) -> dict[str, Run]:
        stop, truth = threading.Event(), recording.truth
        systems = {m: configured for m in methods if (configured := m.configure(system))}

        def run(method: Method) -> tuple[str, Run]:
            whole = self._watched(method.enhance(recording), stop)
            late = replace(
                whole, frames=lambda: islice(whole.frames(), first, None), length=len(whole) - first
            )
            track = run_odometry(systems[method], late)
            return method.name, (score_track(truth, track, self.scoring), track)

        if not isinstance(system, OrbSlam3):  # others may race the clock
            return dict(map(run, systems))
        with ThreadPoolExecutor(max(WORKERS, FINALISTS)) as pool:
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
    if sum(eye.nbytes for eye in next(day.frames()).eyes) * len(day) > MOST_KEPT_BYTES:
        return night
    return replace(night, frames=list(night.frames()).__iter__)
