"""An untrained network shows which frames it is given, and what becomes of its answers."""

import cv2
import numpy as np
import pytest
import torch

from mfgan_ros.geometry.trajectory import rigid
from mfgan_ros.odometry import run_odometry
from mfgan_ros.odometry.deepvo import DeepVo
from mfgan_ros.odometry.deepvo.network import CLIP_FRAMES, Layout, Network
from mfgan_ros.odometry.deepvo.weights import save_network
from mfgan_ros.recordings import Recording, StereoCalibration, StereoFrame

WALL = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 16), np.uint8), (128, 16))
VIEWS = np.stack([WALL[:, at : at + 32] for at in np.cumsum([0, 1, 2, 1, 1, 3, 2, 1, 2, 3])])


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = Network(Layout(1 / 16, 32, 16))
    for _ in range(50):  # until its normalisation has settled, it hardly sees its input
        network.encode(torch.from_numpy(VIEWS)[None, :, None])
    return network.eval()


@torch.no_grad()
def last_step(network, views):
    motion = network(torch.from_numpy(views.copy())[None, :, None])[0, -1].double().numpy()
    return rigid(cv2.Rodrigues(motion[3:])[0], motion[:3])


def steps(network, views, folder):
    frames = [StereoFrame(view, None, n * 10**8, str(n)) for n, view in enumerate(views)]
    camera = StereoCalibration.ideal((32, 16), 20, 20, 16, 8, 1).left_only()
    recording = Recording("wall", frames.__iter__, len(frames), camera, rig="mono")
    save_network(network, folder / "weights")
    poses = run_odometry(DeepVo(folder / "weights"), recording).trajectory.poses
    return np.linalg.solve(poses[:-1], poses[1:])


def test_a_motion_depends_on_both_frames_their_order_and_the_frames_before(network):
    usual = last_step(network, VIEWS[[0, 1, 2]])
    for other in [0, 1, 3], [0, 2, 1], [5, 1, 2], [1, 2]:
        assert np.abs(last_step(network, VIEWS[other]) - usual).max() > 1e-4


def test_each_step_is_the_networks_answer_to_the_clip_that_ends_there(network, tmp_path):
    clips = (VIEWS[: end + 1][-CLIP_FRAMES:] for end in range(1, len(VIEWS)))
    expected = [last_step(network, clip) for clip in clips]
    np.testing.assert_allclose(steps(network, VIEWS, tmp_path), expected, atol=1e-6)


def test_a_blackout_clears_its_memory(network, tmp_path):
    found = steps(network, [*VIEWS[:3], 0 * VIEWS[3], *VIEWS[4:6]], tmp_path)
    np.testing.assert_allclose(found[-1], last_step(network, VIEWS[4:6]), atol=1e-6)
