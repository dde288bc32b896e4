"""The short stretches of a night recording that adaptation learns from, and is judged on."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.held_out import Trial
from mfgan_ros.image import Image
from mfgan_ros.model.networks.generator import to_blocks
from mfgan_ros.model.networks.recurrent import Recurrent, Restoration
from mfgan_ros.training.footage import FrameCache

LEAST_FRAMES, MOST_FRAMES = 15, 24  # of a segment
MOST_INSPECTED, MOST_USED = 24, 8  # segments, so that a long recording takes no longer
HELD_OUT_EVERY = 3
LEAST_SIDE_PX = 128
LEAST_TRAVEL_PX = 1.0, 25.0  # over a segment: in clean images, and in the noisiest
LEAST_CHANGE = 1.0  # grey levels; the model passes day through
GAP_TRAVEL_PX, LONGEST_GAP = 20, 4
LEAST_WARM_UP, WARM_UP = 4, 9  # frames


class Segment(NamedTuple):
    cache: FrameCache
    first: int
    stop: int
    # Frames between two views that are compared. A codec repeats its noise until the view moves.
    gap: int

    @property
    def frames(self) -> Image:
        return self.cache.pairs[self.first : self.stop]

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.cache.stamps[self.first : self.stop])))

    def trial(self, samples: int) -> Trial:
        """Views from the segment's middle. Frames beyond it may serve to warm a model up."""
        cache, gap = self.cache, self.gap
        start, end = max(0, self.first - WARM_UP), min(len(cache.pairs), self.stop + WARM_UP)
        if not cache.is_unbroken(start, end):
            start, end = self.first, self.stop
        firsts = range(
            max(self.first, start + LEAST_WARM_UP), min(self.stop, end - LEAST_WARM_UP) - gap
        )
        firsts = firsts[:: 2 if len(firsts) >= 2 * samples else 1]
        firsts = firsts[max(0, len(firsts) - samples) // 2 :][:samples]
        start, end = max(start, firsts[0] - WARM_UP), min(end, firsts[-1] + gap + WARM_UP + 1)
        return Trial(cache.pairs[start:end], [at - start for at in firsts], gap, self.period_s)


def choose_segments(
    caches: Sequence[FrameCache], generator: Recurrent
) -> tuple[list[Segment], list[Segment]]:
    """Those to learn from and those to hold out: dark, in motion, and spread over the footage."""
    names = ", ".join(cache.footage.path for cache in caches)
    shapes = {cache.pairs.shape[1:] for cache in caches}
    if len(shapes) > 1:
        raise MfganError(f"{names} differ in image size or rig; adapt to one camera at a time")
    if min(shapes.pop()[1:]) < LEAST_SIDE_PX:
        raise MfganError(f"{names} is too small to adapt to: under {LEAST_SIDE_PX} px a side")
    length = int(np.clip(sum(len(cache.pairs) for cache in caches) // 4, LEAST_FRAMES, MOST_FRAMES))
    whole = [
        Segment(cache, first, first + length, 1)
        for cache in caches
        for first in range(0, len(cache.pairs) - length + 1, length)
        if cache.is_unbroken(first, first + length)
    ]
    dark = [each for each in _spread(whole, MOST_INSPECTED) if _is_dark(each.frames[0], generator)]
    moving = [
        each._replace(gap=int(np.clip(round(GAP_TRAVEL_PX * length / travel), 1, LONGEST_GAP)))
        for each in dark
        if (travel := _travel_px(each.frames[:, 0]))
    ]
    for segments, fault in (
        (whole, f"is too short: adapting needs {2 * LEAST_FRAMES} frames in a row"),
        (dark, "is not dark: the model leaves such images as they are; give night footage"),
        (moving, "shows too little motion to tell noise from scene; record while the camera moves"),
    ):
        if len(segments) < 2:
            raise MfganError(f"{names} {fault}")
    used = _spread(moving, MOST_USED)
    held_out = used[1::HELD_OUT_EVERY]
    return [each for each in used if each not in held_out], held_out


@torch.no_grad()
def restored(
    generator: Recurrent, frames: Image, period_s: float
) -> Iterator[tuple[Tensor, Restoration]]:
    """Each frame's blocks, and what the generator makes of them."""
    multiple, state = generator.contract().size_multiple_px, None
    for eyes in frames:
        margins = [(0, 0), *((0, -side % multiple) for side in eyes.shape[1:])]
        blocks = to_blocks(torch.from_numpy(np.pad(eyes, margins, "reflect"))[None] / 255)
        state = state or generator.first_state(blocks)
        step = generator.restore(blocks, state, torch.full((1, 1), period_s))
        state = step.state
        yield blocks, step


def _spread(segments: list[Segment], most: int) -> list[Segment]:
    places = np.linspace(0, len(segments) - 1, min(most, len(segments)))
    return [segments[round(place)] for place in places]


@torch.no_grad()
def _is_dark(eyes: Image, generator: Recurrent) -> bool:
    clip = torch.tensor(eyes[None, None, [0, -1]]) / 255
    return float((generator(clip) - clip).abs().mean()) * 255 >= LEAST_CHANGE


def _travel_px(frames: Image) -> float:
    """From the first frame to the last; 0 unless that is far more than noise makes of one step."""
    step, whole = (_corner_shift_px(frames[0], frames[at]) for at in (1, -1))
    return whole if whole >= np.clip(2 * step, *LEAST_TRAVEL_PX) else 0.0


def _corner_shift_px(first: Image, second: Image) -> float:
    """How far a third of the clearest corners move. The rest may be a bonnet, or a caption."""
    blurred = (cv2.GaussianBlur(view.astype(np.float32), (0, 0), 2) for view in (first, second))
    one, other = (cv2.convertScaleAbs(v, alpha=255 / (np.percentile(v, 99) + 1)) for v in blurred)
    corners: Any = cv2.goodFeaturesToTrack(one, 50, 0.05, min(first.shape) / 16, blockSize=9)
    if corners is None:
        return 0.0
    moved = cv2.calcOpticalFlowPyrLK(one, other, corners, corners.copy(), winSize=(41, 41))[0]
    return float(np.percentile(np.linalg.norm(moved - corners, axis=-1), 67))
