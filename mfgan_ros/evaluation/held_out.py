"""Did training help? Bad training is far worse than none, so a new model must show that it did."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mean

from mfgan_ros.enhancer import StereoEnhancer
from mfgan_ros.evaluation.baselines import UNTOUCHED
from mfgan_ros.evaluation.image_measures import DISPARITY_TOLERANCE_PX
from mfgan_ros.evaluation.survey import Survey, Surveyor, take_samples
from mfgan_ros.recordings import Recording

TITLES = {
    "matched_cells": "matched cells",
    "disparity_shift_px": "disparity shift, px",
    "e_tmp_px": "E_tmp, px",
    "e_st_px": "E_st, px",
    "residual_percent": "residual along the flow, %",
}
LEAST_CHANGE_SHARE = 0.15  # a model that matches 8% fewer cells can still track better
LEAST_CHANGE_PX = 0.1  # the flow itself is no finer
LOST_FLOW_PX = 3.0  # errors above this come from fast motion or gaps, and say nothing of a model

Measures = dict[str, float]


def compare_models(held_out: Sequence[Recording], start: Path | None, trained: Path) -> str:
    """A table and a verdict. A model trained from nothing is set against the untouched images."""
    rival = "the starting model" if start else "no enhancement"
    makers = [
        partial(StereoEnhancer, model, "cpu") if model else UNTOUCHED.make_enhancer
        for model in (start, trained)
    ]
    surveyors = [(Surveyor(take_samples(recording)), recording) for recording in held_out]
    before, after = (
        _averaged([measure(take_samples(night.enhanced(make))) for measure, night in surveyors])
        for make in makers
    )
    lines = [f"{f'On {sum(map(len, held_out))} held-out pairs':<32}{rival:>20}{'new model':>12}"]
    for name, title in TITLES.items():
        if name in before and name in after:
            lines.append(f"{title:<32}{before[name]:>20.2f}{after[name]:>12.2f}")
    lines.append(f"Verdict: {verdict(before, after, rival)}")
    return "\n".join(lines)


def verdict(before: Measures, after: Measures, rival: str) -> str:
    """Any clear loss outweighs every gain."""
    gains, losses = list[str](), list[str]()
    for name in TITLES.keys() & before.keys() & after.keys() - {"disparity_shift_px"}:
        low, high = sorted([before[name], after[name]])
        if name.endswith("_px") and (low > LOST_FLOW_PX or high - low < LEAST_CHANGE_PX):
            continue
        change = (after[name] - before[name]) * (1 if name == "matched_cells" else -1)
        if abs(change) > LEAST_CHANGE_SHARE * before[name]:
            (gains if change > 0 else losses).append(TITLES[name].partition(",")[0])
    # In heavy noise the input's own disparities are unsure, and every model seems to move them.
    old_shift, new_shift = (each.get("disparity_shift_px", 0) for each in (before, after))
    if new_shift > old_shift + DISPARITY_TOLERANCE_PX:
        losses.append("disparities")
    if losses:
        return f"WORSE than {rival} in {', '.join(sorted(losses))}. Do not deploy it."
    if gains:
        return f"better than {rival} in {', '.join(sorted(gains))}. Confirm with: mfgan evaluate"
    return f"no clear gain over {rival} in these measures. Test tracking with: mfgan evaluate"


def _averaged(surveys: Sequence[Survey]) -> Measures:
    values = {name: [getattr(survey, name) for survey in surveys] for name in TITLES}
    known = {name: [value for value in each if value is not None] for name, each in values.items()}
    return {name: mean(each) for name, each in known.items() if each}
