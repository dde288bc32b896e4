"""The `mfgan` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence

from mfgan_ros.errors import MfganError

COMMANDS = {
    "demo": "run player, node and recorder over ROS 2, and save a before/after picture",
    "node": "run the ROS 2 node without ros2 launch",
    "enhance": "enhance a recording into a recording of the same kind",
    "play": "publish a recording on ROS 2 topics",
    "convert": "write a recording as a ROS 2 bag",
    "settings": "write the calibration file that ORB-SLAM or DSO needs",
    "darken": "simulate night on a day recording",
    "odometry": "estimate a recording's trajectory",
    "score": "measure a trajectory against the truth",
    "evaluate": "find out whether enhancement helps a recording",
    "train": "train a model, or adapt one to a camera",
    "train deepvo": "train the learned odometry system",
    "export": "write a trained model as ONNX, or build its TensorRT engine",
    "bench": "time the enhancer on this machine",
    "doctor": "check the installation",
}

EXTRA_OF_MODULE = {
    module: extra
    for extra, modules in {
        "ros": ["rclpy", "sensor_msgs", "diagnostic_msgs", "std_srvs", "rcl_interfaces"],
        "train": ["torch", "onnx", "onnxscript", "pydantic", "safetensors", "tensorboard"],
        "evaluate": ["matplotlib", "jinja2"],
        "odometry": ["numba", "threadpoolctl"],
        "saliency": ["transformers"],
    }.items()
    for module in modules
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand; whatever the user can mend ends as one line on stderr."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mfgan_ros").setLevel(logging.INFO)
    _unwind_on_signals()
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        print("mfgan: interrupted", file=sys.stderr)
        return 130
    except (MfganError, OSError) as error:
        message = str(error)
    except MemoryError as error:
        message = f"out of memory. {error}".strip()
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        # Beside an installed ROS, the extra would shadow it.
        first = "source ROS's setup.bash or, without ROS, " if extra == "ros" else ""
        install = f"in the project's folder, run: pip install '.[{extra}]'"
        message = f"{error.name} is missing; {first}{install}"
    print(f"mfgan: {message}", file=sys.stderr)
    return 1


def _unwind_on_signals() -> None:
    """So that half-written output is removed."""

    def terminate(*_: object) -> None:
        # `timeout` and a closing terminal signal twice, which would cut the clean-up short.
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start with it off
    signal.signal(signal.SIGTERM, terminate)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    sys.unraisablehook = _repeat_lost_interrupt


def _repeat_lost_interrupt(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, and the command would run on."""
    if ignored.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(ignored)


def _dispatch(argv: list[str]) -> int:
    if " ".join(argv[:2]) in COMMANDS:  # a name may have two words
        argv = [" ".join(argv[:2]), *argv[2:]]
    parser = argparse.ArgumentParser(prog="mfgan", description="Make night video trackable.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:  # importing them all would cost seconds and need every extra
            command = importlib.import_module(f"mfgan_ros.cli.{name.replace(' ', '_')}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    return arguments.run(arguments) or 0
