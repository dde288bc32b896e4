"""What to do with the findings: deploy the model, adapt it first, or leave it off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED
from mfgan_ros.evaluation.comparison import Condition
from mfgan_ros.evaluation.disparity_shift import DISPARITY_TOLERANCE_PX
from mfgan_ros.evaluation.survey import match_counts
from mfgan_ros.evaluation.verdict import FAILS, HELPS, HURTS, verdicts

DEPLOY, ADAPT, LEAVE_OFF = "Deploy", "Adapt first", "Leave it off"
CLEAR_GAIN = 1.15  # times the true matches; samples of one clip vary by less
CLEAR_MATCHES = 10


@dataclass(frozen=True)
class Recommendation:
    action: str
    reason: str
    command: str


def recommend(conditions: Sequence[Condition], commands: Mapping[str, str]) -> Recommendation:
    """`commands` has the next one for each action. Of several nights, the most telling decides."""
    found = [(*_decide(condition), condition) for condition in conditions]
    urgency = [HURTS, HELPS, FAILS, ""]
    _, action, reason, condition = min(found, key=lambda each: urgency.index(each[0]))
    if condition.darkness is not None:
        reason += f" That is on simulated night, {condition.darkness:g}x darker: check real night."
    return Recommendation(action, reason, commands[action])


def _decide(condition: Condition) -> tuple[str, str, str]:
    """SLAM's answer if it is clear, the action, and the reason."""
    systems = {each.answer: each.system for each in verdicts(condition)}
    counts = match_counts(condition.surveys)
    ours, untouched = counts.get(MODEL_NAME, 0), counts.get(UNTOUCHED.name, 0)
    matches = f"{ours:.0f} true matches against {untouched:.0f} untouched"
    gains = _clearly_more(ours, untouched)
    if HURTS in systems:
        action = ADAPT if gains else LEAVE_OFF
        return HURTS, action, f"{systems[HURTS]} does worse with the model. It has {matches}."
    if HELPS in systems:
        return HELPS, DEPLOY, f"{systems[HELPS]} tracks better with the model. It has {matches}."
    if condition.is_unchanged:
        return "", LEAVE_OFF, "The model leaves these images as they are, as it does by day."
    if FAILS in systems:
        return FAILS, ADAPT, f"{systems[FAILS]} fails with and without the model. It has {matches}."
    shift_px = condition.surveys[MODEL_NAME].disparity_shift_px or 0
    if shift_px > DISPARITY_TOLERANCE_PX:
        return "", ADAPT, f"The model moves disparities by {shift_px:.1f} px. It has {matches}."
    if not gains:
        action = LEAVE_OFF if condition.outcomes else ADAPT
        return "", action, f"The model shows no clear gain: {matches}."
    best = max(counts, key=lambda name: counts[name])
    if _clearly_more(counts[best], ours):
        return "", ADAPT, f"The model has {matches}, but {best} has {counts[best]:.0f}."
    slam = "SLAM tracks as well as without it" if condition.outcomes else "SLAM has not been run"
    return "", DEPLOY, f"The model has {matches}. {slam}."


def _clearly_more(count: float, other: float) -> bool:
    return count > max(CLEAR_GAIN * other, other + CLEAR_MATCHES)
