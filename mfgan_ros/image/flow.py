"""Dense optical flow between grey images, for the training losses and the consistency measures."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[Any]
Window = tuple[slice, slice]  # rows and columns

ROUGH_SCALE = 0.25
MIN_GUIDED_PX = 192  # a smaller image's rough copy has too few of DIS's patches
MARGIN_PX = 32  # around a window, since flow is poor along an edge


def dense_flow(source: Field, target: Field, guess: Field | None = None) -> Field:
    """(height, width, 2): the offset from each pixel of `source` to its place in `target`."""
    dis: Any = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dis.setFinestScale(1)  # half resolution; a quarter rounds off the edges of near things
    return np.asarray(dis.calc(np.ascontiguousarray(source), np.ascontiguousarray(target), guess))


def warp(image: Field, flow: Field, interpolation: int = cv2.INTER_LINEAR) -> Field:
    """`image` sampled where `flow` points; NaN where that lies outside."""
    y, x = (np.arange(side, dtype=np.float32) for side in flow.shape[:2])
    return cv2.remap(
        np.asarray(image, np.float32),
        x + flow[..., 0],
        y[:, None] + flow[..., 1],
        interpolation,
        borderValue=(np.nan,) * 4,
    )


def unoccluded(forward: Field, backward: Field) -> Field:
    """Where following the flow there and back returns to the start."""
    miss = np.square(forward + warp(backward, forward)).sum(-1)
    return np.asarray(miss < 0.5 + 0.02 * np.square(forward).sum(-1))


def flow_within(source: Field, target: Field, window: Window) -> tuple[Field, Field]:
    """The flow in one window of `source`, and where it is unoccluded."""
    views = (source, target), (target, source)
    if 4 * source[window].size > source.size or min(source.shape) < MIN_GUIDED_PX:
        forward, backward = (dense_flow(*pair) for pair in views)
    else:
        around, window = _with_margin(window)
        forward, backward = (_guided_flow(*pair, around) for pair in views)
    return forward[window], unoccluded(forward, backward)[window]


def _with_margin(window: Window) -> tuple[Window, Window]:
    """The window widened, and where it lies in that."""
    rows, columns = window
    top, left = (max(0, part.start - MARGIN_PX) for part in window)
    return (
        np.s_[top : rows.stop + MARGIN_PX, left : columns.stop + MARGIN_PX],
        np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left],
    )


def _guided_flow(source: Field, target: Field, window: Window) -> Field:
    """A window alone is too small to find large motion in, so a rough flow of the whole leads."""
    (height, width), scale = source[window].shape, ROUGH_SCALE
    small_source, small_target = (
        cv2.resize(view, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for view in (source, target)
    )
    top, left = ((part.start + 0.5) * scale - 0.5 for part in window)
    guess = cv2.warpAffine(
        dense_flow(small_source, small_target) / scale,
        np.array([[scale, 0, left], [0, scale, top]]),
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return dense_flow(source[window], target[window], guess)
