"""One unbroken run of DSO: track each frame, and make a keyframe when the view has changed."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from mfgan_ros.odometry.dso.photometric import Points
from mfgan_ros.odometry.dso.stereo import disparities
from mfgan_ros.odometry.dso.tracker import LEAST_POINTS, Alignment, Tracker, pyramid_of
from mfgan_ros.odometry.dso.views import Array, motion_of, view_of
from mfgan_ros.odometry.dso.window import Keyframe, Rig, Window
from mfgan_ros.odometry.track import Estimate
from mfgan_ros.recordings import StereoFrame

Selector = Callable[[StereoFrame, int], Array]  # about so many pixels (x, y) of the left image

CANDIDATES_PER_POINT = 2
# Each alone makes a keyframe. Flow is in units of the image's width plus its height.
KEYFRAME_FLOW, KEYFRAME_PARALLAX, KEYFRAME_LOG_GAIN = 0.06, 0.02, 0.5
KEYFRAME_MATCHED = 0.7  # of the most that this keyframe has matched
LONGEST_GUESS_STEPS = 10
SPACING_CELL_PX = 4


class Pending(NamedTuple):
    """A frame whose keyframe may still move."""

    stamp_ns: int
    keyframe: Keyframe
    alignment: Alignment | None  # None if it was lost


class Map:
    _tracker: Tracker
    _last_view: Array  # of the newest keyframe, from the last frame that was tracked
    _most_matched: int

    def __init__(self, rig: Rig, select: Selector, points: int, frame: StereoFrame) -> None:
        self._window, self._select, self._points = Window(rig), select, points
        self._add_keyframe(frame, pyramid_of(frame.left), np.eye(6))
        self._pending = deque([Pending(frame.stamp_ns, self._newest, self._at_keyframe())])
        self._last_ns, self._step_ns, self._motion = frame.stamp_ns, 1, motion_of(np.eye(6))
        self._usual_share, self._frames_tracked, self._has_reported = np.inf, 0, False

    @property
    def has_depth(self) -> bool:
        """Without points near enough to show disparity, a translation would be made up."""
        disparity_px = self._tracker.points.inverse_depth * self._window.rig.disparity_px_m
        return int(np.count_nonzero(disparity_px > 1)) >= LEAST_POINTS

    def track(self, frame: StereoFrame) -> bool:
        """Whether the frame could be placed. If not, the map is unchanged."""
        pyramid, elapsed_ns = pyramid_of(frame.left), max(1, frame.stamp_ns - self._last_ns)
        motion = self._motion * min(elapsed_ns / self._step_ns, LONGEST_GUESS_STEPS)
        alignment = self._tracker.align(
            pyramid, view_of(motion) @ self._last_view, self._usual_share
        )
        if not alignment.holds or not self.has_depth:
            return False
        self._motion = motion_of(alignment.view @ np.linalg.inv(self._last_view))
        self._last_view, self._usual_share = alignment.view, alignment.share
        self._last_ns, self._step_ns = frame.stamp_ns, elapsed_ns
        self._frames_tracked += 1
        self._most_matched = max(self._most_matched, alignment.matched)
        if self._needs_keyframe(alignment, sum(frame.left.shape)):
            self._add_keyframe(frame, pyramid, alignment.view @ self._newest.view)
            alignment = alignment._replace(view=np.eye(6))
        self._pending.append(Pending(frame.stamp_ns, self._newest, alignment))
        return True

    def skip(self, frame: StereoFrame) -> None:
        self._pending.append(Pending(frame.stamp_ns, self._newest, None))

    def settled(self, closing: bool = False) -> Iterator[Estimate]:
        """The frames whose keyframes have left the window, in order; on closing, all."""
        active = [] if closing else self._window.keyframes
        while self._pending and self._pending[0].keyframe not in active:
            stamp_ns, keyframe, alignment = self._pending.popleft()
            if alignment is None or not self._frames_tracked:  # one frame alone is no track
                yield Estimate(stamp_ns, None, 0)
                continue
            pose = np.linalg.inv((alignment.view @ keyframe.view)[:4, :4])
            yield Estimate(stamp_ns, pose, alignment.matched, new_map=not self._has_reported)
            self._has_reported = True

    @property
    def _newest(self) -> Keyframe:
        return self._window.keyframes[-1]

    def _at_keyframe(self) -> Alignment:
        return Alignment(np.eye(6), len(self._tracker.points), len(self._tracker.points))

    def _needs_keyframe(self, alignment: Alignment, size_px: int) -> bool:
        points, camera = self._tracker.points, self._window.rig.camera
        unturned = alignment.view.copy()
        unturned[:3, :3] = np.eye(3)
        flow, parallax = (
            _rms(camera.project(view, points.pixels, points.inverse_depth)[0] - points.pixels)
            / size_px
            for view in (alignment.view, unturned)
        )
        change = flow / KEYFRAME_FLOW + parallax / KEYFRAME_PARALLAX
        change += abs(np.log(alignment.view[4, 4])) / KEYFRAME_LOG_GAIN
        return change > 1 or alignment.matched < KEYFRAME_MATCHED * self._most_matched

    def _add_keyframe(self, frame: StereoFrame, pyramid: list[Array], view: Array) -> None:
        rig, left, right = self._window.rig, pyramid[0], frame.eyes[1].astype(np.float32)
        active = self._window.points_from(view)[0]
        active = active[((active >= 0) & (active < left.shape[::-1])).all(axis=1)]
        candidates = self._select(frame, CANDIDATES_PER_POINT * self._points)
        candidates = _loneliest_first(candidates, active, left.shape)
        disparity = disparities(left, right, candidates, rig.shift_px, self._points - len(active))
        found = np.isfinite(disparity)
        points = Points.cut_from(left, candidates[found], disparity[found] / rig.disparity_px_m)
        first_right_view = view_of(np.r_[-rig.baseline_m, np.zeros(7)])
        right_view = self._newest.right_view if self._window.keyframes else first_right_view
        keyframe = Keyframe(left, right, view, right_view, points)
        self._window.add(keyframe)
        self._tracker = Tracker(rig.camera, pyramid, *self._window.points_from(keyframe.view))
        self._last_view, self._most_matched = np.eye(6), 0


def _loneliest_first(candidates: Array, active: Array, shape: tuple[int, ...]) -> Array:
    free = np.ones(np.array(shape) // SPACING_CELL_PX + 1, np.uint8)
    x, y = (active.astype(int) // SPACING_CELL_PX).T
    free[y, x] = 0
    candidates = np.random.default_rng(0).permutation(candidates)  # ties must not favour the top
    x, y = (candidates.astype(int) // SPACING_CELL_PX).T
    distances = cv2.distanceTransform(free, cv2.DIST_L2, 3)[y, x]
    return candidates[np.argsort(-distances, kind="stable")]


def _rms(offsets: Array) -> float:
    return float(np.sqrt(np.square(offsets).sum(axis=1).mean()))
