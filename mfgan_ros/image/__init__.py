"""Images as arrays, and what is done to them without a network."""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]

MAX_SIDE_PX = 8192
