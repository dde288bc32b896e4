"""Image measures over a whole recording, from evenly spread samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, median

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.baselines import MODEL_NAME, UNTOUCHED, Method
from mfgan_ros.evaluation.consistency import Consistency, consistency
from mfgan_ros.evaluation.disparity_shift import Disparities
from mfgan_ros.evaluation.excerpts import Excerpt, excerpts
from mfgan_ros.evaluation.true_matches import Referee, TrueMatches, spread_features
from mfgan_ros.image import Image
from mfgan_ros.image.flow import Field
from mfgan_ros.recordings import Recording, StereoCalibration, StereoFrame
from mfgan_ros.recordings.overlap import overlapped

SAMPLES = 6
RESIDUAL_BINS_PERCENT = np.linspace(0, 100, 26)
LEAST_SIDE_PX = 64  # ORB finds nothing near an edge
IDENTICAL_EYES = "The two eyes are identical, so there is no depth to match or to track"


@dataclass(frozen=True)
class Survey:
    """A measure is None if it needs successive pairs, or eyes that differ, and there are none."""

    over_time: TrueMatches | None
    across_eyes: TrueMatches | None
    disparity_shift_px: float | None
    e_tmp_px: float | None
    e_st_px: float | None
    residual_percent: float | None  # the median
    residual_histogram: list[float]  # shares of the pixels, over RESIDUAL_BINS_PERCENT


@dataclass(frozen=True, eq=False)
class Example:
    """One sample's left image, and where its true matches lie."""

    name: str
    image: Image
    matches: Field


@dataclass(frozen=True)
class _Sample:
    over_time: TrueMatches | None
    across_eyes: TrueMatches | None
    disparity_shift_px: float | None
    steadiness: Consistency | None


def survey(
    recording: Recording, methods: Sequence[Method]
) -> tuple[dict[str, Survey], dict[str, list[Example]]]:
    """By method: the measures of an 8-bit recording; and examples, untouched and of the model."""
    firsts = sorted({(2 * n + 1) * len(recording) // (2 * SAMPLES) for n in range(SAMPLES)})
    samples: dict[str, list[_Sample]] = {method.name: [] for method in methods}
    examples: dict[str, list[Example]] = {UNTOUCHED.name: [], MODEL_NAME: []}
    # A bag's length is an estimate, so its pairs may end before the first sample.
    for chosen in firsts, [0]:
        for excerpt in excerpts(recording, chosen):
            if min(excerpt.past[-1].left.shape[:2]) < LEAST_SIDE_PX:
                raise MfganError(
                    f"{recording.name} is too small to measure: under {LEAST_SIDE_PX} px a side"
                )
            sampler = _Sampler(excerpt, recording.calibration)
            for method, (sample, example) in zip(
                methods, overlapped(sampler, methods), strict=True
            ):
                samples[method.name].append(sample)
                examples.get(method.name, []).append(example)
        if any(samples.values()):
            return {name: _summary(each) for name, each in samples.items()}, examples
    raise MfganError(f"{recording.name} has no {recording.unit}s")


def match_counts(surveys: Mapping[str, Survey]) -> dict[str, float]:
    """By method: over time, or across the eyes where there is no video."""
    found = {name: each.over_time or each.across_eyes for name, each in surveys.items()}
    return {name: matches.count for name, matches in found.items() if matches}


def has_identical_eyes(recording: Recording) -> bool:
    return all(f.right is not None and np.array_equal(f.left, f.right) for f in recording.frames())


class _Sampler:
    """Judges every method by the same untouched pairs."""

    def __init__(self, excerpt: Excerpt, rig: StereoCalibration | None) -> None:
        self._excerpt, self._rig = excerpt, rig
        first = self._rectified(excerpt.past[-1])
        self._over_time = self._across_eyes = None
        if excerpt.future:
            self._over_time = Referee(first.left, self._rectified(excerpt.future[0]).left)
        left, right = excerpt.past[-1][:2]
        if right is not None and not np.array_equal(left, right):
            self._across_eyes, self._disparities = Referee(*first.eyes), Disparities(*first.eyes)

    def __call__(self, method: Method) -> tuple[_Sample, Example]:
        recent = list(map(self._rectified, self._excerpt.forward(method, count=3)))
        first, over_time, across_eyes, shift = recent[-1], None, None, None
        points, features = np.zeros((0, 2), np.float32), spread_features(first.left)
        if referee := self._across_eyes:
            points, there = referee.matches(features, spread_features(first.eyes[1]))
            across_eyes = referee.summed_up(points, there)
            shift = self._disparities.shift_px(*first.eyes)
        if referee := self._over_time:
            second = self._rectified(self._excerpt.backward(method))
            points, there = referee.matches(features, spread_features(second.left))
            over_time = referee.summed_up(points, there)
        eyes = [pair.eyes[: 2 if across_eyes else 1] for pair in recent]
        sample = _Sample(over_time, across_eyes, shift, consistency(eyes) if eyes[2:] else None)
        return sample, Example(first.name, first.left, points)

    def _rectified(self, pair: StereoFrame) -> StereoFrame:
        """After enhancement, as on the vehicle."""
        alone = Recording("", [pair].__iter__, 1, self._rig)
        return next(alone.rectified().frames()) if self._rig else pair


def _summary(samples: list[_Sample]) -> Survey:
    over_time = [each.over_time for each in samples if each.over_time]
    across_eyes = [each.across_eyes for each in samples if each.across_eyes]
    shifts = [each.disparity_shift_px for each in samples if each.disparity_shift_px is not None]
    matches = (
        TrueMatches.averaged(over_time) if over_time else None,
        TrueMatches.averaged(across_eyes) if across_eyes else None,
        median(shifts) if shifts else None,
    )
    steady = [each.steadiness for each in samples if each.steadiness]
    if not steady:
        return Survey(*matches, None, None, None, [])
    e_st_px = [each.e_st_px for each in steady if each.e_st_px is not None]
    residuals = np.concatenate([each.residuals for each in steady])
    counts = np.histogram(residuals.clip(max=100), RESIDUAL_BINS_PERCENT)[0]
    return Survey(
        *matches,
        e_tmp_px=mean(each.e_tmp_px for each in steady),
        e_st_px=mean(e_st_px) if e_st_px else None,
        residual_percent=float(np.median(residuals)),
        residual_histogram=(counts / counts.sum()).tolist(),
    )
