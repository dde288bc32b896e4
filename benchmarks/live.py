"""Times the real node over real DDS: python -m benchmarks.live [MEASURE ...].

Latency runs from the camera's first publish call until a consumer with default QoS has both eyes.
Camera and consumer are this process, and share the machine's cores with the node. All the measures
together take about ten minutes, and need an idle machine.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CompressedImage, Image

from benchmarks.graph import Rig, message
from benchmarks.machine import cpu_seconds, megabytes
from benchmarks.sizes import SIZES
from mfgan_ros import StereoEnhancer
from mfgan_ros.camera import encodings
from mfgan_ros.evaluation.timing import night_pairs, time_side_by_side
from mfgan_ros.odometry import OrbSlam3, run_odometry
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.ros.node import EnhancerNode
from mfgan_ros.ros.session import ros_node
from mfgan_ros.ros.spinning import spin

RATE_HZ, MAX_LOSS = 16, 0.05
PATIENT_MS = 60_000  # as a stall timeout: no pair is timed that the stand-in filter served
RELAY = """
import sys, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("relay", namespace=sys.argv[1])
for eye in "left", "right":
    output = node.create_publisher(Image, f"enhanced/{eye}/image", 10)
    node.create_subscription(Image, f"{eye}/image", output.publish, 10)
executor = rclpy.executors.SingleThreadedExecutor()
executor.add_node(node)
try:
    executor.spin()
except KeyboardInterrupt:
    pass
"""


class Camera(NamedTuple):
    width: int = 1280
    height: int = 960
    encoding: str = "mono8"

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {self.encoding}"

    @cache  # noqa: B019
    def messages(self) -> list[list[Any]]:
        pairs = night_pairs(self.width, self.height, colour=self.encoding == "bgr8")
        return [[message(eye, self.encoding) for eye in pair] for pair in pairs]

    def own_ms(self, threads: int = 0) -> float:
        """The Python call alone, back to back, with the demosaicing if there is any."""
        enhancer: Any = StereoEnhancer(threads=threads)
        calls: Any = {"": lambda *pair: enhancer(*map(encodings.decode, pair))}
        return time_side_by_side(calls, self.messages(), repeats=20)[""].median_ms


COLOUR, BAYER = Camera(encoding="bgr8"), Camera(encoding="bayer_gbrg8")
CAMERAS = [*(Camera(*size) for size in SIZES), COLOUR, BAYER]


class Run(NamedTuple):
    latencies_ms: list[float]
    sent_hz: float
    loss: float

    def ms(self, percent: float) -> float:
        return float(np.percentile(self.latencies_ms, percent))


def stream(rig: Rig, camera: Camera, rate_hz: float, seconds: float) -> Run:
    pairs, sent_at, latencies_ms = cycle(camera.messages()), {}, []

    def receive_until(deadline: float) -> None:
        while (remaining_s := deadline - time.monotonic()) > 0:
            rig.executor.spin_once(remaining_s)
            while all(rig.output):
                stamps = [encodings.stamp_ns(eye[0]) for eye in rig.output]
                for eye, stamp in zip(rig.output, stamps, strict=True):
                    if stamp == min(stamps):
                        del eye[0]
                if stamps[0] == stamps[1] and stamps[0] in sent_at:
                    latencies_ms.append(1e3 * (time.monotonic() - sent_at[stamps[0]]))

    count, started = round(rate_hz * seconds), time.monotonic()
    for number in range(count):
        stamp_ns = rig.stamp_ns + round(1e9 / rate_hz)
        sent_at[stamp_ns] = time.monotonic()
        rig.send(*next(pairs), stamp_ns)
        receive_until(max(started + (number + 1) / rate_hz, time.monotonic() + 1e-3))
    sent_hz = count / (time.monotonic() - started)
    receive_until(time.monotonic() + 0.25)
    return Run(latencies_ms, sent_hz, 1 - len(latencies_ms) / count)


@contextmanager
def node(threads: int = 0, stall_timeout_ms: int = 0, fault: str | None = None) -> Iterator[Rig]:
    with Rig() as rig:
        rig.start("-p", f"threads:={threads}", fault=fault, stall_timeout_ms=stall_timeout_ms)
        rig.connect()
        yield rig


@contextmanager
def relay() -> Iterator[Rig]:
    with Rig() as rig:
        rig.spawn(sys.executable, "-c", RELAY, rig.namespace)
        rig.connect()
        yield rig


def warmed(rig: Rig, camera: Camera, rate_hz: float, seconds: float) -> Run:
    for pair in camera.messages():
        rig.exchange(*pair)
    rig.forget_output()
    return stream(rig, camera, rate_hz, seconds)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def latency() -> None:
    """Median ms at 16 Hz. The target for the last column is 1.25 or less."""
    print_header("Pair", "Enhancer", "Bare relay", "Node", "Worst", "Node / (enhancer + relay)")
    with node(stall_timeout_ms=PATIENT_MS) as ours, relay() as bare:
        for camera in CAMERAS:
            own = camera.own_ms()
            base, run = (warmed(rig, camera, RATE_HZ, 3) for rig in (bare, ours))
            cells = [f"{ms:.1f}" for ms in (own, base.ms(50), run.ms(50), run.ms(100))]
            print_row(camera, *cells, f"{run.ms(50) / (own + base.ms(50)):.2f}")


def highest_rate(rig: Rig, camera: Camera, own_hz: float) -> float:
    """Bisects, as ros2_benchmark does. The queue lets a short run pass slightly above its limit."""
    low, high, best = 0.3 * own_hz, 1.1 * own_hz, 0.0
    for _ in range(5):
        run = warmed(rig, camera, (middle := (low + high) / 2), 3)
        if run.loss < MAX_LOSS:
            low, best = middle, max(best, run.sent_hz)
        else:
            high = middle
    return best


def rate() -> None:
    """The highest rate with under 5% loss, on one thread. The target for the share is 90%."""
    print_header("Pair", "Enhancer alone, Hz", "Node, Hz", "Share")
    with node(1, PATIENT_MS) as rig:
        for camera in CAMERAS:
            own_hz = 1e3 / camera.own_ms(threads=1)
            hz = highest_rate(rig, camera, own_hz)
            print_row(camera, round(own_hz), round(hz), f"{hz / own_hz:.0%}")


def cost() -> None:
    """CPU ms for a pair, at half the enhancer's own rate."""
    columns = "Pair", "Enhancer alone", "Bare relay", "Node", "Camera and consumer"
    print_header(*columns, "Share that a node as cheap as the relay could reach")
    with node(stall_timeout_ms=PATIENT_MS) as ours, relay() as bare:
        for camera in CAMERAS:
            own_ms = camera.own_ms()
            (relayed, ends), (whole, _) = (
                cpu_ms(rig, camera, 500 / own_ms) for rig in (bare, ours)
            )
            own = own_ms * len(os.sched_getaffinity(0))
            cells = [f"{ms:.1f}" for ms in (own, relayed, whole, ends)]
            print_row(camera, *cells, f"{own / (own + relayed + ends):.0%}")


def cpu_ms(rig: Rig, camera: Camera, rate_hz: float) -> list[float]:
    """For each pair, in the rig's child and in this process."""
    warmed(rig, camera, rate_hz, 0.5)
    pids = rig.processes[0].pid, os.getpid()
    before = list(map(cpu_seconds, pids))
    pairs = len(stream(rig, camera, rate_hz, 3).latencies_ms)
    return [1e3 * (cpu_seconds(pid) - old) / pairs for pid, old in zip(pids, before, strict=True)]


def overload() -> None:
    """Three times the highest rate. On one thread, since the camera needs the other core."""
    camera = Camera()
    own = camera.own_ms(threads=1)
    with node(1, PATIENT_MS) as rig:
        hz = highest_rate(rig, camera, 1e3 / own)
        print(f"{camera}: the node sustains {hz:.0f} of the enhancer's {1e3 / own:.0f} Hz")
        warmed(rig, camera, 3 * hz, 0.5)
        run = stream(rig, camera, 3 * hz, 6)
    with relay() as rig:
        transport = warmed(rig, camera, 3 * hz, 2).ms(99)
    print(
        f"at {run.sent_hz:.0f} Hz: {run.loss:.0%} dropped; p50 {run.ms(50):.1f} ms, "
        f"p99 {run.ms(99):.1f} ms; the target is under {3 * own + transport:.1f} ms "
        f"(3 x {own:.1f}, and a bare relay's p99)"
    )


def track_until(stop: Any, started: Any) -> None:
    drive = RenderedDrive(length=8).recording()
    frames = list(drive.frames())

    def to_and_fro() -> Iterator[Any]:
        for count, frame in enumerate(cycle(frames + frames[-2:0:-1])):
            if stop.is_set():
                return
            if count == 1:
                started.release()
            yield frame._replace(stamp_ns=count * 10**8)

    run_odometry(OrbSlam3(), replace(drive, frames=to_and_fro))


def competition() -> None:
    """Beside two ORB-SLAM3 systems that run as fast as they can. Latency must not grow."""
    spawn = multiprocessing.get_context("spawn")
    stop, started = spawn.Event(), spawn.Semaphore(0)
    systems = [spawn.Process(target=track_until, args=(stop, started), daemon=True) for _ in "ab"]
    with node() as rig:
        for system in systems:
            system.start()
        for _ in systems:
            started.acquire()
        for hz in RATE_HZ, 60:
            run = warmed(rig, Camera(), hz, 7)
            first, *_, last = map(np.median, np.array_split(run.latencies_ms, 3))
            print(
                f"{hz} Hz: {run.loss:.0%} dropped; median {first:.0f} ms in the first third, "
                f"{last:.0f} ms in the last; p99 {run.ms(99):.0f} ms; "
                f"{rig.wait_for_status()['pairs_filtered']} pairs filtered so far"
            )
    stop.set()
    for system in systems:
        system.join()


def failure() -> None:
    """The stand-in takes over. The target is two frame periods or less."""
    for fault in "raises", "hangs":  # from second 100
        with node(fault=fault) as rig:
            rig.stamp_ns = 98 * 10**9
            run = warmed(rig, Camera(), RATE_HZ, 3)
            print(
                f"a runtime that {fault} at {RATE_HZ} Hz: {run.loss:.0%} dropped; worst latency "
                f"{run.ms(100):.0f} ms, {run.ms(100) * RATE_HZ / 1e3:.1f} frame periods"
            )


def on_demand() -> None:
    """Latency of the raw images at 16 Hz, as the compressed topics and the preview are read."""
    print_header("Also subscribed", "Median ms", "p99 ms", "The node's CPU ms for a pair")
    extras = {
        "nothing": [],
        "the preview": ["preview"],
        "and both compressed eyes": ["left/image", "right/image"],
    }
    with node(stall_timeout_ms=PATIENT_MS) as rig:
        for name, topics in extras.items():
            for topic in topics:
                rig.node.create_subscription(CompressedImage, f"enhanced/{topic}/compressed", id, 1)
            run, (cpu, _) = warmed(rig, Camera(), RATE_HZ, 5), cpu_ms(rig, Camera(), RATE_HZ)
            print_row(name, *(f"{ms:.1f}" for ms in (run.ms(50), run.ms(99), cpu)))


def spinning() -> None:
    """CPU ms to send and receive a small image, with the node's own loop and with rclpy's."""
    print_header("Loop", "CPU ms")
    print_row("ros/spinning.py", f"{echo_ms(spin):.2f}")
    print_row("SingleThreadedExecutor", f"{echo_ms(spin_executor):.2f}")


def spin_executor(node: Any, is_done: Callable[[], bool]) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not is_done():
        executor.spin_once()


def echo_ms(loop: Callable[[Any, Callable[[], bool]], None], count: int = 2000) -> float:
    """On a node that has the real one's topics, services and timers."""
    with ros_node("spinning") as node:
        EnhancerNode(node, StereoEnhancer)
        publisher, echoes = node.create_publisher(Image, "echo", 10), []
        node.create_subscription(Image, "echo", lambda m: echoes.append(publisher.publish(m)), 10)
        publisher.publish(message())
        started = time.thread_time()
        loop(node, lambda: len(echoes) >= count)
        return 1e3 * (time.thread_time() - started) / count


def footprint() -> None:
    """At 16 Hz from a camera that already runs. The targets are 2 s, 300 MB and no spinning."""
    columns = "Pair", "Threads", "First pair, s", "Dropped", "Filtered", "Cores", "Cores when idle"
    print_header(*columns, "Peak MB", "Of which DDS's shared memory")
    for camera, threads in (Camera(), 0), (Camera(), 1), (COLOUR, 0), (BAYER, 0):
        print_row(camera, threads, *footprint_of(camera, threads))


def footprint_of(camera: Camera, threads: int) -> list[str]:
    with Rig() as rig:
        rig.open_camera()
        pair = camera.messages()[0]
        sender = rig.node.create_timer(1 / RATE_HZ, lambda: rig.send(*pair))
        started = time.monotonic()
        pid = rig.start("-p", f"threads:={threads}", stall_timeout_ms=0).pid
        rig.wait(lambda: all(rig.output))
        first_s = time.monotonic() - started
        sender.cancel()
        busy, run = cores_used(pid, lambda: stream(rig, camera, RATE_HZ, 5))
        idle, status = cores_used(pid, lambda: time.sleep(1) or rig.wait_for_status())
        cells = f"{first_s:.2f}", f"{run.loss:.0%}", status["pairs_filtered"]
        memory = [f"{megabytes(pid, kind):.0f}" for kind in ("VmHWM", "RssShmem")]
        return [*cells, f"{busy:.2f}", f"{idle:.2f}", *memory]


def cores_used(pid: int, work: Callable[[], Any]) -> tuple[float, Any]:
    before, started = cpu_seconds(pid), time.monotonic()
    result = work()
    return (cpu_seconds(pid) - before) / (time.monotonic() - started), result


if __name__ == "__main__":
    every = latency, rate, cost, overload, competition, failure, on_demand, spinning, footprint
    measures = {measure.__name__: measure for measure in every}
    for name in sys.argv[1:] or measures:
        print(f"\n{name}: {measures[name].__doc__}\n")
        measures[name]()
