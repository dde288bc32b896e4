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
    e_st_px: float  # its equation 10: across and then ahead, against ahead and then across
    residuals: Field  # each pixel's change along the flow, in percent of the image's contrast


def consistency(pairs: Sequence[tuple[Image, Image]]) -> Consistency:
    """Of three successive stereo pairs. Pixels that leave the image are left out."""
    (left0, right0), (left1, right1), (left2, _) = ((luminance(a), luminance(b)) for a, b in pairs)
    ahead = dense_flow(left0, left1)
    steps = _chain(ahead, dense_flow(left1, left2))
    ahead_across = _chain(dense_flow(right0, right1), dense_flow(right1, left1))
    across_ahead = _chain(dense_flow(right0, left0), ahead)
    change = np.abs(warp(left1, ahead) - left0)
    return Consistency(
        e_tmp_px=_endpoint_error(dense_flow(left0, left2), steps),
        e_st_px=_endpoint_error(ahead_across, across_ahead),
        # Relative, or any brightening would look like harm.
        residuals=100 * change[np.isfinite(change)] / max(float(left0.std()), 1.0),
    )


def _chain(first: Field, second: Field) -> Field:
    return first + warp(second, first)


def _endpoint_error(one: Field, other: Field) -> float:
    errors = np.linalg.norm(one - other, axis=2)
    inside = errors[np.isfinite(errors)]
    return float(inside.mean()) if inside.size else float(np.hypot(*errors.shape))
