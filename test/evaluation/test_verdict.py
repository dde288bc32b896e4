import numpy as np
import pytest

from mfgan_ros.evaluation.comparison import Condition, Outcome
from mfgan_ros.evaluation.recommendation import ADAPT, DEPLOY, LEAVE_OFF, recommend
from mfgan_ros.evaluation.score import Score
from mfgan_ros.evaluation.survey import Example, Survey
from mfgan_ros.evaluation.true_matches import TrueMatches
from mfgan_ros.evaluation.verdict import verdicts

LOST = None


def outcome(drifts):
    """A lost run has the least drift of all, as a short fragment may."""
    scores = [
        Score(0.3 if drift is LOST else 1, 0, drift is LOST, ate_m=1, t_rel_percent=drift or 0.01)
        for drift in drifts
    ]
    return Outcome.of([(score, None) for score in scores])


def verdict(**methods):
    outcomes = {name: outcome(drifts) for name, drifts in methods.items()}
    return verdicts(Condition(None, {"slam": outcomes}, {}, {}))[0]


def test_failed_runs_pull_the_median_up():
    assert outcome([1, LOST, 2, LOST, 3]).median.t_rel_percent == 3
    assert outcome([1, LOST]).median.failed


@pytest.mark.parametrize(
    ("ours", "untouched", "answer"),
    [
        ([4], [LOST], "Helps"),
        ([1], [2], "Helps"),
        ([LOST], [9], "Hurts"),
        ([2], [1], "Hurts"),
        ([LOST], [LOST], "Fails either way"),
        ([1], [1.1], "No clear difference"),
        ([1, 2, 6], [1, 3, 6], "No clear difference"),
        ([1, 1, LOST], [2, 2, 2], "No clear difference"),
    ],
)
def test_the_answer_needs_more_than_runs_vary(ours, untouched, answer):
    assert verdict(mfgan=ours, untouched=untouched).answer == answer


def test_a_better_baseline_is_named():
    assert "clahe does better" in verdict(mfgan=[3], untouched=[LOST], clahe=[1]).reason
    assert "clahe" not in verdict(mfgan=[1], untouched=[LOST], clahe=[3]).reason


def condition(drifts, counts, darkness=None):
    """Each is of the model, untouched and, if there is a third, CLAHE."""
    names = "mfgan", "untouched", "clahe"
    outcomes = {name: outcome([drift]) for name, drift in zip(names, drifts, strict=False)}
    surveys, examples = {}, {}
    for name, count in zip(names, counts, strict=False):
        surveys[name] = Survey(TrueMatches(count, 9, 1), None, None, None, None, None, [])
        examples[name] = [Example("", np.full((2, 2), count), None)]
    return Condition(darkness, {"slam": outcomes} if drifts else {}, surveys, examples)


def advice(*conditions):
    return recommend(conditions, {DEPLOY: "launch", ADAPT: "train", LEAVE_OFF: "evaluate"})


@pytest.mark.parametrize(
    ("drifts", "counts", "action"),
    [
        ([1, LOST], [90, 100], DEPLOY),
        ([1, 1], [200, 100], DEPLOY),
        ([], [200, 100, 210], DEPLOY),
        ([], [200, 100, 300], ADAPT),
        ([], [105, 100], ADAPT),
        ([], [8, 2], ADAPT),
        ([LOST, LOST], [200, 100], ADAPT),
        ([3, 1], [200, 100], ADAPT),
        ([3, 1], [90, 100], LEAVE_OFF),
        ([1, 1], [105, 100], LEAVE_OFF),
        ([LOST, LOST], [100, 100], LEAVE_OFF),
        ([], [100, 100, 300], LEAVE_OFF),
    ],
)
def test_slam_decides_the_advice_and_true_matches_where_it_cannot(drifts, counts, action):
    assert advice(condition(drifts, counts)).action == action


def test_harm_on_any_night_outweighs_help_and_simulation_is_named():
    helps, hurts = condition([1, LOST], [90, 9], 300), condition([3, 1], [90, 100], 30)
    assert advice(helps, hurts).command == "evaluate"
    assert "simulated night, 300x" in advice(condition([1, 1], [9, 9], 1), helps).reason
