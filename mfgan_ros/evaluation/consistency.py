"""Whether successive pairs show one steady scene, judged by optical flow (DIS)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.image.flow import Field, dense_flow, warp


@dataclass(frozen=True, eq=False)
class Consistency:
    e_tmp_px: float  # the paper's equation 9: two steps of flow against one leap
    e_st_px: float | None  # its equation 10: across and then ahead, against ahead and then across
    residuals: Field  # each pixel's change along the flow, in percent of the image's contrast


def consistency(pairs: Sequence[Sequence[Image]]) -> Consistency:
    """Of three successive frames, each with one or two eyes. What leaves the image is left out."""
    (left0, *right0), (left1, *right1), (left2, *_) = (map(luminance, eyes) for eyes in pairs)
    ahead, e_st_px = dense_flow(left0, left1), None
    steps = _chain(ahead, dense_flow(left1, left2))
    if right0:
        ahead_across = _chain(dense_flow(right0[0], right1[0]), dense_flow(right1[0], left1))
        e_st_px = _endpoint_error(ahead_across, _chain(dense_flow(right0[0], left0), ahead))
    change = np.abs(warp(left1, ahead) - left0)
    # Relative, or any brightening would look like harm.
    residuals = 100 * change[np.isfinite(change)] / max(float(left0.std()), 1.0)
    return Consistency(_endpoint_error(dense_flow(left0, left2), steps), e_st_px, residuals)


def _chain(first: Field, second: Field) -> Field:
    return first + warp(second, first)


def _endpoint_error(one: Field, other: Field) -> float:
    errors = np.linalg.norm(one - other, axis=2)
    inside = errors[np.isfinite(errors)]
    return float(inside.mean()) if inside.size else float(np.hypot(*errors.shape))
