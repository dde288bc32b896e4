from dataclasses import replace

import numpy as np
import pytest
from mfgan_ros.evaluation.image_measures import matched_cells, stereo_quality

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import BASELINES, LOW_FAST, UNTOUCHED, EachEye
from mfgan_ros.evaluation.consistency import consistency
from mfgan_ros.evaluation.survey import survey
from mfgan_ros.night import Night
from mfgan_ros.odometry import OrbSlam3
from mfgan_ros.odometry.pixels import as_grey_bytes
from mfgan_ros.recordings import open_recording
from mfgan_ros.recordings.rendered import RenderedDrive


@pytest.fixture(scope="module")
def drive():
    recording = as_grey_bytes(RenderedDrive(320, 180, length=3).recording())
    frames = list(recording.frames())
    return replace(recording, frames=lambda: iter(frames))


@pytest.fixture(scope="module")
def pairs(drive):
    return [frame[:2] for frame in drive.frames()]


def test_cells_count_spread_and_not_a_crowd_at_one_lamp(pairs):
    lit = np.zeros_like(pairs[0][0])
    lit[70:110, 130:200] = 1
    assert matched_cells(*(eye * lit for eye in pairs[0])) <= 6 < matched_cells(*pairs[0])
    assert matched_cells(0 * lit, 0 * lit) == 0


def test_copying_one_eye_wins_cells_but_is_exposed_by_its_disparities(pairs):
    left, right = pairs[0]
    brighter = stereo_quality((left // 2, right // 2), (left, right))
    copied = stereo_quality((left, right), (left, left))
    assert brighter.keeps_depth
    assert copied.cells >= brighter.cells and not copied.keeps_depth


def test_real_night_has_the_known_count_of_cells(data):
    pair = next(open_recording(data / "test/robotcar_night_pairs", stills=True).frames())
    assert matched_cells(pair.left, pair.right) == pytest.approx(76, abs=4)


def test_noise_raises_the_flow_errors_and_flicker_the_residual(pairs):
    night, clean = Night(800), consistency(pairs)
    noisy = consistency([night(*pair) for pair in pairs])
    assert noisy.e_tmp_px > 1.3 * clean.e_tmp_px and noisy.e_st_px > 1.3 * clean.e_st_px
    flickering = consistency([pairs[0], [eye // 2 for eye in pairs[1]], pairs[2]])
    assert np.median(flickering.residuals) > 5 * np.median(clean.residuals)


def test_a_standing_scene_is_perfectly_consistent(pairs):
    still = consistency(pairs[:1] * 3)
    assert max(still.e_tmp_px, still.e_st_px, still.residuals.max()) < 0.01


def test_only_successive_pairs_get_temporal_measures(drive):
    apart = [frame._replace(stamp_ns=n * 10**9) for n, frame in enumerate(drive.frames())]
    video = survey(drive, UNTOUCHED.make_enhancer)
    stills = survey(replace(drive, frames=lambda: iter(apart)), UNTOUCHED.make_enhancer)
    assert video.e_tmp_px > 0 and sum(video.residual_histogram) == pytest.approx(1)
    assert stills.e_tmp_px is None and stills.matched_cells == video.matched_cells


def test_images_too_small_for_orb_are_refused(drive):
    with pytest.raises(MfganError, match="too small"):
        survey(drive, lambda: EachEye(lambda image: image[:32]))


@pytest.mark.parametrize("method", BASELINES[2:], ids=lambda method: method.name)
def test_a_baseline_brightens_night_and_keeps_its_size(drive, method):
    night = drive.mapped(Night(100))
    enhanced = next(method.enhance(night).frames()).left
    assert (enhanced.shape, enhanced.dtype) == ((180, 320), np.uint8)
    assert enhanced.mean() > 1.5 * next(night.frames()).left.mean()


def test_lowered_thresholds_apply_to_orbslam_alone():
    assert LOW_FAST.configure(OrbSlam3()).fast < OrbSlam3().fast
    assert LOW_FAST.configure(lambda recording: iter(())) is None
