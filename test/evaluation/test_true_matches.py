import cv2
import numpy as np
import pytest
from made_images import day_pair

from mfgan_ros.evaluation.baselines import UNTOUCHED
from mfgan_ros.evaluation.excerpts import excerpts
from mfgan_ros.evaluation.true_matches import FEATURES, Referee, TrueMatches, spread_features
from mfgan_ros.recordings import Recording, StereoFrame


@pytest.fixture(scope="module")
def views():
    return day_pair(0)[0], day_pair(1)[0]


@pytest.fixture(scope="module")
def referee(views):
    return Referee(*views)


def test_matches_count_only_where_they_follow_the_true_motion(views, referee):
    first, second = views
    assert referee(first, second).count > 300
    assert referee(first, np.roll(second, 12, axis=0)).count < 5


def test_the_epipolar_error_shows_a_shift_that_the_count_forgives():
    left, right = day_pair()
    referee = Referee(left, right)
    level, raised = referee(left, right), referee(left, np.roll(right, 2, axis=0))
    assert raised.count > level.count / 2
    assert level.epipolar_px < 0.5 and raised.epipolar_px == pytest.approx(2, abs=0.5)


def test_cells_count_spread_and_not_a_crowd_at_one_lamp(views, referee):
    lit = np.zeros_like(views[0])
    lit[70:110, 130:200] = 1
    assert 0 < referee(*(view * lit for view in views)).cells <= 6 < referee(*views).cells


def test_blank_images_have_no_matches(views):
    blank = 0 * views[0]
    assert Referee(blank, blank)(blank, blank) == TrueMatches(0, 0, None)


def test_noise_takes_its_share_of_a_fixed_budget(views):
    noise = np.random.default_rng(0).normal(128, 10, (480, 640)).astype(np.uint8)
    noise[:, :320] = cv2.resize(views[0], (320, 480))
    points, _ = spread_features(noise)
    assert 0.9 * FEATURES < len(points) <= FEATURES + 4
    assert (points[:, 0] > 330).mean() > 0.25


def test_an_excerpt_stops_at_a_gap_and_its_two_runs_share_no_pair():
    image = np.zeros((4, 4), np.uint8)
    pairs = [StereoFrame(image, image, (n + 20 * (n > 29)) * 10**8, str(n)) for n in range(40)]
    middle, before_gap, after_gap = excerpts(Recording("", pairs.__iter__, 40), [13, 28, 31], gap=2)
    assert (middle.past, middle.future) == (pairs[1:14], pairs[15:28])
    assert (middle.forward(UNTOUCHED)[0].name, middle.backward(UNTOUCHED).name) == ("13", "15")
    assert (before_gap.future, after_gap.past) == ([], pairs[30:32])
