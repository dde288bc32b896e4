import os
import subprocess
import sys

import numpy as np
import pytest
from made_images import difference, night_pair

from mfgan_ros import StereoEnhancer
from mfgan_ros.errors import BackendError
from mfgan_ros.model.files import LIGHT_MODEL
from mfgan_ros.model.networks.checkpoint import save_generator
from mfgan_ros.model.networks.light import Light
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.model.runtimes.cpu import openvino

ENHANCE = """
import sys, numpy
from mfgan_ros import StereoEnhancer
numpy.save(sys.argv[1], StereoEnhancer(backend="cpu")(*numpy.load(sys.argv[1])))
"""


def test_int8_is_as_good_without_vnni(tmp_path):
    pair, path = np.array(night_pair()), tmp_path / "pair.npy"
    pair[:, 40:80, 40:80] = 255  # the largest sums, which would be the first to saturate
    np.save(path, pair)
    capped = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", ENHANCE, path], env=capped, check=True)
    exact = StereoEnhancer(backend="torch")(*pair)
    assert difference(np.load(path), StereoEnhancer(backend="cpu")(*pair)).mean() < 0.5
    assert difference(np.load(path), exact).mean() < 3


def test_each_eye_and_its_past_come_out_as_from_torch():
    ours, torch = (StereoEnhancer(backend=each, threads=1) for each in ("cpu", "torch"))
    for index in range(4):
        pair = night_pair(index, darkness=300)
        enhanced, expected = ours(*pair), torch(*pair)
    torch.reset()
    assert difference(enhanced, expected).mean() < difference(enhanced, torch(*pair)).mean() / 2


def test_a_cached_model_gives_the_same_and_a_damaged_one_is_replaced(tmp_path, monkeypatch):
    def enhanced():
        return StereoEnhancer(LIGHT_MODEL, "cpu")(*night_pair())

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = enhanced()
    (path,) = tmp_path.rglob("*.openvino")
    path.write_bytes(path.read_bytes()[:-9])
    assert np.array_equal(enhanced(), first)
    monkeypatch.setattr(openvino.Core, "compile_model", None)
    assert np.array_equal(enhanced(), first)


def test_auto_says_what_it_took_and_why(no_gpu, caplog):
    with caplog.at_level("INFO", "mfgan_ros"):
        assert StereoEnhancer().backend == "cpu"
    assert "on the cpu backend; not tensorrt: there is no NVIDIA driver" in caplog.text


def test_a_named_backend_is_never_swapped(no_gpu):
    with pytest.raises(BackendError, match="tensorrt backend cannot start"):
        StereoEnhancer(backend="tensorrt")


@pytest.mark.parametrize("network", [Recurrent, Light])
@pytest.mark.parametrize("layer", [0, -1, -3])
def test_values_that_are_not_finite_are_an_error_and_not_an_image(tmp_path, network, layer):
    generator = network()
    list(generator.parameters())[layer].data.fill_(float("nan"))
    save_generator(generator, tmp_path / "broken.safetensors")
    with pytest.raises(BackendError, match="not finite"):
        StereoEnhancer(tmp_path / "broken.safetensors", "torch")(*night_pair())
