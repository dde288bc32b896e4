"""Trajectories with known errors, and a SLAM command that reports them."""

import shlex
import sys

import numpy as np
from scipy.spatial.transform import Rotation

from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.odometry import Estimate

EPOCH_NS = 1_403_715_273_262_142_976
PERIOD_NS = 100_000_000


def straight(count=61, step_m=1.0, stamped=False):
    poses = rigid(np.eye(3), np.outer(np.arange(count) * step_m, [0, 0, 1]))
    return Trajectory(poses, EPOCH_NS + PERIOD_NS * np.arange(count) if stamped else None)


def winding(count=40, seed=0):
    rng = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(np.cumsum(rng.normal(0, 0.1, (count, 3)), axis=0))
    positions = np.cumsum(turns.apply([0, 0, 1.0]), axis=0)
    return Trajectory(rigid(turns.as_matrix(), positions), EPOCH_NS + PERIOD_NS * np.arange(count))


def estimates(trajectory, lost=()):
    pairs = enumerate(zip(trajectory.stamps_ns.tolist(), trajectory.poses, strict=True))
    return [Estimate(stamp, None if index in lost else pose) for index, (stamp, pose) in pairs]


def slam_command(folder, body, name="slam.py"):
    """A command whose Python `body` has `sequence`, `frames` and `write(metres_ahead)`."""
    script = folder / name
    script.write_text(
        "import os, pathlib, sys, time\n"
        "sequence, output = pathlib.Path(sys.argv[1]), open(sys.argv[2], 'w', buffering=1)\n"
        "frames = len(list(sequence.glob('image_0/*.png')))\n"
        "def write(z): print(f'1 0 0 0 0 1 0 0 0 0 1 {z}', file=output)\n" + body
    )
    return shlex.join([sys.executable, "-S", str(script)])
