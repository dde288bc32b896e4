"""Player, node and recorder as three processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.node import Node

from mfgan_ros.errors import MfganError
from mfgan_ros.ros.messages import output_eyes
from mfgan_ros.ros.recorder import Recorder
from mfgan_ros.ros.session import ros_node

_START_S, _DRAIN_S = 120.0, 5.0


def run_demo(
    play_arguments: Sequence[str], node_arguments: Sequence[str], rig: str, length: int
) -> Recorder:
    namespace = ["-r", f"__ns:=/mfgan_demo_{os.getpid()}"]
    # A bag's other topics have absolute names, and may command a robot on this host.
    play_arguments = [*play_arguments, "--images-only", "--wait-for-node", "--wait-for=2"]
    with (
        ros_node("recorder", namespace) as node,
        _process("node", "--ros-args", *namespace, *node_arguments) as enhancer,
        _process("play", *play_arguments, "--ros-args", *namespace) as player,
    ):
        outputs = [node.resolve_topic_name(f"enhanced/{eye}/image") for eye in output_eyes(rig)]
        if not _spin(node, enhancer, lambda: all(map(node.count_publishers, outputs)), _START_S):
            raise MfganError("the node did not appear; `mfgan doctor` checks the installation")
        recorder = Recorder(node, rig, length // 2)  # the player's second subscriber
        _spin(node, enhancer, lambda: player.poll() is not None)
        if player.returncode:
            raise MfganError("the player failed")
        _spin(node, enhancer, lambda: len(recorder.sent_at) >= length, _DRAIN_S)
    return recorder


@contextmanager
def _process(*arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([sys.executable, "-m", "mfgan_ros", *arguments]) as process:
        try:
            yield process
        finally:
            process.terminate()


def _spin(
    node: Node,
    enhancer: "subprocess.Popen[bytes]",
    is_done: Callable[[], bool],
    timeout_s: float = float("inf"),
) -> bool:
    deadline = time.monotonic() + timeout_s
    while not is_done() and time.monotonic() < deadline:
        if enhancer.poll() is not None:
            raise MfganError("the node stopped")
        rclpy.spin_once(node, timeout_sec=0.1)
    return is_done()
