"""Learned monocular odometry: the motion, with its scale, comes from the left images alone."""

from collections import deque
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from mfgan_ros.geometry.trajectory import Poses, rigid
from mfgan_ros.image import Image
from mfgan_ros.odometry.deepvo.frames import Shrink
from mfgan_ros.odometry.deepvo.network import CLIP_FRAMES
from mfgan_ros.odometry.deepvo.weights import load_network
from mfgan_ros.odometry.stalls import with_stalls
from mfgan_ros.odometry.track import Estimate, Estimates
from mfgan_ros.recordings import Recording

LEAST_CORRELATION = 0.2


class DeepVo:
    """The network always has an answer, so frames that cannot show motion are kept from it."""

    def __init__(self, weights: Path) -> None:
        self._network = load_network(weights).to("cuda" if torch.cuda.is_available() else "cpu")
        self._shrink = Shrink(self._network.layout)

    def __call__(self, recording: Recording) -> Estimates:
        clip: deque[Tensor] = deque(maxlen=CLIP_FRAMES - 1)  # the memory it was trained with
        pose, before = np.eye(4), None
        held: Estimate | None = None  # a first frame is tracked only once a second one is
        for frame, stalled in with_stalls(recording.frames()):
            now, estimate = self._shrink(frame), Estimate(frame.stamp_ns, None)
            if before is not None and not stalled and _show_one_scene(before[0], now[0]):
                held = held and held._replace(pose=pose)
                pose = pose @ self._step(before, now, clip)
                estimate = estimate._replace(pose=pose)
            else:
                clip.clear()
            if held:
                yield held
            held, before = estimate, now
        if held:
            yield held

    @torch.inference_mode()
    def _step(self, before: Image, now: Image, clip: deque[Tensor]) -> Poses:
        pair = torch.from_numpy(np.stack([before, now])).to(self._network.head.weight.device)
        clip.append(self._network.encode(pair[None]))
        motion = self._network.motions(torch.cat(list(clip), dim=1))[0, -1].double().cpu().numpy()
        return rigid(cv2.Rodrigues(motion[3:])[0], motion[:3])


def _show_one_scene(before: Image, now: Image) -> bool:
    """False for blank frames, and for frames of nothing but noise."""
    one, other = before - before.mean(), now - now.mean()
    return bool((one * other).mean() > LEAST_CORRELATION * max(1.0, one.std() * other.std()))
