"""A rendered office lit by a few lamps: dark, but free of noise."""

from benchmarks.results.bench import Bench
from benchmarks.results.section import Section
from benchmarks.results.tracking import track_tsukuba
from mfgan_ros.evaluation.baselines import Method
from mfgan_ros.evaluation.score import Score

RUNS = 3  # of the model, and of the baseline whose first run is best; each starts one pair later


def tsukuba(bench: Bench) -> Section:
    def median_run(method: Method, count: int) -> Score:
        system, folder = bench.systems["orbslam3"], bench.data / "tsukuba"
        runs = [
            Score(**bench.measure(method, f"tsukuba {first}", track_tsukuba, system, folder, first))
            for first in range(count)
        ]
        return sorted(runs, key=lambda run: run.rank)[count // 2]

    scores = {method: median_run(method, 1) for method in bench.baselines}
    best = min(scores, key=lambda method: scores[method].rank)
    theirs = scores[best] = median_run(best, RUNS)
    ours = scores[bench.model] = median_run(bench.model, RUNS)
    section = Section(["Method", "ATE", "Tracked", "Restarts"])
    for method, score in scores.items():
        cells = [f"{score.ate_m:.3f} m", f"{score.tracked_share:.1%}", score.restarts]
        section.rows.append([method.name, *cells])
    section.target(
        ours.rank <= theirs.rank and ours.tracked_share >= theirs.tracked_share,
        f"ATE and tracked share at least as good as the best baseline's: {ours.ate_m:.3f} m and "
        f"{ours.tracked_share:.1%} against {theirs.ate_m:.3f} m and {theirs.tracked_share:.1%} "
        f"({best.name})",
    )
    return section
