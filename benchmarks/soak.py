"""Many tiny pairs through the real node, with faults mixed in: python -m benchmarks.soak [PAIRS].

Exits with 1 if the node crashes, mismatches or reorders a pair, grows, falls silent, or loses count
of an image, or if ORB-SLAM3 behind it loses its track in bursts of CPU load.
"""

import os
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.qos import qos_profile_sensor_data
from tqdm import trange

from benchmarks.fake_camera import dark
from benchmarks.graph import BAD_HEADERS, Rig, message
from benchmarks.machine import RunQueueClock, busy_cpu, megabytes
from mfgan_ros.camera import encodings
from mfgan_ros.camera.pairing import LEFT, RIGHT
from mfgan_ros.evaluation.score import score_track
from mfgan_ros.image.colour import luminance
from mfgan_ros.odometry import OrbSlam3, run_odometry
from mfgan_ros.recordings import StereoFrame
from mfgan_ros.recordings.darkened import darkened
from mfgan_ros.recordings.rendered import RenderedDrive

PERIOD_NS = 10_000_000
WARM_UP_SHARE, MAX_GROWTH = 0.1, 0.05
BURST_S, FREEZE_S = 1.0, 4.0


class Soak(Rig):
    """Remembers the stamps of the good pairs that it sent, and of every image that came back."""

    def __init__(self) -> None:
        super().__init__()
        self.faults: Counter[str] = Counter()
        self.good: list[int] = []
        self.came_back: tuple[list[int], ...] = [], []
        self.sent = 0
        self._random, self._image = random.Random(0), message(dark(32, 24))
        self.silences_s: list[float] = []  # before each pair, less the waiting for a CPU
        self.longest_wait_s = 0.0
        self._consumer = self.spawn_consumer()
        self._lasting: dict[str, tuple[float, Callable[[], object]]] = {}  # when and how it ends

    def publish(self, eye: int, stamp_ns: int, image: Any = None) -> None:
        self.sent += 1
        super().publish(eye, stamp_ns, image or self._image)

    def send(self, left: Any = None, right: Any = None, stamp_ns: int | None = None) -> None:
        super().send(left, right, stamp_ns or self.stamp_ns + PERIOD_NS)
        self.good.append(self.stamp_ns)

    def forget_output(self) -> None:
        for stamps, received in zip(self.came_back, self.output, strict=True):
            stamps += map(encodings.stamp_ns, received)
        super().forget_output()

    def step(self, queued_s: RunQueueClock) -> None:
        for fault, chance in (
            (self.bad_frame, 0.005),
            (self.lost_eye, 0.01),
            (self.swapped_eyes, 0.005),
            (self.burst, 0.005),
            (self.loop, 0.0005),
            (self.stamp_from_the_future, 0.001),
            (self.seek, 0.001),
            (self.cpu_burst, 0.0003),
            (self.frozen_consumer, 0.0002),
            (self.camera_restart, 0.0002),
            (self.consumer_restart, 0.0001),
        ):
            if self._random.random() < chance and fault.__name__ not in self._lasting:
                self.faults[fault.__name__] += 1
                fault()
        self.end_faults(time.monotonic())
        started, queued_before_s = time.monotonic(), queued_s()
        self.exchange()
        waited_s = time.monotonic() - started
        self.longest_wait_s = max(self.longest_wait_s, waited_s)
        self.silences_s.append(waited_s - (queued_s() - queued_before_s))

    def end_faults(self, now: float) -> None:
        for name in [name for name, (until, _) in self._lasting.items() if until <= now]:
            self._lasting.pop(name)[1]()

    def burst(self) -> None:
        for _ in range(4):
            self.send()

    def bad_frame(self) -> None:
        eye = self._random.choice([LEFT, RIGHT])
        self.stamp_ns += PERIOD_NS
        self.publish(eye, self.stamp_ns, message(**self._random.choice(BAD_HEADERS)))
        self.publish(1 - eye, self.stamp_ns)

    def lost_eye(self) -> None:
        """One of each, in consecutive frames: the bait for a mismatched pair."""
        for eye in self._random.sample([LEFT, RIGHT], 2):
            self.stamp_ns += PERIOD_NS
            self.publish(eye, self.stamp_ns)

    def swapped_eyes(self) -> None:
        self.stamp_ns += PERIOD_NS
        self.good.append(self.stamp_ns)
        for eye in RIGHT, LEFT:
            self.publish(eye, self.stamp_ns)

    def loop(self) -> None:
        self.exchange(stamp_ns=10**9)

    def stamp_from_the_future(self) -> None:
        now_ns = self.stamp_ns
        self.exchange(stamp_ns=now_ns + 86_400 * 10**9)
        self.stamp_ns = now_ns

    def seek(self) -> None:
        """Forward, then part of the way back. Only the pair that steps back may be lost."""
        distance_ns = PERIOD_NS * self._random.choice([10, 40, 6000])
        self.exchange(stamp_ns=self.stamp_ns + distance_ns)
        self.send(stamp_ns=self.stamp_ns - distance_ns // 2)

    def cpu_burst(self) -> None:
        burst = ExitStack()
        burst.enter_context(busy_cpu())
        self._lasting["cpu_burst"] = time.monotonic() + BURST_S, burst.close

    def frozen_consumer(self) -> None:
        frozen = self._consumer
        frozen.send_signal(signal.SIGSTOP)
        thaw = partial(frozen.send_signal, signal.SIGCONT)
        self._lasting["frozen_consumer"] = time.monotonic() + FREEZE_S, thaw

    def camera_restart(self) -> None:
        """With the other reliability, which makes the node subscribe anew."""
        is_reliable = self.faults["camera_restart"] % 2 == 0
        qos = 10 if is_reliable else qos_profile_sensor_data
        self.connect(qos, probe=lambda: None)
        self.wait_for_status()
        self.wait_for_status()  # by now it has followed the camera
        self.probe(lambda: None)

    def consumer_restart(self) -> None:
        self._consumer.send_signal(signal.SIGINT)
        self._consumer = self.spawn_consumer()


def is_subsequence(part: list[int], whole: list[int]) -> bool:
    remaining = iter(whole)
    return all(stamp in remaining for stamp in part)


def track_through_bursts() -> dict[str, bool]:
    """A camera at 10 Hz on a rendered night drive, with the CPU taken in every other second."""
    day = RenderedDrive(1280, 720, length=100).recording()
    night = darkened(day.mapped(lambda *pair: tuple(map(luminance, pair))), 140)
    sent = [(message(frame.left), message(frame.right), frame.stamp_ns) for frame in night.frames()]
    with Rig() as rig:
        rig.start(stall_timeout_ms=0)
        rig.connect(probe=lambda: sent[0][0])
        rig.forget_output()
        started = time.monotonic()
        for second in range(len(sent) // 10):
            with busy_cpu() if second % 2 else ExitStack():
                for left, right, stamp_ns in sent[10 * second :][:10]:
                    while time.monotonic() < started + stamp_ns / 1e9:
                        rig.executor.spin_once(0.005)
                    rig.send(left, right, stamp_ns)
        rig.wait_for_pair(rig.stamp_ns)
        filtered = int(rig.wait_for_status()["pairs_filtered"])
    lefts, rights = ({encodings.stamp_ns(each): each for each in eye} for eye in rig.output)
    frames = [
        StereoFrame(
            encodings.decode(lefts[stamp_ns]), encodings.decode(rights[stamp_ns]), stamp_ns, ""
        )
        for stamp_ns in sorted(lefts.keys() & rights.keys())
    ]
    track = run_odometry(OrbSlam3(), replace(night, frames=lambda: iter(frames)))
    score = score_track(night.truth, track)
    print(
        f"in bursts: {len(frames)} of {len(sent)} pairs came out, {filtered} of them filtered; "
        f"ORB-SLAM3 restarted {score.restarts} times and tracked {score.tracked_share:.0%}"
    )
    return {
        "bursts keep the network's look": not filtered,
        "ORB-SLAM3 keeps its track through them": not (score.failed or score.restarts),
    }


def soak_with_faults(pairs: int) -> dict[str, bool]:
    started = time.monotonic()
    with Soak() as soak:
        node = soak.start("-p", "threads:=1", stall_timeout_ms=0)
        soak.wait_for_outputs()
        soak.connect(probe=lambda: None)
        queued_s = RunQueueClock(node.pid, os.getpid())
        for count in trange(pairs, unit="pair", disable=None):
            if count == int(WARM_UP_SHARE * pairs):
                warm = {kind: megabytes(node.pid, kind) for kind in ("RssAnon", "VmRSS")}
            soak.step(queued_s)
        soak.end_faults(float("inf"))
        status = soak.wait_for_status(lambda status: status["images_pending"] == "0")
        last = {kind: megabytes(node.pid, kind) for kind in warm}
        soak.forget_output()
        node.send_signal(signal.SIGINT)
        is_clean = node.wait(60) == 0

    dropped = {key: int(value) for key, value in status.items() if key.startswith("dropped_")}
    received, published = int(status["images_received"]), int(status["images_published"])
    left, right = soak.came_back
    print(f"{len(soak.good)} good pairs in {time.monotonic() - started:.0f} s; {dict(soak.faults)}")
    print(f"images: {soak.sent} sent, {received} received, {published} published; {dropped}")
    print(f"pairs through the stand-in filter: {status['pairs_filtered']}")
    late = sum(silence_s >= 3 * PERIOD_NS / 1e9 for silence_s in soak.silences_s)
    print(
        f"longest silence: {1e3 * soak.longest_wait_s:.0f} ms; less the waiting for a CPU, "
        f"{1e3 * max(soak.silences_s):.0f} ms, and {late} times three frame periods or more"
    )
    for kind in warm:
        print(f"{kind}: {warm[kind]:.1f} MB after warm-up, {last[kind]:.1f} MB at the end")
    return {
        "no crash": is_clean,
        "no mismatched pair": left == right,
        "only good pairs, in order": is_subsequence(left, soak.good),
        "every image is published or dropped": received == published + sum(dropped.values()),
        "every published image arrives": published == len(left) + len(right),
        "never three frame periods of silence with a free CPU": not late,
        "the stand-in filter is never needed": status["pairs_filtered"] == "0",
        # The rest is mapped code, and shared memory that is bounded by the DDS profile.
        "the heap grows by under 5%": last["RssAnon"] < (1 + MAX_GROWTH) * warm["RssAnon"],
    }


def main(pairs: int = 100_000) -> int:
    checks = soak_with_faults(pairs) | track_through_bursts()
    for name, holds in checks.items():
        print("ok  " if holds else "FAIL", name)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
