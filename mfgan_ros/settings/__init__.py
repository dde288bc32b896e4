"""A field of a settings dataclass, from which command-line options and ROS parameters follow."""

from dataclasses import Field, field, fields
from typing import Any

from mfgan_ros.errors import MfganError


def setting(default: Any, help: str, **traits: Any) -> Any:
    """The traits are `choices`, an integer `range`, and `live` if it may change while in use."""
    return field(default=default, metadata={"help": help, **traits})


def validate(settings: Any) -> None:
    """Call it from `__post_init__`, so that every way of making the settings is checked."""
    for each in fields(settings):
        value, traits = getattr(settings, each.name), each.metadata
        is_in_range = "range" not in traits or traits["range"][0] <= value <= traits["range"][1]
        if not is_in_range or value not in traits.get("choices", [value]):
            raise MfganError(f"{each.name} must be {allowed_values(each)}, not {value!r}")


def allowed_values(setting: Field[Any]) -> str:
    if "choices" in setting.metadata:
        return "one of " + ", ".join(setting.metadata["choices"])
    if "range" in setting.metadata:
        return "an integer from {} to {}".format(*setting.metadata["range"])
    return "true or false" if isinstance(setting.default, bool) else "a string"
