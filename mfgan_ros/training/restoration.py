"""The recurrent generator's supervised terms: the scene, its flow and its noise, at half size."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.model.networks.resampling import flat
from mfgan_ros.training import losses
from mfgan_ros.training.simulated import Clips

# Of the supervised term, beside the scene's own error.
MEAN_SHARE, DESCRIPTOR_SHARE, FLOW_SHARE, NOISE_SHARE = 0.5, 1.0, 0.5, 0.1
DESCRIPTOR_OFFSETS = (0, 2), (2, 0), (3, 3), (4, -4)  # half-size pixels
FAINTEST = 0.03  # grey levels


class Unrolled(NamedTuple):
    """Each is (time * batch * eyes, channels, rows, columns), and the first three are flat."""

    scene: Tensor
    mean: Tensor
    new: Tensor
    noise: Tensor
    flows: list[Tensor]  # coarse, then fine


def unroll(generator: Recurrent, noisy: Tensor, dt: Tensor) -> Unrolled:
    steps = list(generator.unrolled(generator.restore, noisy / 255, dt))
    lighting, detail, noise, new = map(torch.cat, zip(*(step.scene for step in steps), strict=True))
    mean = torch.cat([step.state["mean"] for step in steps])
    flows = [torch.cat(level) for level in zip(*(step.flows for step in steps), strict=True)]
    return Unrolled(flat(lighting + detail), mean, flat(new), noise, flows)


def scene_error(found: Unrolled, clean: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and each pixel's error."""
    # An error that a tracker would notice: it grows with the input's noise, and with brightness.
    unit = 0.25 * (found.new - clean).abs().mean((2, 3), keepdim=True) + 0.01 * clean + 0.15
    error = (found.scene - clean) / unit
    total = (
        _size(_smoothed(error))
        + 0.2 * _size(error)
        + MEAN_SHARE * _size(_smoothed((found.mean - clean) / unit))
        + DESCRIPTOR_SHARE * _descriptor_error(found.scene, clean, unit)
    )
    return total, error


def supervised(generator: Recurrent, clips: Clips) -> tuple[dict[str, Tensor], Tensor]:
    """The terms, and the last restored pair in 0..1."""
    found = scene, mean, new, noise, flows = unroll(generator, clips.noisy, clips.dt)
    clean = functional.avg_pool2d(clips.target.float().flatten(0, 2)[:, None], 2)
    total, error = scene_error(found, clean)
    total = total + FLOW_SHARE * _flow_error(flows, clips, clean)
    total = total + NOISE_SHARE * _noise_error(noise, torch.cat([new, mean], 1).detach() - clean)
    terms = {
        "supervised": total,
        "grid": losses.grid_pattern(error.clamp(-2, 2), torch.zeros_like(error)),
    }
    pairs = scene.reshape(*clips.noisy.shape[:3], *scene.shape[2:])
    lit = pairs[-2:] * 0.4 / (clips.target[-1].float().mean((1, 2, 3), keepdim=True) + 5)
    terms |= losses.consistency(lit, clips.flows(shrink=2))
    return terms, functional.interpolate(pairs[-1], scale_factor=2.0) / 255


def _size(error: Tensor) -> Tensor:
    """The squares punish a trail, which is strong but covers little of the image.

    The logarithm gives each image an equal say, or the few with lamps would drown the rest.
    """
    squares = (error.square().mean((1, 2, 3)) + 1e-6).sqrt()
    return (error.abs().mean((1, 2, 3)) + 0.5 * squares).mul(5).log1p().mean()


def _smoothed(images: Tensor) -> Tensor:
    """The output is softened where it was noisy, so the finest detail matters least."""
    for _ in range(2):  # several times faster than pooling
        images = images[..., 1:, :] + images[..., :-1, :]
        images = images[..., 1:] + images[..., :-1]
    return images / 16


def _descriptor_error(scene: Tensor, clean: Tensor, unit: Tensor) -> Tensor:
    """FAST and BRIEF ask which of two nearby pixels is brighter, however faint the texture."""
    both, unit = _smoothed(torch.cat([scene, clean], 1)), _smoothed(unit)
    errors = []
    for offset in DESCRIPTOR_OFFSETS:
        ours, true = ((both - both.roll(offset, (2, 3))) / unit).tanh().unbind(1)
        errors.append((ours - true)[:, 4:-4, 4:-4].abs().mean())
    return torch.stack(errors).mean()


def _flow_error(flows: list[Tensor], clips: Clips, clean: Tensor) -> Tensor:
    """Against the true flow where it is known, and by the photometric residual everywhere."""
    truth, known = clips.flow.flatten(0, 2).split([2, 1], 1)
    eyes = 2 * clips.flow.shape[1]
    errors = []
    for flow, shrink in zip(flows, (8, 2), strict=True):
        miss = ((flow - truth).square().sum(1, keepdim=True) + 0.01).sqrt()
        errors.append((known * (0.5 * (miss + 0.3).log() + 0.05 * miss)).mean())
        view = (functional.avg_pool2d(clean, shrink // 2) + 3).log()
        view = view - functional.avg_pool2d(view, 7, 1, 3, count_include_pad=False)
        view = view / (functional.avg_pool2d(view.abs(), 7, 1, 3) + 0.01)
        offsets = functional.interpolate(flow, view.shape[2:], mode="bilinear") / shrink
        moved, inside = losses.warped(view.roll(eyes, 0), offsets)
        residual = torch.where(inside, (moved - view).abs(), 0.5)
        errors.append(residual[eyes:].sum() / residual.numel())
    return torch.stack(errors).sum() / len(flows)


def _noise_error(sizes: Tensor, errors: Tensor) -> Tensor:
    """Least where each size is the mean error in its cell."""
    ratio = ((functional.avg_pool2d(errors.abs(), 4) + FAINTEST) / sizes).log()
    return functional.smooth_l1_loss(ratio, torch.zeros_like(ratio), beta=0.3) * 3
