"""The answer to "does it help?", in a word and a sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED
from mfgan_ros.evaluation.comparison import Condition, Outcome, best_of
from mfgan_ros.evaluation.disparity_shift import DISPARITY_TOLERANCE_PX
from mfgan_ros.evaluation.survey import IDENTICAL_EYES, Survey, match_counts

LEAST_DRIFT_POINTS = 0.2  # ORB-SLAM3 varies by this much on the same frames
LEAST_TRACKED_POINTS = 0.02
HELPS, HURTS, FAILS = "Helps", "Hurts", "Fails either way"
ANSWERS = {1: HELPS, 0: "No clear difference", -1: HURTS}


@dataclass(frozen=True)
class Verdict:
    condition: str
    system: str
    answer: str
    reason: str


def verdicts(condition: Condition) -> list[Verdict]:
    found = _verdicts(condition)
    if condition.identical_eyes:
        return [replace(each, reason=f"{IDENTICAL_EYES}. {each.reason}") for each in found]
    return found


def _verdicts(condition: Condition) -> list[Verdict]:
    if not condition.outcomes:
        return [Verdict(condition.title, "no SLAM run", "Unknown", _on_images(condition.surveys))]
    return [
        Verdict(condition.title, system, *_on_tracks(outcomes))
        for system, outcomes in condition.outcomes.items()
    ]


def _on_tracks(outcomes: Mapping[str, Outcome]) -> tuple[str, str]:
    ours, untouched = outcomes[MODEL_NAME], outcomes[UNTOUCHED.name]
    answer = ANSWERS[_compare(ours, untouched)]
    reason = f"Enhanced: {_summary(ours)}. Untouched: {_summary(untouched)}."
    if ours.median.failed and untouched.median.failed:
        answer = FAILS
    best = best_of(outcomes)
    if best != UNTOUCHED.name and _compare(outcomes[best], ours) > 0:
        reason += f" The baseline {best} does better: {_summary(outcomes[best])}."
    if ours.median.ate_m is None:
        reason += (
            " Without ground truth, a track that is wrong cannot be told from one that is right."
        )
    return answer, reason


def _compare(one: Outcome, other: Outcome) -> int:
    """1 if `one` is better by more than runs vary, -1 if it is worse, else 0."""
    a, b = one.median, other.median
    if a.failed or b.failed:
        return b.failed - a.failed
    if a.t_rel_percent is None or b.t_rel_percent is None:
        gain, margin = a.tracked_share - b.tracked_share, LEAST_TRACKED_POINTS
    else:
        gain = b.t_rel_percent - a.t_rel_percent
        margin = max(LEAST_DRIFT_POINTS, _spread(one) / 2, _spread(other) / 2)
    sign = (gain > margin) - (gain < -margin)
    return 0 if sign * (other.failures - one.failures) < 0 else sign  # the signs disagree


def _spread(outcome: Outcome) -> float:
    drifts = outcome.drifts_percent or [0.0]
    return max(drifts) - min(drifts)


def _summary(outcome: Outcome) -> str:
    score = outcome.median
    drift = "" if score.t_rel_percent is None else f"{score.t_rel_percent:.2f}% drift, "
    return (
        f"{drift}{score.tracked_share:.0%} tracked, {score.restarts} restarts, "
        f"{outcome.failures} of {len(outcome.scores)} runs failed"
    )


def _on_images(surveys: Mapping[str, Survey]) -> str:
    counts = match_counts(surveys)
    advice = "Only SLAM can tell more, and it needs a calibrated video."
    if not counts:
        return advice
    ours, best = surveys[MODEL_NAME], max(counts, key=lambda name: counts[name])
    reason = (
        f"True matches {'over time' if ours.over_time else 'across the eyes'}: "
        f"{counts[MODEL_NAME]:.0f} enhanced, {counts[UNTOUCHED.name]:.0f} untouched"
    )
    if best not in (MODEL_NAME, UNTOUCHED.name):
        reason += f", {counts[best]:.0f} with {best}"
    if (ours.disparity_shift_px or 0) > DISPARITY_TOLERANCE_PX:
        reason += f", but disparities moved by {ours.disparity_shift_px:.1f} px"
    return f"{reason}. {advice}"
