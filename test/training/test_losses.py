import pytest
import torch
from made_images import day_pair

from mfgan_ros.errors import MfganError
from mfgan_ros.model.networks.light import Light
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.training import losses, objectives
from mfgan_ros.training.footage import Video
from mfgan_ros.training.losses import Flows
from mfgan_ros.training.recipe import Stage, Weights
from mfgan_ros.training.simulated import SimulatedClips, SimulatedNights
from mfgan_ros.training.stills import ImageSet

PAIR = torch.rand(1, 2, 24, 32, generator=torch.Generator().manual_seed(0))


def flow(x, y, valid=1.0):
    return torch.tensor([x, y, valid])[:, None, None].expand(3, 24, 32)


def test_the_mix_of_ssim_and_l1_on_flat_images():
    a, b = torch.full((1, 2, 8, 8), 0.2).double(), torch.full((1, 2, 8, 8), 0.6).double()
    ssim = (2 * 0.2 * 0.6 + 1e-4) / (0.2**2 + 0.6**2 + 1e-4)
    assert losses.dissimilarity(a, b) == pytest.approx(0.8 * (1 - ssim) / 2 + 0.2 * 0.4)
    assert losses.dissimilarity(PAIR, PAIR) == pytest.approx(0, abs=1e-5)


def test_only_the_true_flow_makes_frames_consistent():
    current = PAIR.roll((-1, -3), (-2, -1))

    def loss(*offset):
        return losses.temporal(PAIR, current, Flows(flow(*offset).expand(1, 2, -1, -1, -1), None))

    assert loss(3.0, 1.0) < 0.02 < 0.2 < loss(-3.0, -1.0)
    assert loss(-3.0, -1.0, 0.0) == 0  # occluded everywhere


def test_only_the_true_disparity_makes_eyes_consistent():
    pair = torch.stack([PAIR[:, 0], PAIR[:, 0].roll(-4, -1)], 1)
    true, wrong = (losses.stereo(pair, Flows(None, flow(x, 0.0)[None])) for x in (-4.0, 4.0))
    assert true < 0.02 < 0.2 < wrong


def test_a_block_pattern_is_punished_and_an_offset_is_not():
    stripes = 0.05 * (torch.arange(32) % 4 == 0)
    assert losses.grid_pattern(PAIR + stripes, PAIR) > 10 * losses.grid_pattern(PAIR + 0.05, PAIR)


def test_simulated_clips_are_seeded_and_their_flow_is_true():
    stage = Stage(weights=Weights(supervised=1), steps=1, simulated_frames=3, simulated_crop_px=64)
    source = SimulatedClips([ImageSet(day_pair())], stage, [0], Light())
    clips, again = (SimulatedNights(source, torch.device("cpu")).batch(5) for _ in range(2))
    assert torch.equal(clips.noisy, again.noisy)
    clips.flow[:, :, :, 2] *= clips.flow[:, :, :, :2].norm(dim=3) > 1  # standstill has no direction
    turned = clips.flow * torch.tensor([-1, -1, 1])[:, None, None]
    backward = clips._replace(flow=turned, disparity=-clips.disparity).flows()
    true, wrong = (
        losses.consistency(clips.target.float() / 255, each) for each in (clips.flows(), backward)
    )
    assert true["temporal"] < wrong["temporal"] / 3
    assert true["stereo"] < wrong["stereo"] / 3


@pytest.mark.parametrize(
    ("generator", "frames"), [(Light, "simulated_frames"), (Recurrent, "recurrent_frames")]
)
def test_a_temporal_weight_that_would_do_nothing_is_refused(generator, frames):
    stage = Stage(weights=Weights(supervised=1, temporal=1), steps=1, **{frames: 1})
    with pytest.raises(MfganError, match=f"temporal weight needs {frames}"):
        SimulatedClips([ImageSet(day_pair())], stage, [0], generator())


def test_the_critic_wants_real_at_one_and_fake_at_zero_and_teaches_the_generator_nothing():
    real, fake = torch.tensor([0.9], requires_grad=True), torch.tensor([0.3], requires_grad=True)
    loss = objectives.criticism(lambda verdicts: verdicts, real, fake)
    loss.backward()
    assert loss.item() == pytest.approx(0.1**2 + 0.3**2) and fake.grad is None


def test_terms_add_up_by_their_weights():
    terms = {"cycle": torch.tensor(2.0), "stereo": torch.tensor(5.0)}
    assert objectives.weighted(terms, Weights(cycle=10, stereo=3, temporal=7)) == 35


def test_the_cycle_is_free_only_if_it_returns_the_last_pair_and_fools_the_critic():
    def inverted(pairs, first):
        return 1 - pairs[first:]

    pairs = torch.stack([PAIR.roll(-2 * time, -1) for time in range(3)])
    flows = Flows(flow(2.0, 0.0).expand(1, 2, -1, -1, -1), flow(0.0, 0.0)[None])
    terms, fake = objectives.cycle(inverted, inverted, torch.ones_like, Video(pairs, flows))
    assert torch.equal(fake, 1 - pairs[2])
    assert max(terms["adversarial"], terms["cycle"], terms["temporal"]) < 0.02 < terms["stereo"]
    terms, _ = objectives.cycle(
        inverted, lambda x, first: x[first:], torch.zeros_like, Video(pairs, flows)
    )
    assert terms["adversarial"] == 1 and terms["cycle"] > 0.2


def test_each_frame_is_supervised_by_its_own_target():
    stage = Stage(weights=Weights(supervised=1), steps=1, simulated_frames=3, simulated_crop_px=32)
    clips = SimulatedClips([ImageSet(day_pair())], stage, [0], Light())[0]

    def error(output):
        return objectives.supervised(lambda _, first: output[first:] / 255, clips)[0]["supervised"]

    target = clips.target.float()
    assert (
        error(target)
        < 0.002
        < min(error(clips.noisy), error(target.flip(2)), error(target.roll(1, 0)))
    )


def test_fake_that_is_darker_than_black_leaves_the_cycle_finite():
    def there(pairs, first):
        return torch.full_like(pairs[first:], -0.05)

    still = torch.zeros(1, 3, 3, 32, 32)
    video = Video(torch.full((3, 1, 2, 32, 32), 0.5), Flows(still[:, :2], still[:, 2]))
    terms, _ = objectives.cycle(there, Light(level=0.06), torch.mean, video)
    assert all(term.isfinite() for term in terms.values())
