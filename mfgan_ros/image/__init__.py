"""Images as arrays, and what is done to them without a network."""

from collections.abc import Iterable
from typing import Any, TypeVar

from numpy.typing import NDArray

Image = NDArray[Any]
Right = TypeVar("Right", bound=Image | None)  # None where there is one camera

MAX_SIDE_PX = 8192


def eyes_of(left: Image, right: Image | None) -> tuple[Image, ...]:
    return (left,) if right is None else (left, right)


def as_pair(eyes: Iterable[Image]) -> tuple[Image, Any]:
    """The reverse of `eyes_of`."""
    left, *right = eyes
    return left, right[0] if right else None
