import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from mfgan_ros.image.blocks import pack, unpack
from mfgan_ros.model.contract import Contract
from mfgan_ros.model.networks.generator import to_blocks


def packed(image):
    blocks = np.zeros(Contract(16, {}).inputs(*image.shape[::-1])["pair"][1:], np.uint8)
    pack(image, blocks)
    return blocks


@given(st.integers(1, 70), st.integers(1, 70))
def test_unpacking_undoes_packing(height, width):
    image = np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)
    assert np.array_equal(unpack(packed(image), height, width), image)


def test_runtimes_and_training_share_one_layout():
    pair = np.random.default_rng(0).integers(256, size=(2, 32, 48), dtype=np.uint8)
    in_training = to_blocks(torch.from_numpy(pair)[None] / 255).round()
    assert np.array_equal(in_training, [packed(eye) for eye in pair])
