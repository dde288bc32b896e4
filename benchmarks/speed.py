"""The enhancer beside its rivals, in one run: python -m benchmarks.speed --peers FOLDER."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import cv2

from benchmarks.peers import PEERS, RUNTIMES, Peer
from benchmarks.sizes import SIZES
from mfgan_ros.camera.rigs import join, split
from mfgan_ros.cli.options import image_size
from mfgan_ros.enhancer import Enhancer, StereoEnhancer
from mfgan_ros.evaluation.timing import night_pairs, time_side_by_side
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.model.files import SHIPPED_MODEL, export_path
from mfgan_ros.model.networks.checkpoint import save_generator
from mfgan_ros.model.networks.export import export
from mfgan_ros.model.networks.resnet import Resnet
from mfgan_ros.model.runtimes.cpu import CpuRuntime, openvino
from mfgan_ros.recordings.rendered import RenderedDrive

FIRST_PAIR = (
    "import numpy, mfgan_ros; mfgan_ros.StereoEnhancer()(*numpy.zeros((2, 960, 1280), 'uint8'))"
)


def against_peers(arguments: argparse.Namespace) -> None:
    """Each rival runs on both runtimes, and the faster counts."""
    enhancers: dict[str, Enhancer] = {"mfgan": StereoEnhancer(backend="cpu")}
    for name, runtime in product(PEERS, RUNTIMES):
        enhancers[f"{name} {runtime}"] = Peer(name, arguments.peers, runtime)
    print("| Pair | mfgan", *PEERS, "Lead |", sep=" | ")
    print("|---" * (len(PEERS) + 3) + "|")
    for (width, height), kind in product(arguments.sizes, arguments.kinds):
        pairs, timed = night_pairs(width, height, colour=kind == "colour"), enhancers
        if kind in WRAPPERS:
            timed = {name: partial(WRAPPERS[kind], each) for name, each in enhancers.items()}
        if kind == "side-by-side":
            pairs = [split(join(*pair)) for pair in pairs]
        timings = time_side_by_side(timed, pairs, arguments.repeats)
        ours = timings["mfgan"].median_ms
        peers = [min(timings[f"{name} {each}"].median_ms for each in RUNTIMES) for name in PEERS]
        cells = [f"{ms:.1f}" for ms in (ours, *peers)]
        print(f"| {width}x{height} {kind}", *cells, f"{min(peers) / ours:.1f}x |", sep=" | ")


def by_day(arguments: argparse.Namespace) -> None:
    enhancer, drive = StereoEnhancer(backend="cpu"), RenderedDrive(1280, 960)
    day = [tuple(map(luminance, drive.frame(index)[:2])) for index in range(3)]
    spent = {}
    for name, pairs in ("night", night_pairs(1280, 960)), ("day", day):
        enhancer.reset()
        enhancer(*pairs[0])
        started = time.process_time()
        for count in range(120):
            enhancer(*pairs[count % 3])
        spent[name] = (time.process_time() - started) / 0.12
    print("CPU ms for a 1280x960 grey pair: {night:.1f} by night, {day:.1f} by day".format(**spent))


def against_resnet(arguments: argparse.Namespace) -> None:
    """On the best backend. Untrained weights take the same time as trained ones."""
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder, "resnet.safetensors")
        save_generator(Resnet(), checkpoint)
        export(checkpoint, "float16", export_path(checkpoint, "float32"))
        enhancers = {"shipped": StereoEnhancer(), "resnet": StereoEnhancer(checkpoint)}
        timings = time_side_by_side(enhancers, night_pairs(320, 192), arguments.repeats)
    for name, (ms, _) in timings.items():
        print(f"320x192, {name} on {enhancers[name].backend}: {ms:.2f} ms, {1e3 / ms:.0f} pairs/s")
    lead = timings["resnet"].median_ms / timings["shipped"].median_ms
    print(f"The shipped model is {lead:.0f} times as fast")


def start_up(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as cache:
        for start in "first", "second":
            started, environment = time.perf_counter(), os.environ | {"XDG_CACHE_HOME": cache}
            subprocess.run([sys.executable, "-c", FIRST_PAIR], check=True, env=environment)
            print(f"The {start} start, to a 1280x960 pair: {time.perf_counter() - started:.2f} s")


def work(arguments: argparse.Namespace) -> None:
    """What a GPU must do, if it fuses nothing and counts every tensor as four bytes."""
    runtime = CpuRuntime(SHIPPED_MODEL, precisions=("float32",))
    model = openvino.Core().read_model(runtime.path)
    model.reshape({name: list(shape) for name, shape in runtime.contract.inputs(1280, 960).items()})
    layers = [op for op in model.get_ops() if op.get_type_name() != "Constant"]
    products = sum(
        math.prod(op.output(0).shape) * math.prod(list(op.input(1).get_shape())[1:])
        for op in layers
        if op.get_type_name() == "Convolution"
    )
    moved = 4 * sum(
        math.prod(p.get_shape()) for op in layers for p in (*op.inputs(), *op.outputs())
    )
    print(
        f"A 1280x960 pair: {products / 1e9:.2f} G multiply-adds, at most {moved / 1e6:.0f} MB moved"
    )


def _demosaiced(enhancer: Enhancer, left: Image, right: Image) -> tuple[Image, Image]:
    return enhancer(*(cv2.cvtColor(eye, cv2.COLOR_BayerGR2BGR) for eye in (left, right)))


def _one_camera(enhancer: Enhancer, left: Image, right: Image) -> tuple[Image, None]:
    return enhancer(left, None)


WRAPPERS = {"Bayer": _demosaiced, "mono": _one_camera}
KINDS = "grey", "colour", "Bayer", "mono", "side-by-side"


def main() -> None:
    parts = {
        part.__name__: part for part in (against_peers, by_day, against_resnet, start_up, work)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder with the rivals' published weights")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", nargs="+", type=image_size, default=SIZES, metavar="WxH")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    if "against_peers" in arguments.parts and not arguments.peers:
        parser.error("against_peers needs --peers")
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
