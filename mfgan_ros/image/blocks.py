"""Grey images as 4x4 pixel blocks, the layout that every runtime reads and writes."""

import cv2
import numpy as np
from numpy.typing import NDArray

BLOCK_PX = 4

Bytes = NDArray[np.uint8]


def pack(image: Bytes, blocks: Bytes) -> None:
    """Write an image into (rows, columns, 16) blocks, mirrored at its edges to fill them."""
    below = blocks.shape[0] * BLOCK_PX - image.shape[0]
    beside = blocks.shape[1] * BLOCK_PX - image.shape[1]
    if below or beside:
        image = np.asarray(cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REFLECT_101))
    # A block's row of four pixels moves as one word, which OpenCV interleaves at memory speed.
    words = np.ascontiguousarray(image).view(np.int32)
    cv2.merge([words[row::BLOCK_PX] for row in range(BLOCK_PX)], blocks.view(np.int32))


def unpack(blocks: Bytes, height: int, width: int) -> Bytes:
    """A new image from blocks, without the padding."""
    words = np.empty((blocks.shape[0] * BLOCK_PX, blocks.shape[1]), np.int32)
    cv2.split(blocks.view(np.int32), [words[row::BLOCK_PX] for row in range(BLOCK_PX)])
    return np.ascontiguousarray(words.view(np.uint8)[:height, :width])
