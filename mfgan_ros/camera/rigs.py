"""How a camera's eyes reach the enhancer: as two images, as one, or as the halves of one."""

import numpy as np

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image

RIGS = "stereo", "mono", "side_by_side"


def split(frame: Image) -> tuple[Image, Image]:
    """The left and right eyes of a side-by-side frame."""
    height, width = frame.shape[:2]
    if width % 2:
        raise MfganError(f"a {width}x{height} frame has no equal halves; is the rig side_by_side?")
    return frame[:, : width // 2], frame[:, width // 2 :]


def join(left: Image, right: Image | None) -> Image:
    """The reverse of `split`. One camera's image stays as it is."""
    return left if right is None else np.hstack([left, right])
