"""A field of a settings dataclass, from which command-line options and ROS parameters follow."""

from dataclasses import field
from typing import Any


def setting(default: Any, help: str, **traits: Any) -> Any:
    """The traits are `choices`, an integer `range`, and `live` if it may change while in use."""
    return field(default=default, metadata={"help": help, **traits})
