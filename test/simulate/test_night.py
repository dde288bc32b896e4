import numpy as np
import pytest

from mfgan_ros.errors import MfganError
from mfgan_ros.simulate.night import (
    PRESETS,
    WHITE_E,
    Charge,
    Night,
    Sensor,
    expose,
    headlights,
    read_out,
    to_linear,
)

DAY = np.full((96, 128), 180, np.uint8)


def test_noise_is_shot_noise_plus_read_noise():
    light = np.full((300, 300), 100 / WHITE_E, np.float32)
    image = expose(light, Sensor(), np.zeros_like(light), np.random.default_rng(0))
    electrons = to_linear(image) * WHITE_E / 8
    assert electrons.mean() == pytest.approx(100, rel=0.01)
    assert electrons.var() == pytest.approx(100 + 3**2, rel=0.05)


def test_the_beam_lights_the_road_ahead():
    beam = headlights(100, 200)
    assert np.unravel_index(beam.argmax(), beam.shape) == (85, 100)
    assert (beam[0, 0], beam.max()) == pytest.approx((0.1, 1.0), abs=1e-3)


@pytest.mark.parametrize("sensor", PRESETS)
@pytest.mark.parametrize("day", [DAY, np.dstack([DAY] * 3)], ids=["grey", "colour"])
def test_a_seed_fixes_the_noise_and_eyes_differ(sensor, day):
    left, right = Night(100, sensor, seed=1)(day, day)
    assert (left.shape, left.dtype) == (day.shape, np.uint8)
    assert np.array_equal(left, Night(100, sensor, seed=1)(day, day)[0])
    assert not np.array_equal(left, right)
    assert Night(800, sensor)(day, day)[0].mean() < left.mean() < day.mean()


def test_a_seed_keeps_the_noise_that_the_published_results_had():
    assert Night(100)(DAY[:2, :4], DAY[:2, :4])[1].tolist() == [[4, 9, 19, 4], [26, 44, 41, 29]]


@pytest.mark.parametrize("sensor", [Sensor(), PRESETS["unseen"], Sensor(curve=2.0, black_level=16)])
def test_large_images_look_up_the_grey_levels_that_small_ones_compute(sensor):
    electrons = np.linspace(-20, 2000, 200 * 200, dtype=np.float32).reshape(200, 200)
    rows = [read_out(Charge(row[None], sensor, 2)) for row in electrons]
    assert np.array_equal(read_out(Charge(electrons, sensor, 2)), np.vstack(rows))


@pytest.mark.parametrize("arguments", [(0.5,), (float("nan"),), (100, "film")])
def test_impossible_nights_are_refused(arguments):
    with pytest.raises(MfganError):
        Night(*arguments)
