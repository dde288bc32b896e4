"""How far the state drifts in half precision, without a GPU: python -m benchmarks.float16."""

import argparse

import numpy as np
import torch

from mfgan_ros.model.files import SHIPPED_MODEL
from mfgan_ros.model.networks.checkpoint import load_generator
from mfgan_ros.model.runtimes.cpu import CpuRuntime
from mfgan_ros.model.runtimes.self_check import differences
from mfgan_ros.model.runtimes.torch import TorchStream

SIZE = 128, 96, 2


def drift(pairs: int) -> np.ndarray:
    """Each pair's mean and worst difference from float32, in grey levels.

    Torch runs the layers that the float16 export was traced from, and rounds every result to
    float16, as a GPU does. OpenVINO and ONNX Runtime would quietly compute them in float32.
    """
    generator = load_generator(SHIPPED_MODEL).requires_grad_(False)
    generator.halve_weights()
    reference = CpuRuntime(SHIPPED_MODEL, 1, ("float32",)).open(*SIZE)
    return np.array(list(differences(TorchStream(generator, SIZE, False), reference, pairs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=10_000)
    torch.set_num_threads(1)
    for tenth, part in enumerate(np.array_split(drift(parser.parse_args().pairs), 10), 1):
        print(f"Tenth {tenth}: mean {part[:, 0].mean():.3f}, worst {part[:, 1].max():.0f}")


if __name__ == "__main__":
    main()
