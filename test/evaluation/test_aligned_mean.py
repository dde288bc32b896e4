import numpy as np
import pytest
from made_images import day_pair, difference

from mfgan_ros.evaluation.aligned_mean import AlignedMean
from mfgan_ros.evaluation.baselines import EachEye

NOISE = 10


@pytest.fixture
def mean():
    return AlignedMean(EachEye(lambda words: words / 257))


def last_output(mean, scenes):
    rng = np.random.default_rng(0)
    for number, scene in enumerate(scenes):
        noisy = np.rint(rng.normal(scene, NOISE)).clip(0, 255).astype(np.uint8)
        output, _ = mean(noisy, noisy, number / 10)
    return output


def test_noise_falls_while_the_camera_pans(mean):
    scenes = [day_pair()[0][:, x : x + 280] for x in range(0, 30, 3)]
    assert (last_output(mean, scenes) - scenes[-1])[:, :-30].std() < 0.6 * NOISE


def test_a_lamp_that_goes_out_leaves_no_ghost(mean):
    dark, lit, lamp = day_pair()[0] // 4, day_pair()[0] // 4, np.s_[80:110, 150:180]
    lit[lamp] = 240
    assert abs((last_output(mean, [lit] * 8 + [dark]) - dark)[lamp].mean()) < 2


@pytest.mark.parametrize(("stamp", "columns"), [(5.0, 320), (-1.0, 320), (0.1, 200)])
def test_a_gap_a_loop_or_a_new_size_forgets_the_past(mean, stamp, columns):
    mean(*day_pair(0), 0.0)
    pair = [eye[:, :columns] for eye in day_pair(1)]
    assert difference(mean(*pair, stamp), pair).max() == 0
