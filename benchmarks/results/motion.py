"""Does the past leave trails, creep or lag? Lag would bias the odometry."""

from dataclasses import astuple

from benchmarks.results import moving_scenes as scenes
from benchmarks.results.bench import Bench
from benchmarks.results.section import Section
from mfgan_ros.evaluation.baselines import ALIGNED_GAMMA, UNTOUCHED, Method

STANDSTILL_S = 600
FIGURES = (  # in the order of `_run`
    ("the trail of a crossing car", scenes.MOST_TRAIL_PERCENT, "%"),
    ("the car's offset", scenes.MOST_OFFSET_PX, " px"),
    ("the trail of a moving lamp", scenes.MOST_TRAIL_PERCENT, "%"),
    ("the lamp's offset", scenes.MOST_OFFSET_PX, " px"),
    ("creep in ten minutes of standstill", scenes.MOST_CREEP_PERCENT, "%"),
    ("the street's offset after them", scenes.MOST_OFFSET_PX, " px"),
    ("its offset while driving off", scenes.MOST_OFFSET_PX, " px"),
)


def motion(bench: Bench) -> Section:
    """The untouched column shows how much of each figure is the noise of measuring it."""
    found = {m.name: bench.measure(m, "motion", _run) for m in (UNTOUCHED, ALIGNED_GAMMA)}
    ours = found[bench.model.name] = bench.measure(bench.model, "motion", _run)
    section = Section(["", *found])
    for row, (title, most, unit) in enumerate(FIGURES):
        section.rows.append([title.capitalize(), *(f"{f[row]:.2f}{unit}" for f in found.values())])
        section.target(ours[row] <= most, f"{title}, at most {most:g}{unit}: {ours[row]:.2f}{unit}")
    return section


def _run(method: Method) -> list[float]:
    return [
        *astuple(scenes.crossing(method.make_enhancer, scenes.CAR)),
        *astuple(scenes.crossing(method.make_enhancer, scenes.LAMP)),
        *astuple(scenes.stop_and_go(method.make_enhancer, STANDSTILL_S)),
    ]
