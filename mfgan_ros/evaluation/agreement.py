"""Whether two pose files mean the same by a pose: their motions show it."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.score import Scoring, can_compare_orientations, score_trajectory
from mfgan_ros.geometry import metrics
from mfgan_ros.geometry.trajectory import Poses, Trajectory, associate, rigid, rotations
from mfgan_ros.recordings.poses import doubt
from mfgan_ros.recordings.poses.formats import HOW_TO_NAME

CLEARLY = 3  # times better
LEAST_MISFIT = 0.1  # about six degrees; less is an error, not another convention
ROUNDING = 1e-6
MOTIONS_ALONG_PATH = 20
OTHER_AXES = (
    "has different axes, as a body and its camera do; give both as the camera's (x right, y down, "
    "z forward), or let mfgan score give the ATE alone with --positions-only"
)

Pair = tuple[Trajectory, Trajectory]

log = logging.getLogger(__name__)


class Readings(NamedTuple):
    path: Path
    by_columns: dict[str, Trajectory]


class _Candidate(NamedTuple):
    misfit: float
    columns: tuple[str, str]
    pair: Pair
    of_body: bool


def agreeing(
    truths: Readings,
    estimates: Readings,
    scoring: Scoring,
    match: Callable[[Trajectory, Trajectory], Pair] | None = None,
) -> Pair:
    """The readings of both that describe the same motion.

    `match` takes a pair to a recording's frames, whose errors are always those of its camera.
    """
    candidates, errors = [], []
    for (one, truth), (other, estimate) in product(
        *(f.by_columns.items() for f in (truths, estimates))
    ):
        try:
            pair = match(truth, estimate) if match else (truth, estimate)
            candidates.append(_in_best_frame((one, other), pair, scoring, bool(match)))
        except MfganError as error:  # so read, they have no instant in common
            errors.append(error)
    if not candidates:
        raise errors[0]
    best, *others = sorted(candidates, key=lambda each: each.misfit + ROUNDING * each.of_body)
    for rival in others:
        is_close = rival.misfit <= CLEARLY * best.misfit + ROUNDING
        if is_close and not _score_alike(best.pair, rival.pair, scoring):
            file = truths if rival.columns[0] != best.columns[0] else estimates
            raise doubt(file.path, file.by_columns)
    for file, columns in zip((truths, estimates), best.columns, strict=True):
        if len(file.by_columns) > 1:
            log.info("%s is read as '%s', which fits the other's motion", file.path, columns)
    if best.of_body:
        log.info("by their motion, the poses are those of the body that carries the camera")
    require_same_axes(*best.pair)
    return best.pair


def require_same_axes(truth: Trajectory, estimate: Trajectory) -> None:
    """Refuses a pair whose errors would be those of a convention, not of the tracking."""
    if not (can_compare_orientations(truth, estimate) and truth.turns and estimate.turns):
        return
    truth, estimate = associate(truth, estimate)
    if (misfit := _misfit(truth, estimate)) < LEAST_MISFIT:
        return
    doubts = [(_misfit(truth, estimate, any_axes=True), OTHER_AXES)]
    doubts += [(_misfit(*pair, any_axes=True), why) for why, pair in _misreadings(truth, estimate)]
    least, cause = min(doubts, key=lambda each: round(each[0] / ROUNDING))
    if CLEARLY * least < misfit:
        raise MfganError(f"the truth and the estimate would move alike, but one of them {cause}")


def _misreadings(truth: Trajectory, estimate: Trajectory) -> Iterator[tuple[str, Pair]]:
    changes: list[tuple[str, Callable[[Poses], Poses]]] = [
        (f"has qw at the other end; {HOW_TO_NAME}", lambda poses: _rolled(poses, 1)),
        (f"has qw at the other end; {HOW_TO_NAME}", lambda poses: _rolled(poses, -1)),
        (
            "holds world-to-camera poses; invert them",
            lambda poses: np.linalg.inv(poses).astype(float),
        ),
        ("holds world-to-camera rotations; invert them", _transposed),
    ]
    for cause, change in changes:
        yield cause, (replace(truth, poses=change(truth.poses)), estimate)
        yield cause, (truth, replace(estimate, poses=change(estimate.poses)))


def _rolled(poses: Poses, places: int) -> Poses:
    quaternions = np.roll(rotations().from_matrix(poses[:, :3, :3]).as_quat(), places, axis=1)
    return rigid(rotations().from_quat(quaternions).as_matrix(), poses[:, :3, 3])


def _transposed(poses: Poses) -> Poses:
    return rigid(poses[:, :3, :3].transpose(0, 2, 1), poses[:, :3, 3])


def _in_best_frame(
    columns: tuple[str, str], pair: Pair, scoring: Scoring, at_camera: bool
) -> _Candidate:
    """Where one knows the body that carries the camera, the other may give that body's poses."""
    best = _Candidate(_disagreement(*pair, scoring), columns, pair, False)
    for side, each in enumerate(pair):
        if each.camera_in_body is not None:
            moved = list(pair)
            if at_camera:
                moved[1 - side] = pair[1 - side].of_sensor(each.camera_in_body)
            else:
                moved[side] = each.of_sensor(np.linalg.inv(each.camera_in_body).astype(float))
            other = moved[0], moved[1]
            if CLEARLY * (misfit := _disagreement(*other, scoring)) + ROUNDING < best.misfit:
                best = _Candidate(misfit, columns, other, True)
    return best


def _disagreement(truth: Trajectory, estimate: Trajectory, scoring: Scoring) -> float:
    """Of the motions where both have orientations, and else of the paths' shapes."""
    is_oriented = not (truth.positions_only or estimate.positions_only)
    is_oriented &= truth.turns == estimate.turns or can_compare_orientations(truth, estimate)
    truth, estimate = associate(truth, estimate)
    if is_oriented:
        return _misfit(truth, estimate)
    error_m = metrics.absolute_error_m(truth, metrics.aligned(truth, estimate, scoring.with_scale))
    return error_m / (float(np.linalg.norm(truth.positions.std(axis=0))) + ROUNDING)


def _misfit(truth: Trajectory, estimate: Trajectory, any_axes: bool = False) -> float:
    """Roughly the angle by which the two, each in its own axes, head and turn differently."""
    first = np.arange(len(truth) - 1)
    reach_m = min(truth.distances_m[-1] / MOTIONS_ALONG_PATH, metrics.SHORT_SEGMENTS_M[0])
    last = np.searchsorted(truth.distances_m, truth.distances_m[first] + reach_m, side="right")
    first, last = first[last < len(truth)], last[last < len(truth)]
    motions = [np.linalg.solve(each.poses[first], each.poses[last]) for each in (truth, estimate)]
    lengths = [np.linalg.norm(each[:, :3, 3], axis=1, keepdims=True) for each in motions]
    if not (moving := np.minimum(*lengths)[:, 0] > ROUNDING).any():
        return 0.0
    ours, theirs = (
        np.vstack([each[moving, :3, 3] / length[moving], _turn_vectors(each[moving])])
        for each, length in zip(motions, lengths, strict=True)
    )
    if any_axes:
        theirs = theirs @ metrics.best_rotation(ours, theirs).T
    return float(np.linalg.norm(ours - theirs, axis=1).sum() / moving.sum())


def _turn_vectors(poses: Poses) -> metrics.Values:
    """Along each rotation's axis, as long as its sine."""
    return (poses[:, [2, 0, 1], [1, 2, 0]] - poses[:, [1, 2, 0], [2, 0, 1]]) / 2


def _score_alike(one: Pair, other: Pair, scoring: Scoring) -> bool:
    scores = [score_trajectory(*pair, scoring) for pair in (one, other)]
    figures = [[s.tracked_share, s.ate_m, s.rpe_m, s.rpe_deg, s.t_rel_percent] for s in scores]
    first, second = np.array(figures, float)
    return bool(np.allclose(first, second, atol=ROUNDING, equal_nan=True))
