import numpy as np
import pytest

from benchmarks.results import moving_scenes as scenes
from mfgan_ros.evaluation.baselines import UNTOUCHED, EachEye


class Lagging:
    """Keeps a fifth of its last output, unaligned."""

    last = None

    def __call__(self, left, right, stamp):
        pair = np.array([left, right], float)
        self.last = pair if self.last is None else 0.2 * self.last + 0.8 * pair
        return self.last


def test_untouched_images_are_well_within_every_bound():
    car = scenes.crossing(UNTOUCHED.make_enhancer, scenes.CAR, repeats=2)
    street = scenes.stop_and_go(UNTOUCHED.make_enhancer, 12)
    assert max(car.trail_percent, street.creep_percent) < scenes.MOST_TRAIL_PERCENT / 2
    offsets = car.offset_px, street.standing_offset_px, street.leaving_offset_px
    assert max(offsets) < 0.6 * scenes.MOST_OFFSET_PX


def test_an_unaligned_past_shows_as_a_trail_and_as_lag():
    assert scenes.crossing(Lagging, scenes.LAMP, repeats=2).trail_percent == pytest.approx(
        20, abs=3
    )
    assert scenes.stop_and_go(Lagging, 3).leaving_offset_px > scenes.MOST_OFFSET_PX


def test_a_shifted_output_shows_as_an_offset():
    shifted = scenes.stop_and_go(lambda: EachEye(lambda eye: np.roll(eye, 1, axis=0)), 3)
    assert shifted.standing_offset_px == pytest.approx(1, abs=0.2)


def test_a_picture_that_brightens_by_itself_shows_as_creep():
    def brightening(left, right, stamp):
        return left * (1 + stamp / 10), right * (1 + stamp / 10)

    assert scenes.stop_and_go(lambda: brightening, 3).creep_percent > scenes.MOST_CREEP_PERCENT
