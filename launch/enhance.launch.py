"""Starts the enhancer node and, with recording:=PATH, a player that feeds it."""

import inspect
import posixpath
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.events.process import ProcessExited
from launch.substitutions import TextSubstitution
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# This file imports nothing of mfgan_ros, since ros2 launch may run on another Python than the node.
CONFIG = Path(__file__).parents[1] / "config"
CAMERAS = yaml.safe_load((CONFIG / "cameras.yaml").read_bytes())
CONSUMERS = yaml.safe_load((CONFIG / "consumers.yaml").read_bytes())
EYES = ("left", "right")
ARGUMENTS = {
    "left": "left image topic, raw or compressed",
    "right": "right image topic",
    "left_info": "left camera_info topic, if it is not beside the image",
    "right_info": "right camera_info topic, if it is not beside the image",
    "left_output": "where the left enhanced image goes; its camera_info goes beside it",
    "right_output": "where the right enhanced image goes",
    "camera": f"input topics of a driver: {', '.join(CAMERAS)}",
    "consumer": f"output topics for: {', '.join(CONSUMERS)}",
    "recording": "replay this recording into the node, and stop at its end",
    "play_options": "options of `mfgan play`, such as '--loop --models DIR'",
    "namespace": "namespace of the node and of its relative topics",
    "respawn": "true restarts the node if it dies",
    "params_file": "a ROS parameter file; the arguments below override it",
}
PARAMETERS = {
    "use_sim_time": bool,
    "model": str,
    "backend": str,
    "threads": int,
    "input_bits": int,
    "look": str,
    "enabled": bool,
    "output_encoding": str,
    "input_reliability": str,
    "max_skew_ms": int,
    "stall_timeout_ms": int,
}


def generate_launch_description() -> LaunchDescription:
    described = ARGUMENTS | {name: f"the node's parameter {name}" for name in PARAMETERS}
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in described.items()
    ]
    # The group keeps these empty defaults from replacing those that a parent declares later.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_processes)])])


def _processes(context: LaunchContext) -> list[Action]:
    given = _own_arguments(context)
    inputs = _input_remappings(given)
    respawn = _is_true(given["respawn"])
    values = {
        # Only strings are forced, so that the node can name a value of the wrong type.
        name: ParameterValue(
            [TextSubstitution(text=given[name])], value_type=str if kind is str else None
        )
        for name, kind in PARAMETERS.items()
        if given[name]
    }
    file = given["params_file"]  # launch_ros would only warn if it were missing
    files = [Path(file).expanduser().resolve(strict=True)] if file else []
    needs = _preset(CONSUMERS, "consumer", given).get("parameters", {})
    shared = {
        "package": "mfgan_ros",
        "executable": "mfgan",
        "namespace": given["namespace"] or None,
        "output": "screen",
    }
    enhancer = Node(
        **shared,
        arguments=["node"],
        remappings=inputs + _output_remappings(given),
        parameters=[needs, *files, values],
        respawn=respawn,
        respawn_delay=0.5,
        # Without the node, the player would wait for ever.
        on_exit=partial(_on_exit, ends_launch=bool(given["recording"]) and not respawn),
    )
    if not given["recording"]:
        return [enhancer]
    play = ["play", str(Path(given["recording"]).expanduser()), *shlex.split(given["play_options"])]
    play += ["--clock"] if _is_true(given["use_sim_time"]) else []
    on_exit = partial(_on_exit, ends_launch=True)
    return [enhancer, Node(**shared, arguments=play, remappings=inputs, on_exit=on_exit)]


def _own_arguments(context: LaunchContext) -> dict[str, str]:
    """Those given to this file itself, and use_sim_time, which a whole system shares.

    A parent's `model` or `params_file` lies in the same table. Only the action that includes this
    file tells them apart, and launch shows that action nowhere but in its own calls.
    """
    entities = (call.frame.f_locals.get("entity") for call in inspect.stack(context=0))
    include = next((each for each in entities if isinstance(each, IncludeLaunchDescription)), None)
    given = {name: str(context.launch_configurations[name]) for name in ARGUMENTS | PARAMETERS}
    if include is None:  # run by a LaunchService directly, without a parent
        return given
    own = {"use_sim_time"} | {
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in include.launch_arguments
    }
    return {name: value if name in own else "" for name, value in given.items()}


def _on_exit(event: ProcessExited, context: LaunchContext, ends_launch: bool) -> list[Action]:
    if event.returncode and not context.is_shutdown:
        # Makes launch exit with 1 in the end. Raising would also stop a parent's other nodes.
        failure = {"message": f"{event.process_name} failed; its messages above say why"}
        context.asyncio_loop.call_exception_handler(failure)
    return [Shutdown()] if ends_launch else []


def _input_remappings(given: dict[str, str]) -> list[tuple[str, str]]:
    camera = _preset(CAMERAS, "camera", given)
    images = {eye: given[eye] or camera.get(eye, "") for eye in EYES}
    infos = {f"{eye}_info": given[f"{eye}_info"] for eye in EYES}
    return _remappings("", _with_infos(images) | _filled(infos))


def _output_remappings(given: dict[str, str]) -> list[tuple[str, str]]:
    images = {eye: given[f"{eye}_output"] for eye in EYES}
    return _remappings("enhanced/", _preset(CONSUMERS, "consumer", given) | _with_infos(images))


def _with_infos(images: dict[str, str]) -> dict[str, str]:
    """Adds the camera_info beside each image, unless the two images share a folder."""
    images = _filled(images)
    infos = {
        f"{eye}_info": posixpath.join(
            posixpath.dirname(topic.removesuffix("/compressed")), "camera_info"
        )
        for eye, topic in images.items()
    }
    return images | infos if len(set(infos.values())) == len(infos) else images


def _remappings(prefix: str, topics: dict[str, str]) -> list[tuple[str, str]]:
    return [
        (f"{prefix}{eye}/{name}", topics[eye + suffix])
        for eye in EYES
        for name, suffix in (("image", ""), ("camera_info", "_info"))
        if eye + suffix in topics
    ]


def _filled(topics: dict[str, str]) -> dict[str, str]:
    return {name: topic for name, topic in topics.items() if topic}


def _preset(presets: dict[str, dict[str, Any]], name: str, given: dict[str, str]) -> dict[str, Any]:
    if given[name] and given[name] not in presets:
        raise ValueError(f"{name}:={given[name]} is not one of {', '.join(presets)}")
    return presets.get(given[name], {})


def _is_true(text: str) -> bool:
    return text.lower() in ("true", "1", "yes", "on")
