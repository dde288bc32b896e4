import shutil

import numpy as np
import pytest
import torch
from made_images import difference, night_pair
from safetensors.torch import save_file

from mfgan_ros import StereoEnhancer
from mfgan_ros.cli import main
from mfgan_ros.errors import MfganError
from mfgan_ros.model.files import PRECISIONS, SHIPPED_MODEL, export_path
from mfgan_ros.model.networks.checkpoint import load_generator, save_generator
from mfgan_ros.model.networks.quantised import use_int8
from mfgan_ros.model.networks.resampling import flat
from mfgan_ros.model.networks.resnet import Resnet
from mfgan_ros.model.networks.sensor_faults import Banding, FixedPattern

CLIP = np.array([night_pair(index) for index in range(4)])


def streamed(model, backend="cpu"):
    enhancer = StereoEnhancer(model, backend, threads=1)
    return np.array([enhancer(*pair) for pair in CLIP])


@torch.no_grad()
def as_a_whole(generator):
    return 255 * generator(torch.from_numpy(CLIP)[:, None] / 255)[:, 0].clamp(0, 1).numpy()


@pytest.mark.parametrize(
    ("model", "backend"), [(export_path(SHIPPED_MODEL, "float32"), "cpu"), (SHIPPED_MODEL, "torch")]
)
def test_streaming_matches_torch_on_the_whole_clip(model, backend):
    assert difference(streamed(model, backend), as_a_whole(load_generator(SHIPPED_MODEL))).max() < 1


def test_int8_computes_what_training_simulated():
    generator = load_generator(SHIPPED_MODEL)
    use_int8(generator)
    assert difference(streamed(SHIPPED_MODEL), as_a_whole(generator)).mean() < 1


def test_a_fresh_export_is_the_shipped_one(tmp_path):
    output = tmp_path / "again.onnx"
    assert main(["export", "--output", str(output), "--precision", "int8"]) == 0
    assert np.array_equal(streamed(output), streamed(SHIPPED_MODEL))
    assert b"site-packages" not in output.read_bytes()


def test_other_weights_fill_the_shipped_graph(tmp_path):
    generator, checkpoint = load_generator(SHIPPED_MODEL), tmp_path / "other.safetensors"
    generator.look.trim += 0.3
    for name, values in generator.state_dict().items():
        values *= 0.9 if name.startswith(("trust", "denoise", "motion")) else 1
    save_generator(generator, checkpoint)
    assert main(["export", str(checkpoint)]) == 0
    use_int8(generator)
    assert difference(streamed(checkpoint), as_a_whole(generator)).mean() < 1
    assert difference(streamed(checkpoint), streamed(SHIPPED_MODEL)).mean() > 3


def test_a_fixed_pattern_is_taken_off_only_at_its_own_size():
    pattern = FixedPattern(rows=3, columns=4)
    pattern.levels += torch.arange(1.0, 3).reshape(2, 1, 1, 1)
    assert pattern(torch.zeros(4, 16, 3, 4)).mean((1, 2, 3)).tolist() == [-1, -2, -1, -2]
    assert pattern(torch.zeros(1, 16, 3, 4)).mean() == -1
    assert not pattern(torch.zeros(2, 16, 3, 5)).any()


@pytest.mark.parametrize("of_columns", [True, False])
def test_bands_are_taken_off_and_a_lamp_leaves_no_streak(of_columns):
    torch.manual_seed(0)
    scene = 20 + 2 * torch.randn(1, 1, 192, 192)
    scene[..., 90:100, 90:100] = 255
    bands = 2 * torch.randn((1, 192) if of_columns else (192, 1))
    left = flat(Banding(of_columns)(torch.pixel_unshuffle(scene + bands, 4))) - scene
    assert left.std() < 0.4 * bands.std() and left.abs().max() < 3
    assert (
        flat(Banding(not of_columns)(torch.pixel_unshuffle(scene + bands, 4))) - scene
    ).std() > 1.8


def test_resnet_streams_as_it_trains(tmp_path):
    torch.manual_seed(0)
    generator, checkpoint = Resnet(width=4, residuals=2).eval(), tmp_path / "resnet.safetensors"
    save_generator(generator, checkpoint)
    assert main(["export", str(checkpoint), "--output", str(tmp_path / "resnet.onnx")]) == 0
    assert difference(streamed(checkpoint), as_a_whole(generator)).max() < 1


def test_the_full_resnet_has_the_size_of_cyclegans():
    assert 11e6 < sum(weight.numel() for weight in Resnet().parameters()) < 13e6


@pytest.fixture
def copied(tmp_path):
    for path in SHIPPED_MODEL, *(export_path(SHIPPED_MODEL, each) for each in PRECISIONS):
        shutil.copy(path, tmp_path)
    return tmp_path / SHIPPED_MODEL.name


@pytest.mark.parametrize("damaged", [".safetensors", ".int8.onnx"])
def test_a_truncated_model_is_named(copied, damaged):
    path = copied.with_suffix(damaged)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(MfganError, match=f"{path.name} is damaged"):
        StereoEnhancer(copied, "cpu")


def test_a_checkpoint_without_exports_says_how_to_make_them(tmp_path):
    with pytest.raises(MfganError, match="mfgan export"):
        StereoEnhancer(shutil.copy(SHIPPED_MODEL, tmp_path), "cpu")


def test_a_pickle_is_never_unpickled(tmp_path):
    torch.save({"weight": torch.ones(1)}, tmp_path / "model.safetensors")
    with pytest.raises(MfganError, match="not a readable checkpoint"):
        load_generator(tmp_path / "model.safetensors")


@pytest.mark.parametrize(
    ("metadata", "message"), [(None, "not written by"), ({"mfgan": '{"format": 3}'}, "upgrade")]
)
def test_foreign_and_future_checkpoints_are_told_apart(tmp_path, metadata, message):
    save_file({"weight": torch.ones(1)}, tmp_path / "model.safetensors", metadata)
    with pytest.raises(MfganError, match=message):
        load_generator(tmp_path / "model.safetensors")
