"""Single stereo pairs of real night, from the Oxford RobotCar. The model has no past here."""

from dataclasses import astuple

import cv2
import numpy as np

from benchmarks.results.bench import Bench
from benchmarks.results.section import Section, pixels
from mfgan_ros.evaluation.baselines import Method
from mfgan_ros.evaluation.disparity_shift import DISPARITY_TOLERANCE_PX, Disparities
from mfgan_ros.evaluation.true_matches import CELL_PX, Referee, TrueMatches
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.recordings import StereoFrame, open_recording

MOST_CORNERS_PER_BLANK_CELL = 1.0


def real_night(bench: Bench) -> Section:
    section = Section(
        [
            "Pair",
            "Method",
            "True matches",
            "Cells",
            "Epipolar error",
            "Disparity shift",
            "Corners per blank cell",
        ]
    )
    methods = [m for m in bench.baselines if not m.lowers_fast and not m.uses_past]
    pairs = list(open_recording(bench.data / "robotcar_night_pairs", stills=True).frames())

    def measure(pair: StereoFrame, method: Method) -> tuple[TrueMatches, float | None, float]:
        matches, shift, corners = bench.measure(method, f"pair {pair.name}", _run, pair)
        count, cells, error = matches
        figures = [count, cells, pixels(error), pixels(shift), f"{corners:.2f}"]
        section.rows.append([pair.name, method.name, *figures])
        return TrueMatches(*matches), shift, corners

    rivals = [{m.name: measure(pair, m)[0] for m in methods} for pair in pairs]
    for pair, theirs in zip(pairs, rivals, strict=True):
        ours, shift, corners = measure(pair, bench.model)
        for title, field in ("true stereo matches", "count"), ("cells", "cells"):
            most, best = max((getattr(each, field), name) for name, each in theirs.items())
            section.target(
                getattr(ours, field) >= most,
                f"on {pair.name}, at least the best baseline's {title}: {getattr(ours, field)} "
                f"against {most} ({best})",
            )
        section.target(
            shift is not None and shift <= DISPARITY_TOLERANCE_PX,
            f"on {pair.name}, disparities within {DISPARITY_TOLERANCE_PX} px of the input's",
        )
        section.target(
            corners < MOST_CORNERS_PER_BLANK_CELL,
            f"on {pair.name}, no invented texture: {corners:.2f} corners a blank cell, under 1",
        )
    section.rows.sort(key=lambda row: str(row[0]))
    return section


def _run(method: Method, pair: StereoFrame) -> tuple[object, float | None, float]:
    untouched = pair.left, pair.right
    enhanced = method.make_enhancer()(*untouched)
    return (
        astuple(Referee(*untouched)(*enhanced)),
        Disparities(*untouched).shift_px(*enhanced),
        blank_corners(pair.left, enhanced[0]),
    )


def blank_corners(image: Image, enhanced: Image) -> float:
    """ORB-SLAM's strong corners per cell, in the tenth of the cells that has least structure."""
    rows, columns = (side // CELL_PX for side in image.shape[:2])

    def by_cell(values: Image) -> Image:
        cells = values[: rows * CELL_PX, : columns * CELL_PX].reshape(
            rows, CELL_PX, columns, CELL_PX
        )
        return cells.swapaxes(1, 2).reshape(rows * columns, -1)

    smooth = by_cell(cv2.GaussianBlur(luminance(image).astype(np.float32), (0, 0), 3))
    blank = np.argsort(smooth.std(axis=1) / (smooth.mean(axis=1) + 5))[: len(smooth) // 10]
    corners = np.zeros(image.shape[:2])
    for corner in cv2.FastFeatureDetector.create(20).detect(luminance(enhanced)):
        corners[int(corner.pt[1]), int(corner.pt[0])] = 1
    return float(by_cell(corners)[blank].sum(axis=1).mean())
