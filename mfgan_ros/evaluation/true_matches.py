"""How many of ORB-SLAM's features find the same point in another view. Needs no ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

import cv2
import numpy as np

from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.image.flow import Field

FEATURES, LEVELS, LEVEL_SCALE, FAST_THRESHOLD = 2000, 8, 1.2, 7  # as in ORB-SLAM's settings
EDGE_PX = 19
MAX_HAMMING_DISTANCE = 50
TOLERANCE_PX = 3.0
CELL_PX = 40
LEAST_FOR_GEOMETRY = 15

Features = tuple[Field, Field]  # points and descriptors


@dataclass(frozen=True)
class TrueMatches:
    count: float
    cells: float  # that hold one. The count alone would reward a crowd around one lamp.
    epipolar_px: float | None  # their median distance from the epipolar line

    @classmethod
    def averaged(cls, samples: Sequence["TrueMatches"]) -> "TrueMatches":
        errors = [each.epipolar_px for each in samples if each.epipolar_px is not None]
        counts, cells = zip(*((each.count, each.cells) for each in samples), strict=True)
        return cls(mean(counts), mean(cells), mean(errors) if errors else None)


class Referee:
    """Judges matches by the optical flow between two untouched views, whatever enhanced them."""

    def __init__(self, first: Image, second: Image) -> None:
        views = [
            cv2.equalizeHist(cv2.GaussianBlur(luminance(view), (0, 0), 2))
            for view in (first, second)
        ]
        dis: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._flow = dis.calc(*views, None)
        self._fundamental = self._fit_geometry(luminance(first))

    def __call__(self, first: Image, second: Image) -> TrueMatches:
        return self.summed_up(*self.matches(spread_features(first), spread_features(second)))

    def matches(self, first: Features, second: Features) -> tuple[Field, Field]:
        """The x and y of each true match in either image."""
        here, there = mutual_matches(first, second)
        true = np.linalg.norm(self._followed(here) - there, axis=1) <= TOLERANCE_PX
        return here[true], there[true]

    def summed_up(self, here: Field, there: Field) -> TrueMatches:
        cells = len(np.unique(here // CELL_PX, axis=0))
        if self._fundamental is None or not len(here):
            return TrueMatches(len(here), cells, None)
        lines = cv2.computeCorrespondEpilines(here[:, None], 1, self._fundamental)[:, 0]
        distances = abs((lines[:, :2] * there).sum(1) + lines[:, 2])
        return TrueMatches(len(here), cells, float(np.median(distances)))

    def _followed(self, points: Field) -> Field:
        x, y = points.round().astype(int).T
        return points + self._flow[y, x]

    def _fit_geometry(self, image: Image) -> Field | None:
        """From the flow, since a fit to each method's own matches would favour those with few."""
        corners = cv2.goodFeaturesToTrack(cv2.GaussianBlur(image, (0, 0), 2), 500, 1e-3, 10)
        if corners is None or len(corners) < LEAST_FOR_GEOMETRY:
            return None
        here = corners.reshape(-1, 2)
        return cv2.findFundamentalMat(here, self._followed(here), cv2.FM_LMEDS)[0]


def mutual_matches(first: Features, second: Features) -> tuple[Field, Field]:
    """The x and y of each match in either image."""
    (here, codes), (there, other_codes) = first, second
    if not len(here) or not len(there):
        return here[:0], there[:0]
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(codes, other_codes)
    close = [match for match in matches if match.distance <= MAX_HAMMING_DISTANCE]
    return here[[match.queryIdx for match in close]], there[[match.trainIdx for match in close]]


def spread_features(image: Image) -> Features:
    """On ORB-SLAM's budget, which corners in noise use up like any other."""
    grey = luminance(image)
    orb = cv2.ORB.create(grey.size, LEVEL_SCALE, LEVELS, EDGE_PX, scoreType=cv2.ORB_FAST_SCORE)
    orb.setFastThreshold(FAST_THRESHOLD)
    corners = orb.detect(grey, None)
    responses, levels = [each.response for each in corners], [each.octave for each in corners]
    table = np.column_stack([np.reshape(cv2.KeyPoint.convert(corners), (-1, 2)), responses, levels])
    shares = LEVEL_SCALE ** -np.arange(LEVELS)
    chosen = []
    for level, budget in enumerate(np.rint(FEATURES * shares / shares.sum()).astype(int)):
        (indices,) = np.nonzero(table[:, 3] == level)
        order = _strongest_of_each_cell_first(table[indices], (grey.size / budget) ** 0.5)
        chosen += [corners[index] for index in indices[order[:budget]]]
    described, codes = orb.compute(grey, chosen)
    return np.array([each.pt for each in described], np.float32).reshape(-1, 2), codes


def _strongest_of_each_cell_first(corners: Field, cell_px: float) -> Field:
    """The order of rows of (x, y, strength): each cell's best, then each cell's second, and on."""
    cells, weakness = (corners[:, :2] // cell_px) @ [1, 2**16], -corners[:, 2]
    by_cell = np.lexsort((weakness, cells))
    places = np.arange(len(cells)) - np.searchsorted(cells[by_cell], cells[by_cell])
    return by_cell[np.lexsort((weakness[by_cell], places))]
