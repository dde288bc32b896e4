"""The town's paint. Everything is drawn by chance, so that no two places look alike."""

from typing import Any

import cv2
import numpy as np

from mfgan_ros.image import Image

LOT_M = 13.0
STOREY_M = 3.3
PAVEMENT_M = 1.9
TEXELS_PER_M = 40

WALLS = np.array(
    [(95, 115, 185), (150, 195, 220), (200, 210, 215), (115, 155, 205), (185, 175, 160)]
)
GLASS, DARK, WHITE = np.array([95, 75, 55]), np.array([32, 30, 30]), np.array([228, 232, 232])
SHOPS = "BAKERY BOOKS CAFE CYCLES DELI FLOWERS HOTEL MARKET MUSIC OPTICS PIZZA TAILOR"


class Canvas:
    """A texture that is drawn on in metres, from its top left corner."""

    def __init__(self, width_m: float, height_m: float, rng: np.random.Generator) -> None:
        self.width, self.height, self.rng = width_m, height_m, rng
        self.pixels = np.zeros((_texels(height_m), _texels(width_m), 3), np.uint8)

    def fill(self, colour: Any) -> None:
        self.box(0, 0, self.width, self.height, colour)

    def box(self, x: float, y: float, width: float, height: float, colour: Any) -> None:
        corners = (_texels(x), _texels(y)), (_texels(x + width) - 1, _texels(y + height) - 1)
        cv2.rectangle(self.pixels, *corners, colour.tolist(), cv2.FILLED)

    def disc(self, x: float, y: float, radius: float, colour: Any) -> None:
        centre = _texels(x), _texels(y)
        cv2.circle(self.pixels, centre, _texels(radius), colour.tolist(), cv2.FILLED, cv2.LINE_AA)

    def write(self, x: float, y: float, text: str, colour: Any) -> None:
        origin, font = (_texels(x), _texels(y)), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(self.pixels, text, origin, font, 0.7, colour.tolist(), 2, cv2.LINE_AA)

    def stones(self, area: tuple[float, ...], size: tuple[float, float], colour: Any) -> None:
        """Bricks or slabs over (x, y, width, height), each with a shade of its own."""
        x, y, width, height = map(_texels, area)
        target = self.pixels[y : y + height, x : x + width]
        rows, columns = np.ogrid[: target.shape[0], : target.shape[1]]
        long, high = map(_texels, size)
        course, along = rows // high, columns + rows // high % 2 * (long // 2)
        shades = self.rng.normal(225, 14, (course.max() + 1, along.max() // long + 1))
        shade = shades.clip(0, 255).astype(np.uint8)[course, along // long]
        shade[(rows % high == 0) | (along % long == 0)] = 175
        target[:] = np.outer(np.arange(256) / 225, colour).clip(0, 255).astype(np.uint8)[shade]

    def weathered(self, light: float) -> Image:
        """With stains at every scale, which give direct methods a gradient everywhere."""
        height, width = self.pixels.shape[:2]
        stains: Image = np.full((2, 2), light, np.float32)
        for grain in (64, 32, 16, 8, 4, 2):
            stains = cv2.resize(stains, (width // grain + 2, height // grain + 2))
            stains = stains + 0.028 * self.rng.standard_normal(stains.shape, np.float32)
        stains = cv2.merge([cv2.resize(stains, (width, height))] * 3)
        return cv2.multiply(self.pixels, stains, dtype=cv2.CV_8U)


def _texels(metres: float) -> int:
    return round(metres * TEXELS_PER_M)


def gable(canvas: Canvas) -> None:
    colour = canvas.rng.choice(WALLS) * canvas.rng.uniform(0.9, 1.05, 3)
    size = canvas.rng.uniform((0.45, 0.2), (0.9, 0.35))
    canvas.stones((0, 0, canvas.width, canvas.height), tuple(size), colour)
    canvas.box(0, 0, canvas.width, 0.35, colour * 0.5)
    canvas.box(0, 0, canvas.width, 0.2, WHITE * 0.9)


def facade(canvas: Canvas) -> None:
    gable(canvas)
    rng, ground_floor = canvas.rng, canvas.height - STOREY_M
    bays, (width, height) = int(rng.integers(3, 6)), rng.uniform((1.0, 1.4), (1.7, 1.9))
    for y in np.arange(0.9, ground_floor, STOREY_M):
        for x in (np.arange(bays) + 0.5) * LOT_M / bays - width / 2:
            _window(canvas, float(x), float(y), width, height)
    canvas.box(0, ground_floor - 0.1, LOT_M, 0.15, WHITE * 0.85)
    split = rng.uniform(5, 8)
    _shop(canvas, 0.5, ground_floor + 0.2, split - 0.9)
    _shop(canvas, split + 0.4, ground_floor + 0.2, LOT_M - split - 0.9)
    canvas.box(0, 0, 0.12, canvas.height, DARK * 2)


def _window(canvas: Canvas, x: float, y: float, width: float, height: float) -> None:
    rng = canvas.rng
    canvas.box(x - 0.1, y - 0.1, width + 0.2, height + 0.2, WHITE)
    canvas.box(x, y, width, height, GLASS * rng.uniform(0.5, 1.6))
    cloth = rng.uniform(130, 210) * rng.uniform(0.85, 1, 3)
    wide, high = rng.permutation([1, rng.uniform(0.05, 0.6)])  # a blind or a curtain
    canvas.box(x, y, wide * width, high * height, cloth)
    canvas.box(x + width / 2 - 0.03, y, 0.06, height, WHITE)
    canvas.box(x, y + height / 3, width, 0.06, WHITE)
    canvas.box(x - 0.15, y + height + 0.1, width + 0.3, 0.1, DARK * 2)


def _shop(canvas: Canvas, x: float, y: float, width: float) -> None:
    rng = canvas.rng
    colour = rng.uniform(60, 130) * rng.uniform(0.45, 1, 3)
    canvas.box(x, y, width, STOREY_M, colour)
    canvas.write(x + rng.uniform(0.3, width - 2.9), y + 0.58, rng.choice(SHOPS.split()), WHITE)
    canvas.box(x + 0.15, y + 0.8, width - 1.5, 1.8, GLASS * rng.uniform(0.4, 1))
    for _ in range(int(width * 3)):
        left, top = rng.uniform((x + 0.2, y + 1), (x + width - 1.9, y + 2.1))
        goods = rng.uniform(90, 240) * rng.uniform(0.6, 1, 3)
        canvas.box(left, top, rng.uniform(0.12, 0.5), rng.uniform(0.12, 0.5), goods)
    canvas.box(x + width - 1.15, y + 0.8, 1, 2.3, WHITE * 0.8)
    canvas.box(x + width - 1.05, y + 0.9, 0.8, 1.4, GLASS)


def _asphalt(canvas: Canvas) -> None:
    rng, grey = canvas.rng, np.array([116, 113, 112])
    canvas.fill(grey)
    for _ in range(5):  # repairs
        x, y, width, height = rng.uniform((0, 0, 0.6, 0.6), (LOT_M, LOT_M, 3, 3))
        canvas.box(x, y, width, height, grey * rng.uniform(0.8, 1.1))
    for _ in range(260):  # grit and leaves
        x, y, radius = rng.uniform((0, 0, 0.02), (LOT_M, LOT_M, 0.07))
        canvas.disc(x, y, radius, grey * rng.uniform(0.55, 1.5))
    for _ in range(3):
        crack = rng.uniform(0, LOT_M, 2) + np.cumsum(rng.normal(0.08, 0.16, (25, 2)), axis=0)
        points = (crack * TEXELS_PER_M).astype(np.int32)
        cv2.polylines(canvas.pixels, [points], False, (70, 70, 70), 1, cv2.LINE_AA)
    x, y = rng.uniform(3, 10, 2)
    canvas.disc(x, y, 0.4, grey * 1.3)
    canvas.disc(x, y, 0.33, grey * 0.6)


def road(canvas: Canvas) -> None:
    _asphalt(canvas)
    for y in (1, 7.5):
        canvas.box(LOT_M / 2 - 0.07, y + canvas.rng.uniform(-0.5, 0.5), 0.14, 3, WHITE)
    for x, kerb in ((0, PAVEMENT_M), (LOT_M - PAVEMENT_M, LOT_M - PAVEMENT_M)):
        canvas.stones((x, 0, PAVEMENT_M, LOT_M), (0.6, 0.6), WHITE * 0.74)
        canvas.box(kerb - 0.08, 0, 0.16, LOT_M, WHITE * 0.88)


def crossing(canvas: Canvas) -> None:
    _asphalt(canvas)
    for edge in (0, LOT_M - PAVEMENT_M):
        for other in (0, LOT_M - PAVEMENT_M):
            canvas.stones((edge, other, PAVEMENT_M, PAVEMENT_M), (0.6, 0.6), WHITE * 0.74)
        for stripe in np.arange(PAVEMENT_M + 0.35, LOT_M - PAVEMENT_M - 0.5).tolist():
            canvas.box(stripe, edge, 0.5, PAVEMENT_M, WHITE * canvas.rng.uniform(0.8, 1))
            canvas.box(edge, stripe, PAVEMENT_M, 0.5, WHITE * canvas.rng.uniform(0.8, 1))


def post(canvas: Canvas) -> None:
    canvas.fill(np.array([60, 68, 50]))
    canvas.box(0, 0.1, canvas.width, 0.35, WHITE)


def van_side(colour: Any, canvas: Canvas) -> None:
    canvas.fill(colour)
    for x in (0.25, 1.7, 3.15):
        canvas.box(x, 0.25, 1.35, 0.65, GLASS * canvas.rng.uniform(0.6, 1.2))
    canvas.box(0, 1.1, canvas.width, 0.08, WHITE)
    canvas.box(0, 1.8, canvas.width, 0.3, DARK * 1.5)
    for x in (0.9, 3.9):
        canvas.disc(x, 1.72, 0.4, DARK * 0.7)
        canvas.disc(x, 1.72, 0.2, WHITE * 0.75)


def van_end(colour: Any, canvas: Canvas) -> None:
    canvas.fill(colour)
    canvas.box(0.18, 0.22, 1.44, 0.68, GLASS * 0.8)
    canvas.box(0, 1.62, canvas.width, 0.48, DARK * 1.5)
    canvas.box(0.62, 1.35, 0.56, 0.15, WHITE)
    for x in (0.05, 1.5):
        canvas.box(x, 1.1, 0.25, 0.3, np.array([40, 40, 200]))
        canvas.box(x, 1.8, 0.25, 0.3, DARK * 0.5)
