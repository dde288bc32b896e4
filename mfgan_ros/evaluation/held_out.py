"""Did training help? Bad training is far worse than none, so a new model must show that it did."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED, model_method
from mfgan_ros.evaluation.disparity_shift import DISPARITY_TOLERANCE_PX
from mfgan_ros.evaluation.survey import IDENTICAL_EYES, Survey, has_identical_eyes, survey
from mfgan_ros.recordings import Recording


class Measure(NamedTuple):
    title: str
    source: str  # in a Survey
    better: int  # 1 if more is better, -1 if less
    noise: float  # a smaller change says nothing, however small the measure itself is


MEASURES = {
    "true_matches": Measure("true matches", "over_time.count", 1, 10),
    "matched_cells": Measure("matched cells", "over_time.cells", 1, 3),
    "epipolar_px": Measure("epipolar error, px", "over_time.epipolar_px", -1, 0.2),
    "stereo_matches": Measure("true stereo matches", "across_eyes.count", 1, 10),
    "disparity_shift_px": Measure(
        "disparity shift, px", "disparity_shift_px", -1, DISPARITY_TOLERANCE_PX
    ),
    "e_tmp_px": Measure("E_tmp, px", "e_tmp_px", -1, 0.1),
    "e_st_px": Measure("E_st, px", "e_st_px", -1, 0.1),
    "residual_percent": Measure("residual along the flow, %", "residual_percent", -1, 1),
}
LEAST_CHANGE_SHARE = 0.15  # a model that matches 8% fewer cells can still track better
LOST_FLOW_PX = 3.0  # flow errors above this come from fast motion, and say nothing of a model
WORSE = "WORSE"

Measures = dict[str, float]


class Judgement(NamedTuple):
    text: str  # a table and a verdict
    is_worse: bool


def compare_models(held_out: Sequence[Recording], start: Path | None, trained: Path) -> Judgement:
    """A model trained from nothing is set against the untouched images."""
    rival = "the starting model" if start else "no enhancement"
    old = model_method(StereoEnhancer(start, "cpu")) if start else UNTOUCHED
    methods = [replace(old, name=rival), model_method(StereoEnhancer(trained, "cpu"))]
    surveys = [survey(recording, methods)[0] for recording in held_out]
    before, after = (_averaged([each[name] for each in surveys]) for name in (rival, MODEL_NAME))
    lines = [f"{f'On {sum(map(len, held_out))} held-out pairs':<32}{rival:>20}{'new model':>12}"]
    for name, measure in MEASURES.items():
        if name in before and name in after:
            lines.append(f"{measure.title:<32}{before[name]:>20.2f}{after[name]:>12.2f}")
    lines += [f"{IDENTICAL_EYES}: {each.name}" for each in held_out if has_identical_eyes(each)]
    answer = verdict(before, after, rival)
    return Judgement("\n".join([*lines, f"Verdict: {answer}"]), answer.startswith(WORSE))


def verdict(before: Measures, after: Measures, rival: str) -> str:
    """Any clear loss outweighs every gain."""
    gains, losses = list[str](), list[str]()
    for name in before.keys() & after.keys():
        measure = MEASURES[name]
        if name in ("e_tmp_px", "e_st_px") and min(before[name], after[name]) > LOST_FLOW_PX:
            continue
        gain = measure.better * (after[name] - before[name])
        if abs(gain) > max(measure.noise, LEAST_CHANGE_SHARE * before[name]):
            (gains if gain > 0 else losses).append(measure.title.partition(",")[0])
    if losses:
        return f"{WORSE} than {rival} in {', '.join(sorted(losses))}. Do not deploy it."
    if gains:
        return f"better than {rival} in {', '.join(sorted(gains))}. Confirm with: mfgan evaluate"
    return f"no clear gain over {rival} in these measures. Test tracking with: mfgan evaluate"


def _averaged(surveys: Sequence[Survey]) -> Measures:
    averages = {}
    for name, measure in MEASURES.items():
        part = measure.source.partition(".")[0]
        values = [attrgetter(measure.source)(s) for s in surveys if getattr(s, part) is not None]
        if known := [value for value in values if value is not None]:
            averages[name] = mean(known)
    return averages
