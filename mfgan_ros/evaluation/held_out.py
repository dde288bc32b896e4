"""Did training help? Bad training is far worse than none, so a new model must show that it did."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from pathlib import Path
from statistics import mean
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.stats import median_abs_deviation

from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED, model_method
from mfgan_ros.evaluation.disparity_shift import DISPARITY_TOLERANCE_PX
from mfgan_ros.evaluation.survey import IDENTICAL_EYES, Survey, has_identical_eyes, survey
from mfgan_ros.evaluation.true_matches import Referee, TrueMatches
from mfgan_ros.image import Image, as_pair, eyes_of
from mfgan_ros.recordings import Recording

View = TypeVar("View")


class Measure(NamedTuple):
    title: str
    source: str  # in a Survey, if it has this measure
    better: int  # 1 if more is better, -1 if less
    noise: float  # a smaller change says nothing, however small the measure itself is


MEASURES = {
    "true_matches": Measure("true matches", "over_time.count", 1, 10),
    "matched_cells": Measure("matched cells", "over_time.cells", 1, 3),
    "epipolar_px": Measure("epipolar error, px", "over_time.epipolar_px", -1, 0.2),
    "stereo_matches": Measure("true stereo matches", "across_eyes.count", 1, 10),
    "darker_matches": Measure("true matches when darker", "", 1, 10),
    "darker_cells": Measure("matched cells when darker", "", 1, 3),
    "disparity_shift_px": Measure(
        "disparity shift, px", "disparity_shift_px", -1, DISPARITY_TOLERANCE_PX
    ),
    "e_tmp_px": Measure("E_tmp, px", "e_tmp_px", -1, 0.1),
    "e_st_px": Measure("E_st, px", "e_st_px", -1, 0.1),
    "residual_percent": Measure("residual along the flow, %", "residual_percent", -1, 1),
}
LEAST_CHANGE_SHARE = 0.15  # a model that matches 8% fewer cells can still track better
LOST_FLOW_PX = 3.0  # flow errors above this come from fast motion, and say nothing of a model
DIMMED = 0.4  # of the grey levels
WORSE, STARTING_MODEL = "WORSE", "the starting model"

Measures = dict[str, float]


class Judgement(NamedTuple):
    text: str  # a table and a verdict
    is_worse: bool


class Trial:
    """True matches at several places of one clip, which is (frames, eyes, height, width).

    One run forward and one backward serve them all, and the two views of a match share no input.
    """

    def __init__(self, clip: Image, firsts: Sequence[int], gap: int, period_s: float) -> None:
        self._clip, self._firsts, self._gap, self.period_s = clip, firsts, gap, period_s
        self._over_time = [Referee(clip[at, 0], clip[at + gap, 0]) for at in firsts]
        self._across_eyes = [Referee(*clip[at]) for at in firsts if clip.shape[1] == 2]

    def darker(self) -> "Trial":
        """With less light, and about as much noise. The referees keep the clearer views."""
        rng, trial = np.random.default_rng(0), copy(self)
        noise = median_abs_deviation(np.diff(self._clip[0] * 1.0), None, scale="normal") / 2**0.5

        def dimmed(eyes: Image) -> Image:
            return rng.normal(DIMMED * eyes, noise).round().clip(0, 255).astype(np.uint8)

        trial._clip = np.array(list(map(dimmed, self._clip)))
        return trial

    def views(self, run: Callable[[Image, float], Iterable[View]]) -> list[tuple[View, View]]:
        """What `run(clip, period_s)` yields for the two frames at each place."""
        firsts, last = self._firsts, len(self._clip) - 1 - self._gap
        forward = run(self._clip[: firsts[-1] + 1], self.period_s)
        backward = run(self._clip[firsts[0] + self._gap :][::-1], self.period_s)
        earlier = [view for at, view in enumerate(forward) if at in firsts]
        later = [view for at, view in enumerate(backward) if last - at in firsts]
        return list(zip(earlier, reversed(later), strict=True))

    def matches(
        self, images: Sequence[tuple[Sequence[Image], Sequence[Image]]]
    ) -> tuple[list[TrueMatches], list[TrueMatches]]:
        """Over time and across the eyes, from each place's two enhanced views."""
        over_time = [
            judge(a[0], b[0]) for judge, (a, b) in zip(self._over_time, images, strict=True)
        ]
        return over_time, [
            judge(*a) for judge, (a, _) in zip(self._across_eyes, images, strict=False)
        ]


def measure_model(model: Path, trials: Sequence[Trial]) -> Measures:
    """Through the export that the CPU runtime runs."""
    enhancer = StereoEnhancer(model, "cpu")

    def run(clip: Image, period_s: float) -> Iterable[Sequence[Image]]:
        enhancer.reset()
        for number, eyes in enumerate(clip):
            yield eyes_of(*enhancer(*as_pair(eyes), number * period_s))

    return summed_up(trial.matches(trial.views(run)) for trial in trials)


def summed_up(matches: Iterable[tuple[list[TrueMatches], list[TrueMatches]]]) -> Measures:
    over_time, across_eyes = ([*chain(*parts)] for parts in zip(*matches, strict=True))
    found = TrueMatches.averaged(over_time)
    measures = {"true_matches": found.count, "matched_cells": found.cells}
    if found.epipolar_px is not None:
        measures["epipolar_px"] = found.epipolar_px
    if across_eyes:
        measures["stereo_matches"] = TrueMatches.averaged(across_eyes).count
    return measures


def compare_models(held_out: Sequence[Recording], start: Path | None, trained: Path) -> Judgement:
    """A model trained from nothing is set against the untouched images."""
    rival = STARTING_MODEL if start else "no enhancement"
    old = model_method(StereoEnhancer(start, "cpu")) if start else UNTOUCHED
    methods = [replace(old, name=rival), model_method(StereoEnhancer(trained, "cpu"))]
    surveys = [survey(recording, methods)[0] for recording in held_out]
    before, after = (_averaged([each[name] for each in surveys]) for name in (rival, MODEL_NAME))
    lines = [table(before, after, sum(map(len, held_out)), rival)]
    lines += [f"{IDENTICAL_EYES}: {each.name}" for each in held_out if has_identical_eyes(each)]
    answer = verdict(before, after, rival)
    return Judgement("\n".join([*lines, f"Verdict: {answer}"]), answer.startswith(WORSE))


def table(before: Measures, after: Measures, frames: int, rival: str) -> str:
    lines = [f"{f'On {frames} held-out frames':<32}{rival:>20}{'new model':>12}"]
    for name, measure in MEASURES.items():
        if name in before and name in after:
            lines.append(f"{measure.title:<32}{before[name]:>20.2f}{after[name]:>12.2f}")
    return "\n".join(lines)


def changes(before: Measures, after: Measures, least_share: float) -> tuple[list[str], list[str]]:
    """The titles of the measures that have clearly gained, and of those that have clearly lost."""
    gains, losses = list[str](), list[str]()
    for name in sorted(before.keys() & after.keys()):
        measure = MEASURES[name]
        if name in ("e_tmp_px", "e_st_px") and min(before[name], after[name]) > LOST_FLOW_PX:
            continue
        gain = measure.better * (after[name] - before[name])
        if abs(gain) > max(measure.noise, least_share * before[name]):
            (gains if gain > 0 else losses).append(measure.title.partition(",")[0])
    return gains, losses


def verdict(before: Measures, after: Measures, rival: str) -> str:
    """Any clear loss outweighs every gain."""
    gains, losses = changes(before, after, LEAST_CHANGE_SHARE)
    if losses:
        return f"{WORSE} than {rival} in {', '.join(losses)}. Do not deploy it."
    if gains:
        return f"better than {rival} in {', '.join(gains)}. Confirm with: mfgan evaluate"
    return f"no clear gain over {rival} in these measures. Test tracking with: mfgan evaluate"


def _averaged(surveys: Sequence[Survey]) -> Measures:
    averages = {}
    for name, measure in MEASURES.items():
        part = measure.source.partition(".")[0]
        values = [
            attrgetter(measure.source)(s) for s in surveys if getattr(s, part, None) is not None
        ]
        if known := [value for value in values if value is not None]:
            averages[name] = mean(known)
    return averages
