"""ROS parameters that follow from a settings dataclass, which checks their values."""

from collections.abc import Iterable
from dataclasses import Field, fields, replace
from typing import Any, TypeVar

from rcl_interfaces.msg import IntegerRange, ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException, InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from mfgan_ros.errors import MfganError
from mfgan_ros.settings import allowed_values

Settings = TypeVar("Settings")


def declare(node: Node, settings: type[Settings]) -> Settings:
    """Declare one parameter for each field, and return their values."""
    declared: Any = settings
    return settings(**{setting.name: _declare(node, setting) for setting in fields(declared)})


def changed(settings: Any, parameters: Iterable[Parameter]) -> Any:
    """A copy of `settings` with those of `parameters` that belong to it."""
    names = {setting.name for setting in fields(settings)}
    return replace(settings, **{each.name: each.value for each in parameters if each.name in names})


def _declare(node: Node, setting: Field[Any]) -> Any:
    descriptor = ParameterDescriptor(
        description=setting.metadata["help"],
        additional_constraints=allowed_values(setting),
        read_only=not setting.metadata.get("live"),
    )
    if "range" in setting.metadata:
        low, high = setting.metadata["range"]
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    try:
        return node.declare_parameter(setting.name, setting.default, descriptor).value
    except (InvalidParameterTypeException, InvalidParameterValueException):
        raise MfganError(f"{setting.name} must be {allowed_values(setting)}") from None
