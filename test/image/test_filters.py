import numpy as np
import pytest
from fake_messages import dark

from mfgan_ros.image.filters import BlurAndTone


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_flat_image_follows_the_gamma(dtype):
    image = np.full((9, 7, 3), np.iinfo(dtype).max // 5, dtype)
    left, _ = BlurAndTone(gamma=0.5)(image, image)
    assert (left.shape, left.dtype) == (image.shape, np.uint8)
    assert (left == round(255 * 0.2**0.5)).all()


def test_held_brightness_is_met_at_once_and_followed_slowly():
    image, plain = dark(320, 240), BlurAndTone()
    plain.hold(120)
    assert plain(image, image)[0].mean() == pytest.approx(120, abs=2)
    means = [plain(image * 3, image * 3)[0].mean() for _ in range(100)]
    assert means[-1] == pytest.approx(120, abs=2)
    assert abs(np.diff(means)).max() < 4
