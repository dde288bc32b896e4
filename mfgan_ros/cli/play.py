"""`mfgan play`: a recording onto the node's input topics, with its IMU and other topics."""

import argparse
import math
import signal
from contextlib import suppress

from tqdm import tqdm

from mfgan_ros.cli.inputs import add_input_options, open_input
from mfgan_ros.cli.node import add_ros_arguments
from mfgan_ros.errors import MfganError
from mfgan_ros.recordings import InputOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="a recording in any layout that mfgan reads")
    add_input_options(parser)
    # Here --rate means what it does in `ros2 bag play`, and replaces the reading option.
    add = parser.add_argument_group("playing", conflict_handler="resolve").add_argument
    add(
        "--rate",
        dest="speed",
        metavar="X",
        type=float,
        default=1.0,
        help="2 plays twice as fast as recorded",
    )
    add(
        "--folder-rate",
        dest="rate",
        metavar="HZ",
        type=float,
        default=InputOptions.rate,
        help="frames per second at which a folder that has no times was recorded",
    )
    add("--loop", action="store_true", help="start again at the end")
    add("--clock", action="store_true", help="publish /clock, for nodes with use_sim_time")
    add("--wait-for", type=int, default=1, metavar="N", help="subscribers to wait for (default 1)")
    add("--wait-for-node", action="store_true", help="start only when the enhancer node is ready")
    add("--images-only", action="store_true", help="leave out the IMU, TF and all other topics")
    add_ros_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    signal.signal(signal.SIGINT, _interrupt_once)
    with suppress(KeyboardInterrupt):  # the usual way to end a replay
        _play(arguments)


def _interrupt_once(*_: object) -> None:
    """Under ros2 launch, both the terminal and launch may send the signal."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _play(arguments: argparse.Namespace) -> None:
    from mfgan_ros.ros.player import Player
    from mfgan_ros.ros.session import ros_node

    if not 0 < arguments.speed < math.inf:
        raise MfganError(f"--rate must be above 0, not {arguments.speed:g}")
    recording = open_input(arguments.input, arguments)
    with ros_node("mfgan_player", arguments.ros_args) as node:
        player = Player(node, recording, arguments.speed, arguments.clock, arguments.images_only)
        player.wait_until_ready(arguments.wait_for, arguments.wait_for_node)
        while True:
            frames, unit = recording.frames(), recording.unit
            player.play(tqdm(frames, total=len(recording), unit=unit, leave=False, disable=None))
            if not arguments.loop:
                break
        player.finish()
