from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
import torch
from made_drives import showing, turn, turn_pairs, without_motion
from scipy.spatial.transform import Rotation

from benchmarks.odometry import mean_motion
from mfgan_ros.errors import MfganError
from mfgan_ros.evaluation.score import score_track
from mfgan_ros.geometry.trajectory import Trajectory, rigid
from mfgan_ros.odometry import run_odometry
from mfgan_ros.odometry.deepvo import DeepVo
from mfgan_ros.odometry.deepvo.frames import Shrink
from mfgan_ros.odometry.deepvo.network import CLIP_FRAMES, Layout, Network, motion_loss
from mfgan_ros.odometry.deepvo.weights import load_network, save_network
from mfgan_ros.recordings import StereoFrame
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.training import deepvo, progress
from mfgan_ros.training.deepvo import draw_clips, read_runs, train_deepvo

TINY = Layout(1 / 16, 32, 16)


def new_network(layout=TINY):
    torch.manual_seed(0)
    return Network(layout)


def panning(seed, length):
    """A camera that only turns, at changing speeds, in front of random stripes."""
    rng = np.random.default_rng(seed)
    shifts = np.cumsum(rng.choice([-2, -1, 1, 2], length))
    wall = np.convolve(rng.normal(128, 80, 4096), np.hanning(9) / 4, "same").clip(0, 255)
    views = [np.tile(wall[2048 + at :][:32].astype(np.uint8), (16, 1)) for at in shifts]
    frames = [StereoFrame(view, view, n * 10**8, str(n)) for n, view in enumerate(views)]
    turns = [
        [[np.cos(a), 0, np.sin(a)], [0, 1, 0], [-np.sin(a), 0, np.cos(a)]] for a in shifts / 20
    ]
    truth = Trajectory(rigid(np.array(turns), np.zeros((length, 3))), np.arange(length) * 10**8)
    drive = RenderedDrive(32, 16, length).recording()
    return replace(drive, frames=lambda: iter(frames), read_truth=lambda: truth)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("deepvo"), new_network()
    runs = [run for seed in range(8) for run in read_runs(panning(seed, 200), Shrink(TINY))]
    train_deepvo(network, runs, 200, folder / "progress.pt")
    save_network(network, folder / "deepvo.safetensors")
    return folder / "deepvo.safetensors"


def test_the_full_network_has_the_published_sizes():
    with torch.device("meta"):
        network = Network(Layout())
        assert network.encode(torch.zeros(1, 3, 1, 184, 608)).shape == (1, 2, 1024 * 3 * 10)
    assert (network.memory.num_layers, network.memory.hidden_size) == (2, 1000)


def test_an_angle_costs_a_hundred_times_a_distance():
    assert [motion_loss(error, 0 * error).item() for error in torch.eye(6)] == [1] * 3 + [100] * 3


def test_a_trained_network_beats_the_mean_motion_on_unseen_frames(weights):
    unseen = panning(99, 60)
    tracks = run_odometry(DeepVo(weights), unseen), mean_motion(unseen.truth)
    learned, guessed = (score_track(unseen.truth, track).rpe_deg for track in tracks)
    assert tracks[0].tracked.all() and learned < 0.7 * guessed


@pytest.mark.parametrize("kind", ["black", "white", "noise", "frozen"])
def test_frames_without_motion_are_lost(weights, kind):
    track = run_odometry(DeepVo(weights), without_motion(kind))
    assert track.tracked.tolist() == [False] * 4 and not track.trajectory.positions.any()


def test_it_carries_on_after_a_blackout(weights):
    pairs = turn_pairs()[:6]
    pairs[2] = [0 * eye for eye in pairs[2]]
    track = run_odometry(DeepVo(weights), showing(pairs))
    assert np.flatnonzero(~track.tracked).tolist() == [2] and track.restarts == 1


def test_a_mirrored_clip_turns_the_other_way():
    (run,) = read_runs(turn(), Shrink(TINY))
    clips, motions = draw_clips([run], np.random.default_rng(0))
    as_recorded = [any(np.array_equal(clip[0], frame) for frame in run.frames) for clip in clips]
    moving = motions[:, 0, 2] > 0.1
    assert 0 < sum(as_recorded) < len(clips)
    assert torch.equal((motions[:, 0, 4] > 0)[moving], torch.tensor(as_recorded)[moving])


def test_no_clip_spans_a_gap_in_the_frames_or_in_the_truth():
    whole = panning(0, 60)
    frames = [frame for n, frame in enumerate(whole.frames()) if not 10 <= n < 20]
    truth = whole.truth[np.r_[0:40, 50:60]]
    cut = replace(whole, frames=lambda: iter(frames), read_truth=lambda: truth)
    assert [len(run.poses) for run in read_runs(cut, Shrink(TINY))] == [10, 20, 10]


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "SAVE_EVERY_S", -1)
    runs, unbroken, resumed = read_runs(turn(), Shrink(TINY)), new_network(), new_network()
    for network in unbroken, resumed:
        network.eval()  # no dropout, whose random numbers are not kept
    train_deepvo(unbroken, runs, 4, tmp_path / "unbroken.pt")
    draws = iter(range(2))
    monkeypatch.setattr(deepvo, "draw_clips", lambda *a: (next(draws), draw_clips(*a))[1])
    with pytest.raises(StopIteration):
        train_deepvo(new_network().eval(), runs, 4, tmp_path / "broken.pt")
    draws = iter(range(2))  # enough only if the first two steps were kept
    train_deepvo(resumed, runs, 4, tmp_path / "broken.pt")
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


def test_saliency_is_a_second_channel_that_the_weights_remember(tmp_path):
    layout, path = replace(TINY, saliency=True), tmp_path / "salient.safetensors"
    grey, saliency = Shrink(layout)(next(turn().frames()))
    assert saliency.std() > 10 and not np.array_equal(grey, saliency)
    save_network(new_network(layout), path)
    assert run_odometry(DeepVo(path), showing(turn_pairs()[:2])).tracked.all()


def test_the_track_chains_what_the_network_makes_of_the_left_eyes_clip(tmp_path):
    pairs = turn_pairs()[:CLIP_FRAMES]
    clip = np.stack(
        [Shrink(TINY)(frame) for frame in showing([[left] * 2 for left, _ in pairs]).frames()]
    )
    network = new_network().eval()
    with torch.no_grad():
        network.head.weight *= 100  # so that an untrained network's motions are large, and differ
        for layer in network.encoder:
            if isinstance(layer, torch.nn.Conv2d):
                layer.weight *= 3
        motions = network(torch.from_numpy(clip)[None])[0].double().numpy()
    save_network(network, tmp_path / "untrained")
    steps = rigid(Rotation.from_rotvec(motions[:, 3:]).as_matrix(), motions[:, :3])
    track = run_odometry(DeepVo(tmp_path / "untrained"), showing(pairs))
    assert np.allclose(track.trajectory.poses[1:], list(accumulate(steps, np.matmul)), atol=0.01)


def test_damaged_weights_are_refused(weights, tmp_path):
    (tmp_path / "cut").write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(MfganError, match="is damaged"):
        load_network(tmp_path / "cut")
