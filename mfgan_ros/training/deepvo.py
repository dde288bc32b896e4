"""Trains DeepVO on short clips of recordings whose poses are known."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from tqdm import tqdm

from mfgan_ros.errors import MfganError
from mfgan_ros.geometry.trajectory import Poses
from mfgan_ros.image import Image
from mfgan_ros.image.stamps import continues
from mfgan_ros.odometry.deepvo.frames import Shrink
from mfgan_ros.odometry.deepvo.network import CLIP_FRAMES, Network, motion_loss
from mfgan_ros.odometry.pixels import as_grey_bytes
from mfgan_ros.recordings import Recording
from mfgan_ros.training.optimisers import ScheduledOptimiser
from mfgan_ros.training.processes import rank
from mfgan_ros.training.progress import Progress, minimise

BATCH_CLIPS = 8
LEARNING_RATE = 2e-3  # at width 1/8; it falls with the square root of the width
# Frames between those of a clip. At one speed only, the network would learn it by heart.
STRIDES, STRIDE_SHARES = (0, 1, 2), (0.05, 0.8, 0.15)
MIRRORED = np.array([-1, 1, 1, 1, -1, -1])


class Run(NamedTuple):
    """Consecutive frames, each with its pose."""

    frames: Image  # (N, channels, rows, columns)
    poses: Poses


def read_runs(recording: Recording, shrink: Shrink) -> list[Run]:
    """The recording, cut wherever its frames or its ground truth have a gap."""
    recording = as_grey_bytes(recording).rectified()
    if recording.truth is None or not recording.truth.has_orientation:
        raise MfganError(
            f"{recording.name} has no ground truth with orientations, which DeepVO learns from"
        )
    progress = tqdm(recording.frames(), "reading", len(recording), leave=False, disable=None)
    stamps, frames = map(np.array, zip(*((f.stamp_ns, shrink(f)) for f in progress), strict=True))
    truth, covered = recording.truth.at(stamps)
    rows = np.flatnonzero(covered)
    cuts = [
        at
        for at in range(1, len(rows))
        if rows[at] - rows[at - 1] > 1 or not continues(*stamps[rows[at - 1 : at + 1]] / 1e9)
    ]
    runs = map(Run, np.split(frames[covered], cuts), np.split(truth.poses, cuts))
    if usable := [run for run in runs if len(run.poses) >= CLIP_FRAMES]:
        return usable
    raise MfganError(f"{recording.name} has no {CLIP_FRAMES} consecutive frames with poses")


def draw_clips(runs: Sequence[Run], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Frames (batch, frames, channels, rows, columns), and the motions between them."""
    lengths = np.array([len(run.poses) for run in runs])
    clips, motions = [], []
    for choice in rng.choice(len(runs), BATCH_CLIPS, p=lengths / lengths.sum()):
        longest = (lengths[choice] - 1) // (CLIP_FRAMES - 1)
        offsets = np.arange(CLIP_FRAMES) * min(rng.choice(STRIDES, p=STRIDE_SHARES), longest)
        rows = rng.integers(lengths[choice] - offsets[-1]) + offsets
        frames, poses = runs[choice].frames[rows], runs[choice].poses[rows]
        steps = np.linalg.solve(poses[:-1], poses[1:])
        motion = np.hstack([steps[:, :3, 3], Rotation.from_matrix(steps[:, :3, :3]).as_rotvec()])
        is_mirrored = rng.random() < 0.5
        clips.append(frames[..., ::-1] if is_mirrored else frames)
        motions.append(motion * MIRRORED if is_mirrored else motion)
    return torch.from_numpy(np.stack(clips)), torch.from_numpy(np.stack(motions)).float()


def train_deepvo(network: Network, runs: Sequence[Run], steps: int, progress_file: Path) -> None:
    """Train in place. The same call again picks up where a killed one stopped."""

    def loss_at(step: int) -> Tensor:
        clips, motions = draw_clips(runs, np.random.default_rng([rank(), step]))
        device = network.head.weight.device
        return motion_loss(network(clips.to(device)), motions.to(device))

    rate = LEARNING_RATE / (8 * network.layout.width) ** 0.5
    optimiser = ScheduledOptimiser(network.parameters(), steps, rate, decay_share=0.6)
    recipe = repr((network.layout, steps, [len(run.poses) for run in runs]))
    minimise(loss_at, network, optimiser, Progress(progress_file, recipe))
