"""A daylight drive through a small town, drawn on demand, whose geometry is known exactly."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mfgan_ros.camera.calibration import StereoCalibration
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.recordings.recording import Recording, StereoFrame
from mfgan_ros.simulate import drawing, town

PERIOD_NS = 100_000_000
STEP_M = 0.6
BASELINE_M = 0.4


class RenderedDrive:
    """Rectified BGR pairs at 10 Hz. The seed picks the buildings; the route stays the same.

    The car turns right near frame 35 and left near frame 120, and laps the town in 693 frames.
    """

    def __init__(
        self, width: int = 640, height: int = 360, length: int = 150, seed: int = 0
    ) -> None:
        focal = 0.62 * width
        self.calibration = StereoCalibration.ideal(
            (width, height), focal, focal, (width - 1) / 2, (height - 1) / 2, BASELINE_M
        )
        self._poses = town.drive(
            np.linspace(0, length * STEP_M, length + 1)
        )  # one more, for the last flow
        self._surfaces = town.build(seed)
        stamps = np.arange(length, dtype=np.int64) * PERIOD_NS
        self.truth = Trajectory(np.linalg.inv(self._poses[0]) @ self._poses[:-1], stamps)

    def recording(self) -> Recording:
        def frames() -> Iterator[StereoFrame]:
            return map(self.frame, range(len(self.truth)))

        truth = self.truth
        return Recording("rendered drive", frames, len(truth), self.calibration, lambda: truth)

    def frame(self, index: int) -> StereoFrame:
        poses = self._poses[index], self._poses[index] @ rigid(np.eye(3), np.eye(3)[0] * BASELINE_M)
        left, right = (drawing.picture(self._surfaces, self.calibration.left, p) for p in poses)
        return StereoFrame(left, right, index * PERIOD_NS, f"{index:06d}")

    def disparity(self, index: int) -> NDArray[np.float32]:
        """HxW: how far to the left each pixel of the left image lies in the right. Sky is 0."""
        inverse_depth = drawing.inverse_depth(
            self._surfaces, self.calibration.left, self._poses[index]
        )
        return (inverse_depth * self.calibration.fx * BASELINE_M).astype(np.float32)

    def flow(self, index: int) -> NDArray[np.float32]:
        """HxWx2: how far each pixel of the left image moves, in x and y, by the next frame."""
        camera = self.calibration.left
        inverse_depth = drawing.inverse_depth(self._surfaces, camera, self._poses[index])
        step = np.linalg.inv(self._poses[index + 1]) @ self._poses[index]
        rows, columns = np.indices(inverse_depth.shape)
        pixels = np.dstack([columns, rows, np.ones_like(rows)])
        moved = pixels @ (camera.k @ step[:3, :3] @ np.linalg.inv(camera.k)).T
        moved += inverse_depth[..., None] * (camera.k @ step[:3, 3])
        return (moved[..., :2] / moved[..., 2:] - pixels[..., :2]).astype(np.float32)
