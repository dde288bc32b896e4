from dataclasses import replace

import cv2
import numpy as np
import pytest

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import BASELINES, LOW_FAST, UNTOUCHED, Method
from mfgan_ros.evaluation.consistency import consistency
from mfgan_ros.evaluation.disparity_shift import DISPARITY_TOLERANCE_PX, Disparities
from mfgan_ros.evaluation.survey import survey
from mfgan_ros.evaluation.true_matches import Referee
from mfgan_ros.odometry import OrbSlam3
from mfgan_ros.odometry.pixels import as_grey_bytes
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.simulate.night import Night


@pytest.fixture(scope="module")
def drive():
    recording = as_grey_bytes(RenderedDrive(320, 180, length=3).recording())
    frames = list(recording.frames())
    return replace(recording, frames=lambda: iter(frames))


@pytest.fixture(scope="module")
def pairs(drive):
    return [frame[:2] for frame in drive.frames()]


def untouched(recording):
    return survey(recording, [UNTOUCHED])[0][UNTOUCHED.name]


def test_copying_one_eye_is_exposed_by_its_disparities(pairs):
    left, right = pairs[0]
    dim = Disparities(left // 2, right // 2)
    assert dim.shift_px(left, right) <= DISPARITY_TOLERANCE_PX < dim.shift_px(left, left)


class Frozen:
    """Shows its first pair for ever, which would match itself perfectly."""

    first = None

    def __call__(self, left, right, stamp=None):
        self.first = self.first or (left, right)
        return self.first


def test_noise_that_is_carried_along_gains_no_matches(drive):
    noise = np.random.default_rng(0).normal(0, 20, (3, 2, 180, 320))
    wall = cv2.GaussianBlur(noise[0, 0], (0, 0), 4) * 10 + 128
    frames = [
        frame._replace(left=left, right=right)
        for frame, (left, right) in zip(
            drive.frames(), (wall + noise[::-1]).clip(0, 255).astype(np.uint8), strict=True
        )
    ]
    still = replace(drive, frames=frames.__iter__)
    found, _ = survey(still, [UNTOUCHED, Method("frozen", Frozen, uses_past=True)])
    itself = Referee(frames[0].left, frames[1].left)(frames[0].left, frames[0].left)
    assert (
        found["frozen"].over_time.count
        < 1.3 * found["untouched"].over_time.count
        < itself.count / 2
    )


def test_a_recording_that_is_shorter_than_it_claims_is_still_measured(drive):
    assert untouched(replace(drive, length=1000)).over_time.count > 100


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
    video = untouched(drive)
    stills = untouched(replace(drive, frames=lambda: iter(apart)))
    assert video.e_tmp_px > 0 and sum(video.residual_histogram) == pytest.approx(1)
    assert stills.e_tmp_px is None and stills.over_time is None
    assert stills.across_eyes == video.across_eyes


def test_images_too_small_for_orb_are_refused(drive):
    with pytest.raises(MfganError, match="too small"):
        untouched(drive.cropped(148))


SMOOTH_ONLY = ("blur", "aligned-mean")


@pytest.mark.parametrize("method", BASELINES[2:], ids=lambda method: method.name)
def test_a_baseline_brightens_or_smooths_night_and_keeps_its_size(drive, method):
    night = drive.mapped(Night(100))
    enhanced = next(method.enhance(night).frames()).left
    assert (enhanced.shape, enhanced.dtype) == ((180, 320), np.uint8)
    dark = next(night.frames()).left
    if method.name in SMOOTH_ONLY:
        assert enhanced.mean() == pytest.approx(dark.mean(), rel=0.05)
        assert cv2.Laplacian(enhanced, cv2.CV_32F).std() < cv2.Laplacian(dark, cv2.CV_32F).std() / 3
    else:
        assert enhanced.mean() > 1.5 * dark.mean()


def test_lowered_thresholds_apply_to_orbslam_alone():
    assert LOW_FAST.configure(OrbSlam3()).fast < OrbSlam3().fast
    assert LOW_FAST.configure(lambda recording: iter(())) is None
