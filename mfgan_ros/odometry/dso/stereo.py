"""Static stereo: a candidate's first depth, by normalised correlation along its row."""

import numpy as np

from mfgan_ros.odometry.dso.photometric import kernel
from mfgan_ros.odometry.dso.views import Array

HALF_WIDTH_PX, HALF_HEIGHT_PX = 3, 2
AREA = (2 * HALF_WIDTH_PX + 1) * (2 * HALF_HEIGHT_PX + 1)
WIDEST_DISPARITY = 0.2  # of the image's width
LEAST_CORRELATION = 0.8
LEAST_LEAD = 1.5  # the runner-up must be this many times further from a perfect correlation


@kernel
def disparities(left: Array, right: Array, pixels: Array, shift_px: float, wanted: int) -> Array:
    """NaN where no match is clear, and for all pixels after the `wanted` first that have one.

    A point at infinity has disparity 0, and lies `shift_px` further right in the right image.
    """
    width = left.shape[1]
    found, sums = np.full(len(pixels), np.nan), np.empty((3, width), np.float32)
    for n in range(len(pixels)):
        x, y = int(pixels[n, 0]), int(pixels[n, 1])
        first = max(HALF_WIDTH_PX, int(x + shift_px - WIDEST_DISPARITY * width))
        count = min(width - HALF_WIDTH_PX, int(x + shift_px) + 3) - first
        if wanted <= 0 or count < 3:
            continue
        scores = _correlations(left, right, x, y, first, count, sums)
        best, rival = 0, -1.0
        for at in range(count):
            best = at if scores[at] > scores[best] else best
        for at in range(count):
            rival = max(rival, scores[at]) if abs(at - best) > 2 else rival
        peak = scores[best]
        clear = peak > LEAST_CORRELATION and 1 - rival > LEAST_LEAD * (1 - peak) + 0.01
        if clear and 0 < best < count - 1:
            before, after = scores[best - 1], scores[best + 1]
            between = 0.5 * (after - before) / (2 * peak - before - after)
            found[n] = x + shift_px - (first + best + between)
            wanted -= 1
    return found


@kernel
def _correlations(
    left: Array, right: Array, x: int, y: int, first: int, count: int, sums: Array
) -> Array:
    """Of the left patch at x with `count` right ones. The innermost loops run as vectors."""
    products, totals, squares = sums[0], sums[1], sums[2]
    for at in range(count):
        products[at] = totals[at] = squares[at] = 0
    total = square = np.float32(0)
    for row in range(y - HALF_HEIGHT_PX, y + HALF_HEIGHT_PX + 1):
        for offset in range(-HALF_WIDTH_PX, HALF_WIDTH_PX + 1):
            grey, others = left[row, x + offset], right[row, first + offset :]
            total, square = total + grey, square + grey * grey
            for at in range(count):
                products[at] += grey * others[at]
                totals[at] += others[at]
                squares[at] += others[at] * others[at]
    mean, area = total / np.float32(AREA), np.float32(AREA)
    for at in range(count):
        spreads = (square - total * mean) * (squares[at] - totals[at] * totals[at] / area)
        products[at] = (products[at] - mean * totals[at]) / np.sqrt(max(spreads, area))
    return products
