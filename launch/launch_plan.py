"""What enhance.launch.py starts for its arguments, worked out without ROS.

It imports nothing of mfgan_ros either, since ros2 launch may run on another Python than the node.
"""

import posixpath
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

import yaml

CONFIG = Path(__file__).parents[1] / "config"
CAMERAS = yaml.safe_load((CONFIG / "cameras.yaml").read_bytes())
CONSUMERS = yaml.safe_load((CONFIG / "consumers.yaml").read_bytes())
EYES = ("left", "right")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov")

# Each has its default and its description.
ARGUMENTS = {
    "left": ("left/image", "the left or only image topic, raw or compressed"),
    "right": ("right/image", "the right image topic"),
    "left_info": ("", "the left camera_info topic; by default the one beside the image"),
    "right_info": ("", "the right camera_info topic; by default the one beside the image"),
    "left_output": ("enhanced/left/image", "for the left enhanced image; camera_info goes beside"),
    "right_output": ("enhanced/right/image", "for the right enhanced image"),
    "camera": ("", f"the input topics of a driver: {', '.join(CAMERAS)}"),
    "consumer": ("", f"the output topics for: {', '.join(CONSUMERS)}"),
    "recording": ("", "replay this recording into the node, and stop at its end"),
    "play_options": ("", "options of `mfgan play`, such as '--loop --models DIR'"),
    "name": ("mfgan", "the node's name"),
    "namespace": ("", "the namespace of the node and of its relative topics"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
    "respawn": (False, "true restarts the node if it dies"),
    "params_file": ("", "a ROS parameter file; the arguments below override it"),
}
PARAMETERS = {
    "use_sim_time": (False, "true follows /clock, which a replay then publishes"),
    "rig": ("stereo", "stereo, mono or side_by_side; the last two read `left` alone"),
    "model": ("", "a .safetensors or .onnx file, or a shipped model's name"),
    "backend": ("auto", "tensorrt, torch or cpu; auto takes the fastest that works"),
    "threads": (0, "CPU threads; 0 takes up to four"),
    "input_bits": (0, "the depth of 16-bit input; 0 finds it"),
    "look": ("corners", "corners for ORB-SLAM, or steady for DSO"),
    "enabled": (True, "false passes images through unenhanced"),
    "output_encoding": ("auto", "auto follows the input; mono8 forces grey"),
    "input_reliability": ("auto", "reliable or best_effort; auto takes what the camera offers"),
    "max_skew_ms": (50, "the stamps of a pair differ by less; 0 for equal"),
    "stall_timeout_ms": (0, "a step that takes longer has stalled; 0 follows the frame rate"),
    "jpeg_quality": (95, "of the /compressed topics, from 1 to 100"),
}
DEFAULTS = {name: str(default).lower() for name, (default, _) in (ARGUMENTS | PARAMETERS).items()}

Given = dict[str, str]
Remappings = list[tuple[str, str]]


class Plan(NamedTuple):
    name: str
    namespace: str
    log_level: str
    respawn: bool
    inputs: Remappings  # for the node and the player
    outputs: Remappings
    params_files: list[Path]
    parameters: dict[str, Any]  # these override the files
    play: list[str]  # the player's arguments; none without a recording


def plan(given: Given) -> Plan:
    """`given` has only the arguments that the user set, so that no default hides a preset."""
    given = _filled(given)
    value = DEFAULTS | given
    # launch_ros would only warn about a file that is missing.
    file = value["params_file"]
    files = [Path(file).expanduser().resolve(strict=True)] if file else []
    parameters = _implied_parameters(given, files) | {
        name: given[name] if isinstance(default, str) else yaml.safe_load(given[name])
        for name, (default, _) in PARAMETERS.items()
        if name in given
    }
    return Plan(
        name=value["name"],
        namespace=value["namespace"],
        log_level=value["log_level"],
        respawn=_is_true(value["respawn"]),
        inputs=_input_remappings(given),
        outputs=_output_remappings(given),
        params_files=files,
        parameters=parameters,
        play=_play_arguments(value, parameters.get("rig")) if value["recording"] else [],
    )


def _implied_parameters(given: Given, files: list[Path]) -> dict[str, Any]:
    """What the consumer or the recording needs, unless a file sets it.

    Passing them before the file would not do: ROS groups all sources by node name, so the
    arguments would be applied before the file too.
    """
    consumer = _preset(CONSUMERS, "consumer", given)
    implied = dict(consumer.get("parameters", {}))
    is_monocular = consumer and "right" not in consumer
    has_right = given.keys() & {"right", "right_output", "camera"}
    is_video = given.get("recording", "").lower().endswith(VIDEO_SUFFIXES)
    if is_video or (is_monocular and not has_right):
        implied["rig"] = "mono"
    in_files = {key for file in files for key in re.findall(r"(?m)^ +(\w+):", file.read_text())}
    return {name: value for name, value in implied.items() if name not in in_files}


def _play_arguments(value: Given, rig: str | None) -> list[str]:
    return [
        str(Path(value["recording"]).expanduser()),
        "--wait-for-node",
        *([f"--rig={rig}"] if rig else []),
        *(["--clock"] if _is_true(value["use_sim_time"]) else []),
        *shlex.split(value["play_options"]),
    ]


def _input_remappings(given: Given) -> Remappings:
    camera = _preset(CAMERAS, "camera", given)
    images = {eye: given.get(eye, camera.get(eye, "")) for eye in EYES}
    infos = {f"{eye}_info": given.get(f"{eye}_info", "") for eye in EYES}
    return _remappings("", _with_infos(images) | _filled(infos))


def _output_remappings(given: Given) -> Remappings:
    images = {eye: given.get(f"{eye}_output", "") for eye in EYES}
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


def _remappings(prefix: str, topics: dict[str, str]) -> Remappings:
    return [
        (f"{prefix}{eye}/{name}", topics[eye + suffix])
        for eye in EYES
        for name, suffix in (("image", ""), ("camera_info", "_info"))
        if eye + suffix in topics
    ]


def _filled(values: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}


def _preset(presets: dict[str, dict[str, Any]], name: str, given: Given) -> dict[str, Any]:
    if name in given and given[name] not in presets:
        raise ValueError(f"{name}:={given[name]} is not one of {', '.join(presets)}")
    return presets.get(given.get(name, ""), {})


def _is_true(text: str) -> bool:
    return text.lower() in ("true", "1", "yes", "on")
