"""Direct alignment of a new frame with the newest keyframe, from coarse to fine."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mfgan_ros.odometry.dso import photometric
from mfgan_ros.odometry.dso.photometric import RESIDUAL, Points, Residuals, Target
from mfgan_ros.odometry.dso.views import STEP_SIZE, Array, Pinhole, view_of

COARSEST_PX = 20  # the least height or width of a level
ITERATIONS = (3, 4, 6, 10)  # from the finest level; the last holds for all coarser ones
CONVERGED_PX = 0.02
LEAST_POINTS = 8
LEAST_MATCHED_SHARE = 0.06  # unrelated images match under 0.01
DOUBTFUL_SHARE = 0.25  # a false minimum can match this many
WIDEST_GAIN = 3.0
RETRY_BELOW = 0.85  # of the last frame's matched share
RETRY_TURN_RAD = 0.08
RETRY_ADVANCES = (0.025, 0.05, 0.1, 0.2, -0.05)  # of the median depth
RETRIES_REFINED = 2
AXES = np.eye(STEP_SIZE)
LENIENCE = 3.0  # towards outliers, for each coarser level


class Alignment(NamedTuple):
    view: Array  # of the keyframe
    matched: int  # patches that resemble their place in the frame
    in_sight: int

    @property
    def share(self) -> float:
        return self.matched / max(1, self.in_sight)

    @property
    def holds(self) -> bool:
        plausible = 1 / WIDEST_GAIN < self.view[4, 4] < WIDEST_GAIN
        return plausible and self.matched >= LEAST_POINTS and self.share >= LEAST_MATCHED_SHARE


def pyramid_of(image: Array) -> list[Array]:
    levels: list[Array] = [image.astype(np.float32)]
    while min(levels[-1].shape) >= 2 * COARSEST_PX:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


class Tracker:
    """Holds the window's points as the newest keyframe sees them. Their depths stay fixed."""

    def __init__(
        self, camera: Pinhole, pyramid: list[Array], pixels: Array, inverse_depth: Array
    ) -> None:
        self._camera, self._levels = camera, []
        for level, image in enumerate(pyramid):
            cells = pixels // 2 ** (level + 1) @ (1, image.shape[1])
            apart = np.unique(cells, return_index=True)[1]
            self._levels.append(
                Points.cut_from(image, pixels[apart] / 2**level, inverse_depth[apart])
            )
        self.points = self._levels[0]
        self._inverse_depth = float(np.median(inverse_depth)) if len(inverse_depth) else 0.0

    def align(self, pyramid: list[Array], guess: Array, usual_share: float) -> Alignment:
        """Other guesses are tried too if this one matches fewer patches than is usual."""
        levels = range(len(pyramid))[::-1]
        first = self._judged(pyramid, 0, self._descend(pyramid, levels, guess))
        if first.holds and first.share > max(DOUBTFUL_SHARE, RETRY_BELOW * usual_share):
            return first
        coarse, fine = levels[:-2] or levels, levels[-2:]
        tries = [self._descend(pyramid, coarse, view) for view in self._turned(guess)]
        # Headlights move with the camera, so coarse levels make every advance look too short.
        advances = guess, *self._advanced(first.view)
        tries += [self._descend(pyramid, coarse[-1:], view) for view in advances]
        tries.sort(key=lambda view: -self._judged(pyramid, fine[0], view).matched)
        views = (self._descend(pyramid, fine, view) for view in tries[:RETRIES_REFINED])
        results = [first, *(self._judged(pyramid, 0, view) for view in views)]
        return max(results, key=lambda result: (result.holds, result.matched))

    def _turned(self, guess: Array) -> Iterator[Array]:
        yield np.eye(6)
        for axis in *AXES[3:5], *-AXES[3:5]:
            yield view_of(RETRY_TURN_RAD * axis) @ guess

    def _advanced(self, guess: Array) -> Iterator[Array]:
        for advance in RETRY_ADVANCES if self._inverse_depth > 0 else ():
            yield view_of(-advance / self._inverse_depth * AXES[2]) @ guess

    def _descend(self, pyramid: list[Array], levels: range, view: Array) -> Array:
        for level in levels:
            camera, points = self._camera.at_level(level), self._levels[level]
            for _ in range(ITERATIONS[min(level, len(ITERATIONS) - 1)]):
                residuals = Residuals.of(points, camera, [Target(pyramid[level], view)])
                # Far from the answer, the patches that fit worst are those that show the way.
                typical = photometric.typical_energy(residuals.energies) * LENIENCE**level
                weights = photometric.patch_weights(residuals.energies, typical)
                if np.count_nonzero(weights) < LEAST_POINTS:
                    break
                products = residuals.products(weights)[0]
                step = solve(products[:STEP_SIZE, :STEP_SIZE], products[:STEP_SIZE, RESIDUAL])
                view = view_of(step) @ view
                moved_rad = max(abs(step[:3]).max() * self._inverse_depth, abs(step[3:6]).max())
                if moved_rad * camera.fx < CONVERGED_PX:
                    break
        return view

    def _judged(self, pyramid: list[Array], level: int, view: Array) -> Alignment:
        """A patch matches if it fits better than a flat one would, which noise does not."""
        points, target = self._levels[level], Target(pyramid[level], view)
        residuals = Residuals.of(points, self._camera.at_level(level), [target])
        in_sight = residuals.energies[0] < np.inf
        weights, errors = (
            -residuals.rows[0, in_sight, :, 7],
            residuals.rows[0, in_sight, :, RESIDUAL],
        )
        contrast = view[4, 4] ** 2 * points.greys[in_sight].var(axis=1)
        matched = np.square(errors / weights).mean(axis=1) < 0.5 * contrast
        return Alignment(view, int(matched.sum()), len(matched))


def solve(hessian: Array, gradient: Array) -> Array:
    """The Gauss-Newton step, damped just enough to leave alone what nothing observes."""
    return -np.linalg.solve(hessian + np.diag(1e-6 * abs(hessian.diagonal()) + 1e-3), gradient)
