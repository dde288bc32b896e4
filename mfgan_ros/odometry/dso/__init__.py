"""Stereo direct sparse odometry (Engel, Koltun and Cremers, 2018; Wang et al., 2017)."""

from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from mfgan_ros.errors import MfganError
from mfgan_ros.odometry.dso.mapping import Map, Selector
from mfgan_ros.odometry.dso.selection import select_by_gradient
from mfgan_ros.odometry.dso.views import Pinhole
from mfgan_ros.odometry.dso.window import Rig
from mfgan_ros.odometry.stalls import with_stalls
from mfgan_ros.odometry.track import Estimate, Estimates
from mfgan_ros.recordings import Recording

FEWEST_POINTS, MOST_POINTS = 20, 100_000
SMALLEST_PX = 16


@dataclass(frozen=True)
class Dso:
    """Deterministic. A pose is reported once its keyframe has left the window."""

    points: int = 2000  # active at a time
    select: Selector = lambda frame, count: select_by_gradient(frame.left, count)

    def __post_init__(self) -> None:
        if not FEWEST_POINTS <= self.points <= MOST_POINTS:
            raise MfganError(
                f"--points must be from {FEWEST_POINTS} to {MOST_POINTS}, not {self.points}"
            )

    def __call__(self, recording: Recording) -> Estimates:
        # The matrices are small: on a busy machine, BLAS threads would mostly wait for each other.
        with threadpool_limits(1, "blas"):
            yield from self._estimates(recording)

    def _estimates(self, recording: Recording) -> Estimates:
        stereo = recording.require_calibration()
        if stereo.right is None:
            raise MfganError(f"this DSO is stereo, and {recording.name} has one camera")
        if min(stereo.size) < SMALLEST_PX:  # the compiled loops check no bounds
            raise MfganError("images of {}x{} are too small for DSO".format(*stereo.size))
        camera = Pinhole(stereo.fx, stereo.fy, stereo.cx, stereo.cy)
        rig = Rig(camera, stereo.baseline_m, float(stereo.right.p[0, 2]) - stereo.cx)
        current: Map | None = None
        for frame, stalled in with_stalls(recording.frames()):
            if current and not stalled and current.track(frame):
                yield from current.settled()
                continue
            fresh = None if stalled else Map(rig, self.select, self.points, frame)
            if fresh and fresh.has_depth:
                yield from current.settled(closing=True) if current else ()
                current = fresh
            elif current:  # the old map may still fit once there is something to see again
                current.skip(frame)
            else:
                yield Estimate(frame.stamp_ns, None, 0)
        yield from current.settled(closing=True) if current else ()
