import cv2
import numpy as np
import pytest
from made_images import day_pair, difference

from mfgan_ros import StereoEnhancer
from mfgan_ros.image.bit_depth import BitDepth
from mfgan_ros.odometry.pixels import as_bytes
from mfgan_ros.recordings import Recording, StereoFrame


def scene(signal=60, black=0, seed=0):
    """Linear light with a little noise."""
    light = (day_pair()[0] / 255) ** 2.2
    noise = np.random.default_rng(seed).normal(0, signal / 60, light.shape)
    return (black + (signal * light + noise).clip(0, signal)).astype(np.uint16)


def converted(frames, input_bits=0):
    to_bytes = BitDepth(input_bits)
    return np.array([to_bytes(frame, frame)[0] for frame in frames])


def changed(image, where, value):
    image = image.copy()
    image[where] = value
    return image


@pytest.mark.parametrize(
    "signal, black, input_bits", [(60, 240, 0), (60, 240, 12), (600, 64, 0), (960, 4096, 0)]
)
def test_black_level_changes_nothing(signal, black, input_bits):
    plain, raised = (
        converted([scene(signal, level, seed) for seed in range(5)], input_bits)
        for level in (0, black)
    )
    assert np.array_equal(plain, raised)


def test_black_border_does_not_hide_the_black_level():
    bordered = changed(scene(black=240), np.s_[:, :20], 0)
    assert difference(*converted([bordered]), *converted([scene()]))[:, 20:].mean() < 1


ACCIDENTS = {
    "hot pixel": (np.s_[50, 50], 65535),
    "white frame": (np.s_[:], 4095),
    "full frame": (np.s_[:], 65535),
    "black frame": (np.s_[:], 0),
    "torn frame": (np.s_[150:], 65535),
    "glare": (np.s_[:40], 4095),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
@pytest.mark.parametrize("black", [0, 240])
@pytest.mark.parametrize("start, length", [(6, 1), (6, 3)])
def test_an_accident_is_over_within_five_frames(accident, black, start, length):
    frames = [scene(black=black, seed=seed) for seed in range(16)]
    expected = converted(frames)
    for at in range(start, start + length):
        frames[at] = changed(frames[at], *ACCIDENTS[accident])
    after = np.s_[start + length + 4 :]
    assert difference(converted(frames)[after], expected[after]).max() == 0


@pytest.mark.parametrize("accident", ACCIDENTS)
@pytest.mark.parametrize("length, recovery", [(1, 5), (30, 30)])
def test_a_stream_that_starts_badly_recovers(accident, length, recovery):
    image = scene(black=240)
    frames = [changed(image, *ACCIDENTS[accident])] * length + [image] * recovery
    assert np.array_equal(converted(frames)[-1], converted([image])[0])


def test_stuck_pixels_and_a_row_of_metadata_do_not_set_the_depth():
    mosaic = changed(changed(scene(), np.s_[7::31, 5::29], 65535), 0, 50_000)
    stuck, clean = (cv2.cvtColor(each, cv2.COLOR_BayerBG2BGR) for each in (mosaic, scene()))
    assert np.median(difference(converted([stuck]), converted([clean]))) == 0


@pytest.mark.parametrize("pattern", ["0101010101", "1000000000", "0001111111111110000"])
def test_a_lamp_leaves_the_rest_as_bright(pattern):
    lit = changed(scene(), np.s_[:30, :30], 4095)
    rest = converted([lit if on == "1" else scene() for on in pattern])[:, 30:]
    assert (rest == rest[0]).all()


def test_a_large_light_that_flickers_changes_the_depth_once():
    rest = converted([scene(), changed(scene(), *ACCIDENTS["glare"])] * 10)[1:, 40:]
    assert (rest == rest[0]).all()


def test_a_tunnel_is_neither_clipped_nor_left_dark():
    night, day = scene(), scene(4000)
    frames = converted([night] * 10 + [day] * 10 + [night])
    assert difference(frames[10], converted([day])[0]).max() == 0
    assert difference(frames[20], frames[0]).max() == 0


@pytest.mark.parametrize("level, grey", [(0, 0), (240, 0), (1023, 255), (4095, 255), (65535, 255)])
def test_blank_frames_stay_black_or_white(level, grey):
    assert (converted([np.full((8, 8), level, np.uint16)]) == grey).all()


def test_odometry_gets_the_same_conversion():
    images = [scene(black=240), changed(scene(black=240), *ACCIDENTS["hot pixel"])] * 2
    frames = [StereoFrame(image, image, at * 10**8, "") for at, image in enumerate(images)]
    lefts = [frame.left for frame in as_bytes(Recording("", frames.__iter__, 4)).frames()]
    assert np.array_equal(lefts, converted(images))


def test_reset_forgets_the_depth():
    enhancer, lit = StereoEnhancer(threads=1), changed(scene(), np.s_[:30, :30], 4095)
    enhancer(lit, lit)
    enhancer.reset()
    assert np.array_equal(enhancer(scene(), scene()), StereoEnhancer(threads=1)(scene(), scene()))
