"""Enhancement must do no harm by day, or when the light changes."""

from statistics import mean, stdev

from benchmarks.results.bench import Bench
from benchmarks.results.ladders import capped_drift
from benchmarks.results.section import Section
from benchmarks.results.tracking import Run
from mfgan_ros.evaluation.baselines import UNTOUCHED, Method

RUNS = 10  # each starts one pair later, since repeats on the same frames hardly differ
MARGIN_POINTS = 0.05
TUNNEL_DARKNESS = 100


def daylight(bench: Bench) -> Section:
    day = bench.scenes.kitti("06")
    tunnel = bench.scenes.tunnel(bench.scenes.kitti("39"), TUNNEL_DARKNESS)

    def measure(system: str, method: Method) -> tuple[list[float], Run]:
        drifts = [capped_drift(bench.run(system, method, day, first)) for first in range(RUNS)]
        return drifts, bench.run(system, method, tunnel, first=0)

    untouched = {system: measure(system, UNTOUCHED) for system in bench.systems}
    section = Section(["System", "Method", "Daylight drift", "Day, night, day"])
    for system, (their_drifts, their_run) in untouched.items():
        model = bench.model_for(system)
        our_drifts, our_run = measure(system, model)
        ours, theirs = mean(our_drifts), mean(their_drifts)
        error = stdev(a - b for a, b in zip(our_drifts, their_drifts, strict=True)) / RUNS**0.5
        section.rows.append([system, UNTOUCHED.name, f"{theirs:.2f}%", _outcome(their_run)])
        section.rows.append([system, model.name, f"{ours:.2f}%", _outcome(our_run)])
        section.target(
            ours <= theirs + MARGIN_POINTS,
            f"with {system}, daylight drift at most {MARGIN_POINTS} points above untouched: "
            f"{ours:.2f}% against {theirs:.2f}%, with a standard error of {error:.2f}",
        )
        section.target(
            our_run.tracks and not our_run.restarts,
            f"with {system}, the track holds from day to night and back",
        )
    return section


def _outcome(run: Run) -> str:
    if not run.tracks:
        return "fails"
    return (
        f"{run.drift_percent:.2f}% drift, {run.tracked_share:.0%} tracked, {run.restarts} restarts"
    )
