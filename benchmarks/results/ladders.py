"""How dark it may get before each method loses the track."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import mean

from benchmarks.results.bench import Bench
from benchmarks.results.methods import without_past
from benchmarks.results.scenes import Scene
from benchmarks.results.section import Section
from benchmarks.results.tracking import SCORING, Run
from mfgan_ros.evaluation.baselines import ALIGNED_GAMMA, UNTOUCHED, Method

STEPS = (50, 70, 100, 140, 200, 280, 400, 560, 800, 1120, 1600)
TARGETS = {"orbslam3": 1120, "dso": 560}
# A climb begins near its likely end, because a step that holds costs ten times one that fails.
START = {"orbslam3": 280, "dso": 200}
START_WITH_PAST = {"orbslam3": 800, "dso": 400}
MUST_TRACK = 3


@dataclass(frozen=True)
class Ladder:
    bench: Bench
    system: str
    nights: Sequence[tuple[Scene, int]]  # four days with a noise seed each, the short ones first
    sensor: str = "reference"
    cold: bool = False
    tried: dict[tuple[str, int], list[Run]] = field(default_factory=dict)

    @classmethod
    def on_kitti(cls, bench: Bench, system: str, cold: bool = False) -> "Ladder":
        days = [bench.scenes.kitti("06"), bench.scenes.kitti("39")]
        return cls(bench, system, [(day, seed) for day in days for seed in (0, 1)], cold=cold)

    @property
    def single_frame_baselines(self) -> list[Method]:
        system = self.bench.systems[self.system]
        return [m for m in self.bench.baselines if not m.uses_past and m.configure(system)]

    def step(self, method: Method, darkness: int, whole: bool = False) -> list[Run]:
        """The step's four runs, or unless `whole` only as many as settle it."""
        runs: list[Run] = []
        for day, seed in self.nights:
            if not whole and (_holds(runs) or failures(runs) > len(self.nights) - MUST_TRACK):
                break
            night = self.bench.scenes.night(day, darkness, self.sensor, seed)
            runs.append(self.bench.run(self.system, method, night, cold=self.cold))
        self.tried[method.name, darkness] = runs
        return runs

    def limit(self, method: Method) -> int:
        """0 if even the first step fails."""
        return self.leaders([method])[0]

    def leaders(self, methods: list[Method], ties: bool = True) -> tuple[int, list[Method]]:
        """The highest limit, and who reaches it: down to a step that holds, then up.

        Without `ties`, one method settles a step that lies below a step where all have failed.
        """

        def holding(candidates: list[Method], index: int, most: int | None = None) -> list[Method]:
            return list(islice((m for m in candidates if _holds(self.step(m, STEPS[index]))), most))

        starts = START_WITH_PAST if methods[0].uses_past else START
        index = STEPS.index(starts[self.system])
        leaders = holding(methods, index)
        while not leaders:
            if index == 0:
                return 0, methods
            index -= 1
            leaders = holding(methods, index, most=None if ties else 1)
        while index + 1 < len(STEPS) and (left := holding(leaders, index + 1)):
            index, leaders = index + 1, left
        return STEPS[index], leaders

    def row(self, method: Method) -> list[str]:
        """The runs that were made. A baseline that cannot beat the best has no exact limit."""
        steps = {darkness: self.tried.get((method.name, darkness), []) for darkness in STEPS}
        cells = [f"{len(r) - failures(r)}/{len(r)}" if r else "" for r in steps.values()]
        held = [darkness for darkness, runs in steps.items() if _holds(runs)]
        limit = f"{max(held)}x" if held else f"under {min(d for d in steps if steps[d])}x"
        return [method.name, *cells, f"**{limit}**"]


def limits(bench: Bench, system: str) -> Section:
    ladder = Ladder.on_kitti(bench, system)
    theirs, best = ladder.leaders(ladder.single_frame_baselines, ties=False)
    for method in UNTOUCHED, ALIGNED_GAMMA:
        ladder.limit(method)
    daylight = mean(capped_drift(bench.run(system, UNTOUCHED, day)) for day, _ in ladder.nights)
    looks = {model: ladder.limit(model) for model in (bench.model, bench.model_for(system))}
    ours = looks[bench.model_for(system)]
    section = Section(["Runs that track", *map(_times, STEPS), "Limit"])
    section.rows += map(ladder.row, [*ladder.single_frame_baselines, ALIGNED_GAMMA, *looks])
    section.target(ours >= TARGETS[system], f"a limit of {TARGETS[system]}x: {_times(ours)}")
    section.target(
        ours >= max(2 * theirs, STEPS[0]),
        f"a limit at least twice the best single-frame baseline's: {_times(ours)} against "
        f"{_times(theirs)} ({', '.join(method.name for method in best)})",
    )
    if system == "orbslam3" and theirs:
        runs = ladder.step(bench.model, theirs, whole=True)
        drift = mean(map(capped_drift, runs))
        section.target(
            not failures(runs) and drift <= 1.5 * daylight,
            f"at {theirs}x, drift within 1.5 times daylight's: {drift:.2f}% against "
            f"{daylight:.2f}%, with {failures(runs)} of four runs failed",
        )
    return section


def past(bench: Bench) -> Section:
    """What the earlier pairs are worth: to a tracker that starts without them, and throughout."""

    def warm_and_cold(system: str, method: Method) -> list[int]:
        return [Ladder.on_kitti(bench, system, cold).limit(method) for cold in (False, True)]

    section = Section(["System", "Method", "Limit", "From a cold start", "With no past"])
    for system in bench.systems:
        reached = warm_and_cold(system, ALIGNED_GAMMA)
        section.rows.append([system, ALIGNED_GAMMA.name, *map(_times, reached), ""])
    for system in bench.systems:
        model = bench.model_for(system)
        warm, cold = warm_and_cold(system, model)
        alone = Ladder.on_kitti(bench, system).limit(without_past(model))
        section.rows.append([system, model.name, *map(_times, (warm, cold, alone))])
        section.target(
            warm > 0 and 2 * alone <= warm,
            f"with {system} and no past, half the limit or less: {_times(alone)} against "
            f"{_times(warm)}",
        )
    return section


def unseen_sensor(bench: Bench) -> Section:
    nights = [(bench.scenes.kitti("06"), seed) for seed in range(4)]
    return _around_the_limit([Ladder(bench, name, nights, "unseen") for name in bench.systems])


def sharp_turns(bench: Bench) -> Section:
    nights = [(bench.scenes.drive(town), seed) for seed in (0, 1) for town in (0, 1)]
    return _around_the_limit([Ladder(bench, name, nights) for name in bench.systems])


def _around_the_limit(ladders: list[Ladder]) -> Section:
    section = Section(["System", "Best baseline", "Its limit", "Steps", "It fails", "mfgan fails"])
    rivals = list(map(_best_baseline, ladders))
    for ladder, (best, limit, steps) in zip(ladders, rivals, strict=True):
        model = ladder.bench.model_for(ladder.system)
        theirs, ours = (_failures_on(ladder, each, steps) for each in (best, model))
        counts = [f"{count} of {len(steps) * len(ladder.nights)}" for count in (theirs, ours)]
        shown = ", ".join(map(_times, steps))
        section.rows.append([ladder.system, best.name, _times(limit), shown, *counts])
        section.target(
            2 * ours <= theirs,
            f"with {ladder.system}, at most half the best single-frame baseline's failed runs: "
            f"{ours} against {theirs}",
        )
    return section


def _best_baseline(ladder: Ladder) -> tuple[Method, int, Sequence[int]]:
    """Of those with the highest limit, the one that fails least there and one step further."""
    limit, leaders = ladder.leaders(ladder.single_frame_baselines)
    index = STEPS.index(limit) if limit else 0
    steps = STEPS[max(0, index - 1) : index + 2]
    best = min(leaders, key=lambda method: _failures_on(ladder, method, STEPS[index : index + 2]))
    return best, limit, steps


def capped_drift(run: Run) -> float:
    """A failed run counts as the threshold, which it is known to exceed."""
    return (run.drift_percent or 0.0) if run.tracks else SCORING.max_drift_percent


def failures(runs: list[Run]) -> int:
    return sum(not run.tracks for run in runs)


def _failures_on(ladder: Ladder, method: Method, steps: Sequence[int]) -> int:
    return sum(failures(ladder.step(method, darkness, whole=True)) for darkness in steps)


def _holds(runs: list[Run]) -> bool:
    return len(runs) - failures(runs) >= MUST_TRACK


def _times(darkness: int) -> str:
    return f"{darkness}x" if darkness else f"under {STEPS[0]}x"
