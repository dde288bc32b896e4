"""Starts the enhancer node and, with recording:=PATH, a player that feeds it."""

import inspect
import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.events.process import ProcessExited
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

# This folder is not on Python's path.
launch_plan = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("launch_plan.py"))))


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=launch_plan.DEFAULTS[name], description=text)
        for name, (_, text) in (launch_plan.ARGUMENTS | launch_plan.PARAMETERS).items()
    ]
    # The group keeps these defaults from replacing those that a parent declares later.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_processes)])])


def _processes(context: LaunchContext) -> list[Action]:
    plan = launch_plan.plan(_own_arguments(context))
    mfgan = partial(
        Node,
        package="mfgan_ros",
        executable="mfgan",
        namespace=plan.namespace or None,
        ros_arguments=["--log-level", plan.log_level],
        output="screen",
    )
    enhancer = mfgan(
        name=plan.name,
        arguments=["node"],
        remappings=plan.inputs + plan.outputs,
        parameters=[*plan.params_files, _keep_strings(plan.parameters)],
        respawn=plan.respawn,
        respawn_delay=0.5,
        # Without the node, the player would wait for ever.
        on_exit=partial(_on_exit, ends_launch=bool(plan.play) and not plan.respawn),
    )
    if not plan.play:
        return [enhancer]
    player = mfgan(
        name=f"{plan.name}_player",
        arguments=["play", *plan.play],
        remappings=plan.inputs,
        on_exit=partial(_on_exit, ends_launch=True),
    )
    return [enhancer, player]


def _keep_strings(parameters: dict[str, Any]) -> dict[str, Any]:
    """launch_ros would read each string as YAML."""
    return {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in parameters.items()
    }


def _own_arguments(context: LaunchContext) -> dict[str, str]:
    """Those given to this file itself, and use_sim_time, which a whole system shares.

    A parent's `model` or `params_file` lies in the same table. Only the action that includes this
    file tells them apart, and launch shows that action nowhere but in its own calls.
    """
    entities = (call.frame.f_locals.get("entity") for call in inspect.stack(context=0))
    include = next((each for each in entities if isinstance(each, IncludeLaunchDescription)), None)
    values = {name: str(context.launch_configurations[name]) for name in launch_plan.DEFAULTS}
    own = {name for name, value in values.items() if value != launch_plan.DEFAULTS[name]}
    if include:  # otherwise a LaunchService runs this file directly, without a parent
        own = own & {"use_sim_time"} | {
            perform_substitutions(context, normalize_to_list_of_substitutions(name))
            for name, _ in include.launch_arguments
        }
    return {name: value for name, value in values.items() if name in own}


def _on_exit(event: ProcessExited, context: LaunchContext, ends_launch: bool) -> list[Action]:
    if context.is_shutdown:
        return []
    if event.returncode:
        # Makes launch exit with 1 in the end. Raising would also stop a parent's other nodes.
        failure = {"message": f"{event.process_name} failed; its messages above say why"}
        context.asyncio_loop.call_exception_handler(failure)
    return [Shutdown()] if ends_launch else []
