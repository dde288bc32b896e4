"""mfgan bench: the enhancer's time on this machine, and whether a GPU computes what a CPU does."""

import argparse
from dataclasses import asdict

from mfgan_ros.cli.options import add_settings, image_size, read_settings
from mfgan_ros.enhancer import EnhancerSettings, StereoEnhancer
from mfgan_ros.evaluation.baselines import EachEye, clahe
from mfgan_ros.evaluation.cost import setup_of
from mfgan_ros.evaluation.timing import night_pairs, time_side_by_side
from mfgan_ros.model.runtimes import Stream, cuda, self_check
from mfgan_ros.model.runtimes.cpu import CpuRuntime

COMPARED_PAIRS = 200  # a recurrent state needs a while to drift


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=image_size, default="1280x960", metavar="WxH")
    parser.add_argument("--colour", action="store_true", help="BGR images instead of grey")
    add_settings(parser, EnhancerSettings)


def run(arguments: argparse.Namespace) -> int:
    width, height = arguments.size
    enhancer = StereoEnhancer(**asdict(read_settings(arguments, EnhancerSettings)))
    stream = enhancer.prepare(width, height)
    _print_machine(enhancer)
    ours = f"mfgan ({enhancer.backend})"
    pairs = night_pairs(width, height, arguments.colour)
    timings = time_side_by_side({ours: enhancer, "CLAHE (grey)": EachEye(clahe)}, pairs)
    print(f"One {width}x{height} {'colour' if arguments.colour else 'grey'} pair, uint8 to uint8")
    print(f"{'':<18}{'median ms':>10}{'p99 ms':>10}{'pairs/s':>10}")
    for name, (median_ms, p99_ms) in timings.items():
        print(f"{name:<18}{median_ms:>10.2f}{p99_ms:>10.2f}{1e3 / median_ms:>10.0f}")
    network, plain = (timing.median_ms for timing in timings.values())
    print(f"mfgan takes {network / plain:.1f} times CLAHE's time", flush=True)
    if enhancer.backend == "cpu":
        return 0
    reference = CpuRuntime(enhancer.model_path, precisions=("float16", "float32"))
    return int(not _agrees(stream, reference.open(width, height)))


def _print_machine(enhancer: StereoEnhancer) -> None:
    for subject, text in setup_of(enhancer).items():
        print(f"{subject}: {text}")
    for backend, reason in enhancer.passed_over.items():
        print(f"Not {backend}: {reason}")
    if enhancer.backend == "tensorrt":
        gpu = cuda.Gpu()
        print(f"GPU {gpu.name}, driver for CUDA {gpu.cuda_major}")


def _agrees(stream: Stream, reference: Stream) -> bool:
    stream.reset()
    means, worsts = zip(*self_check.differences(stream, reference, COMPARED_PAIRS), strict=True)
    agrees = self_check.agrees(max(means), max(worsts))
    print(
        f"Over {COMPARED_PAIRS} moving pairs it {'agrees with' if agrees else 'DIFFERS from'} the "
        f"CPU: {max(means):.2f} grey levels in the worst pair, {max(worsts)} in the worst pixel"
    )
    return agrees
