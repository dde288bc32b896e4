import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from made_images import corners, day_pair, difference, night_pair

from benchmarks.results import moving_scenes
from mfgan_ros import StereoEnhancer
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.timing import night_pairs
from mfgan_ros.evaluation.true_matches import Referee
from mfgan_ros.model.files import LIGHT_MODEL, PRECISIONS, SHIPPED_MODEL, export_path
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.simulate.night import Night


@pytest.fixture(scope="module")
def shipped():
    return StereoEnhancer(backend="cpu", threads=1)


@pytest.fixture
def enhancer(shipped):
    shipped.reset()
    return shipped


def alone(enhancer, left, right):
    enhancer.reset()
    return enhancer(left, right)


def settled(enhancer, night, frames=15):
    """The last output for a scene that stands still under fresh noise."""
    return [enhancer(*night(*day_pair())) for _ in range(frames)][-1]


def correlation(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def test_night_comes_out_brighter_and_closer_to_the_scene(enhancer):
    dark = night_pair(darkness=300)
    noiseless = day_pair()[0]
    bright, _ = enhancer(*dark)

    def detail(image):
        return image - cv2.GaussianBlur(image.astype(np.float32), (0, 0), 6)

    assert bright.mean() > 3 * dark[0].mean()
    before, after = (correlation(detail(i), detail(noiseless)) for i in (dark[0], bright))
    assert after > 1.3 * before


def test_large_colour_pair_is_the_same_on_any_number_of_threads(enhancer):
    pair = night_pairs(640, 480, colour=True)[0]
    assert np.array_equal(StereoEnhancer(backend="cpu", threads=2)(*pair), enhancer(*pair))


def test_thread_that_outlives_the_main_one_can_still_enhance():
    script = """
import threading, numpy, mfgan_ros
def work():
    threading.main_thread().join()
    print(enhancer(*numpy.zeros((2, 480, 640, 3), "uint8"))[1].shape)
enhancer = mfgan_ros.StereoEnhancer(backend="cpu")
threading.Thread(target=work).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "(480, 640, 3)\n", done.stderr


@pytest.mark.parametrize("colour", [False, True])
def test_daylight_comes_out_as_it_went_in(enhancer, colour):
    for index in range(3):
        pair = RenderedDrive(320, 192).frame(index)[:2] if colour else day_pair(index)
        assert np.array_equal(enhancer(*pair), pair)


def test_the_past_lowers_the_noise_of_a_moving_camera(enhancer):
    def disagreement(first):
        """Between two runs over one drive, each with noise of its own."""
        runs = []
        for night in Night(200, seed=0), Night(200, seed=1):
            enhancer.reset()
            last = [enhancer(*night(*day_pair(index))) for index in range(first, 10)][-1][0]
            runs.append(last - cv2.GaussianBlur(last.astype(np.float32), (0, 0), 6))
        return 1 - correlation(*runs)

    assert disagreement(first=0) < 0.7 * disagreement(first=9)


def test_the_steady_look_is_brighter_at_dusk_and_calmer_in_the_deepest_dark(enhancer):
    def contrast(image):
        return (image - cv2.GaussianBlur(image.astype(np.float32), (0, 0), 6)).std()

    steady = StereoEnhancer(backend="cpu", threads=1, look="steady")
    dim, darkest = night_pair(darkness=30), night_pair(darkness=2000)
    assert alone(steady, *dim)[0].mean() > 1.3 * alone(enhancer, *dim)[0].mean()
    assert np.array_equal(alone(steady, *day_pair()), day_pair())
    assert contrast(alone(steady, *darkest)[0]) < contrast(alone(enhancer, *darkest)[0]) / 2


def test_a_moving_lamp_leaves_no_trail_and_does_not_lag(enhancer):
    lamp = moving_scenes.crossing(lambda: enhancer.reset() or enhancer, moving_scenes.LAMP, 2)
    assert lamp.trail_percent < moving_scenes.MOST_TRAIL_PERCENT
    assert lamp.offset_px < moving_scenes.MOST_OFFSET_PX


def test_the_tone_is_back_within_five_frames_of_glare(enhancer):
    night = Night(100)
    before = settled(enhancer, night)[0].mean()
    enhancer(*np.full((2, 192, 320), 255, np.uint8))
    assert settled(enhancer, night, 5)[0].mean() == pytest.approx(before, rel=0.05)


@pytest.mark.parametrize(
    ("model", "backend"),
    [(LIGHT_MODEL, "torch"), *((export_path(LIGHT_MODEL, each), "cpu") for each in PRECISIONS)],
)
def test_a_model_of_format_1_runs_with_its_past(model, backend):
    assert b'format": 1' in model.read_bytes().replace(b"\\", b"")
    old, pair = StereoEnhancer(model, backend, threads=1), night_pair(darkness=300)
    without_past = old(*pair)
    assert without_past[0].mean() > 3 * pair[0].mean()
    alone(old, *(np.roll(eye, 160, axis=1) for eye in pair))
    assert difference(old(*pair), without_past).mean() > 0.2


def test_shipped_models_are_found_by_name():
    assert StereoEnhancer("light").model_path == LIGHT_MODEL
    with pytest.raises(MfganError, match="no model file lite; the shipped models are free, light"):
        StereoEnhancer("lite")


@pytest.mark.parametrize(("width", "height"), [(1241, 376), (321, 241), (16, 16), (1, 1)])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_any_size_keeps_its_shape(enhancer, width, height, channels):
    image = np.random.default_rng(0).integers(40, size=(height, width, *channels), dtype=np.uint8)
    for eye in enhancer(image, image):
        assert (eye.shape, eye.dtype) == (image.shape, np.uint8)


@pytest.mark.parametrize(("width", "height"), [(320, 192), (321, 241)])
def test_output_is_not_shifted(enhancer, width, height):
    def shift(day, dark):
        bright, _ = alone(enhancer, dark, dark)
        logs = (np.log(image + np.float32(10)) for image in (day, bright))
        scene, seen = (image - cv2.GaussianBlur(image, (0, 0), 4) for image in logs)
        start = np.eye(2, 3, dtype=np.float32)
        return cv2.findTransformECC(scene, seen, start, cv2.MOTION_TRANSLATION)[1][:, 2]

    day = day_pair(0, width, height)
    views = day[0], Night(30)(*day)[0]
    # Upside down, the bias from the scene's shading changes sign, unlike a true shift.
    upright, turned = shift(*views), shift(*(np.rot90(view, 2).copy() for view in views))
    assert np.abs(upright).max() < 0.1
    assert np.abs(upright + turned).max() / 2 < 0.1


def test_an_eye_takes_no_detail_from_the_other(enhancer):
    left, right = night_pair()
    # Swapping the halves changes all the detail, and leaves the shared tone as it is.
    swapped = np.roll(right, right.shape[1] // 2, axis=1)
    assert difference(alone(enhancer, left, right)[0], alone(enhancer, left, swapped)[0]).max() <= 1


def test_previous_features_reach_the_output(enhancer):
    pair = night_pair(darkness=400)
    swapped = [np.roll(eye, eye.shape[1] // 2, axis=1) for eye in pair]  # the same tone
    without_past = alone(enhancer, *pair)
    alone(enhancer, *swapped)
    assert difference(enhancer(*pair), without_past).mean() > 0.2


@pytest.mark.parametrize(("stamp", "forgets"), [(10.1, False), (0.0, True), (15.0, True)])
def test_a_loop_or_a_gap_forgets_the_past(enhancer, stamp, forgets):
    fresh = alone(enhancer, *night_pair(1))
    enhancer.reset()
    enhancer(*night_pair(0), stamp=10.0)
    assert np.array_equal(enhancer(*night_pair(1), stamp=stamp), fresh) == forgets


def test_a_new_size_forgets_the_past(enhancer):
    fresh = alone(enhancer, *night_pair())
    enhancer(*(eye[:64, :64] for eye in night_pair(1)))
    assert np.array_equal(enhancer(*night_pair()), fresh)


def test_sizes_in_turn_are_compiled_once_and_only_a_few_are_kept(enhancer):
    streams = [enhancer.prepare(side, 16) for side in (16, 32, 16, 32, 48, 64, 80, 32)]
    assert streams[:2] == streams[2:4]
    assert streams[-1] is not streams[1]


def test_kept_outputs_do_not_change(enhancer):
    kept = enhancer(*night_pair(0))
    copies = np.array(kept)
    enhancer(*night_pair(1))
    assert np.array_equal(kept, copies)


def test_another_thread_may_call(enhancer):
    expected = alone(enhancer, *night_pair())
    with ThreadPoolExecutor(1) as pool:
        assert np.array_equal(pool.submit(alone, enhancer, *night_pair()).result(), expected)


@pytest.mark.parametrize("model", [SHIPPED_MODEL, LIGHT_MODEL])
def test_one_camera_gets_what_a_pair_of_twins_would(model):
    enhancer, images = StereoEnhancer(model, threads=1), [night_pair(n)[0] for n in range(3)]
    twins = [enhancer(image, image)[0] for image in images]
    assert difference([enhancer.frame(image) for image in images], twins).mean() < 0.05
    assert enhancer(images[0], None)[1] is None
    assert len(enhancer.prepare(320, 192, eyes=1).pair) == (1 if model == SHIPPED_MODEL else 2)


def test_one_camera_keeps_the_fine_corners_that_monocular_slam_starts_on(enhancer):
    image = night_pair(darkness=40, width=1241, height=376)[0]
    finest = cv2.FastFeatureDetector.create(7)
    assert len(finest.detect(enhancer.frame(image))) > 1.5 * len(
        finest.detect(enhancer(image, image)[0])
    )


def test_a_side_by_side_frame_gets_the_pixels_of_its_halves(enhancer):
    frame = enhancer.frame(np.hstack(night_pair()), side_by_side=True)
    assert np.array_equal(frame, np.hstack(alone(enhancer, *night_pair())))
    with pytest.raises(MfganError, match="7x8 frame has no equal halves"):
        enhancer.frame(GREY[:, :7], side_by_side=True)


def test_each_eye_comes_out_on_its_own_side(enhancer):
    pair = night_pair(darkness=30)
    for own, other, output in zip(pair, pair[::-1], enhancer(*pair), strict=True):
        assert correlation(output, own) > correlation(output, other) + 0.05


@pytest.mark.parametrize("colour", [False, True])
def test_the_pairs_that_are_timed_count_as_night(enhancer, colour):
    for pair in night_pairs(320, 192, colour):
        assert enhancer(*pair)[0].mean() > 2 * pair[0].mean()


def test_views_give_the_same_as_copies(enhancer):
    side_by_side = np.hstack(night_pair())
    assert np.array_equal(
        alone(enhancer, *np.hsplit(side_by_side, 2)), alone(enhancer, *night_pair())
    )


@pytest.mark.parametrize("bits", [10, 12])
def test_shallow_data_in_16_bit_words_looks_like_full_range(bits):
    light = [(eye / 255) ** 2.2 for eye in night_pair(darkness=20)]
    for eye in light:
        eye[:4, :4] = 1  # a lamp shows the depth
    shallow, full = (
        StereoEnhancer(threads=1)(*(np.rint(eye * (2**n - 1)).astype(np.uint16) for eye in light))
        for n in (bits, 16)
    )
    assert difference(shallow, full).mean() < 5


def test_colour_keeps_its_hue_and_the_grey_result(enhancer):
    grey = night_pair(darkness=20)
    red = [np.dstack([eye // 2, eye // 2, eye]) for eye in grey]
    coloured, _ = alone(enhancer, *red)
    blue, green, reds = coloured.mean((0, 1))
    assert reds > 1.3 * blue
    assert abs(blue - green) < 2
    expected, _ = alone(enhancer, *(cv2.cvtColor(eye, cv2.COLOR_BGR2GRAY) for eye in red))
    assert difference(cv2.cvtColor(coloured, cv2.COLOR_BGR2GRAY), expected).mean() < 1


@pytest.mark.parametrize("scene", ["black", "white", "lamp"])
def test_blank_scenes_get_no_texture_in_any_precision(scene):
    image = np.full((128, 192), 255 * (scene == "white"), np.uint8)
    if scene == "lamp":
        cv2.circle(image, (30, 30), 6, (255,), -1)
    outputs = {
        precision: StereoEnhancer(export_path(SHIPPED_MODEL, precision), threads=1)(image, image)[0]
        for precision in PRECISIONS
    }
    for output in outputs.values():
        assert difference(output, outputs["float32"]).mean() < 4
        assert corners(output[:, 64:]) == 0
        assert output[32:96, 96:160].std() < 1


@pytest.mark.parametrize("radius", [5, 16], ids=["lamp", "headlights"])
def test_a_flickering_light_leaves_the_rest_as_bright(enhancer, radius):
    night, levels = Night(100), []
    settled(enhancer, night)
    for frame in range(8):
        pair = night(*day_pair())
        for eye in pair if frame % 2 else ():
            cv2.circle(eye, (60, 100), radius, (255,), -1)
        levels.append(enhancer(*pair)[0][:, 160:].mean())
    assert np.ptp(levels) < 1.5


def test_an_eye_one_stop_darker_matches_no_worse(enhancer):
    day = day_pair(0, 640, 360)
    pair = Night(30)(*day)[0], Night(60, seed=1)(*day)[1]
    referee = Referee(*pair)
    assert referee(*enhancer(*pair)).count >= referee(*pair).count


def test_ten_minutes_of_standstill_do_not_creep(enhancer):
    pair = [eye[128:160, 128:160] for eye in night_pair()]
    first = [enhancer(*pair) for _ in range(100)][-1]  # once it has gathered all the light it can
    for _ in range(6000):
        last = enhancer(*pair)
    assert difference(first, last).max() <= 1


def test_a_tunnel_is_followed_within_a_frame(enhancer):
    settled = alone(enhancer, *night_pair())[0].mean()
    alone(enhancer, *day_pair())
    assert abs(enhancer(*night_pair())[0].mean() - settled) < 8


GREY = np.zeros((8, 8), np.uint8)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ([[0]], "right image is list"),
        (GREY.astype(np.float32), "float32"),
        (np.zeros((8, 8, 4), np.uint8), "HxWx3"),
        (GREY[:4], "right image is 8x4 but the left is 8x8"),
    ],
)
def test_bad_images_are_named(enhancer, right, message):
    with pytest.raises(MfganError, match=message):
        enhancer(GREY, right)


@pytest.mark.parametrize("shape", [(0, 8), (1, 8193)])
def test_sizes_past_the_limit_are_refused(enhancer, shape):
    with pytest.raises(MfganError, match="outside 1x1 to 8192x8192"):
        enhancer(*np.zeros((2, *shape), np.uint8))


@pytest.mark.parametrize(
    "setting", [{"backend": "cuda"}, {"threads": -1}, {"input_bits": 17}, {"look": "nice"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(MfganError, match=next(iter(setting))):
        StereoEnhancer(**setting)
