"""The night simulator: takes light away from a day image and exposes it on a noisy sensor."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mfgan_ros.errors import MfganError

Floats = NDArray[Any]

WHITE_E = 10_000  # electrons that daylight white collects


@dataclass(frozen=True)
class Sensor:
    """A camera from photons to 8 bits. Noise is in electrons (e)."""

    read_noise_e: float = 3.0
    gain: float = 8.0
    adc_bits: int = 12
    shot_noise: bool = True
    row_noise_e: float = 0.0
    column_noise_e: float = 0.0
    fixed_pattern_e: float = 0.0
    hot_pixel_share: float = 0.0
    # Red's and blue's sensitivity against green's on a Bayer mosaic; None for no mosaic.
    mosaic: tuple[float, float] | None = None
    pedestal: float = 0.0  # black level before the tone curve, as a share of full scale
    curve: Literal["srgb", "log"] | float = "srgb"  # a number is a gamma
    black_level: float = 0.0  # grey levels, after the tone curve; below 0 it crushes the blacks
    smear_px: float = 0.0  # the camera's own smoothing, which makes noise blotchy
    sharpening: float = 0.0
    jpeg_quality: int = 0  # 0 for no compression

    @property
    def mixes_pixels(self) -> bool:
        return bool(self.mosaic or self.smear_px or self.sharpening)


class Charge(NamedTuple):
    """What a sensor holds at the end of an exposure, noise included."""

    electrons: Floats
    sensor: Sensor
    dimensions: int  # of the image to make, which a mosaic's electrons do not show


PRESETS = {
    "reference": Sensor(),
    "bayer": Sensor(4.0, 16.0, mosaic=(0.6, 0.5), row_noise_e=0.3, hot_pixel_share=1e-4),
    "webcam": Sensor(2.0, 24.0, 10, curve=2.0, black_level=16, smear_px=0.7, jpeg_quality=80),
    # Training draws neither column noise nor a log curve, so these test generalisation.
    "striped": Sensor(column_noise_e=1.5, pedestal=0.002),
    "unseen": Sensor(4.0, 6.0, 14, column_noise_e=0.4, pedestal=0.001, curve="log"),
}


def to_linear(image: NDArray[Any]) -> Floats:
    """Decode 8-bit sRGB to light between 0 and 1."""
    coded = np.arange(256, dtype=np.float32) / 255
    table = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    return cv2.LUT(image, table.astype(np.float32))


def headlights(height: int, width: int) -> Floats:
    """The share of light at each pixel: a tenth everywhere, and all of it in the beam."""
    across = np.exp(-0.5 * ((np.arange(width) / width - 0.5) / 0.22) ** 2)
    down = np.exp(-0.5 * ((np.arange(height) / height - 0.85) / 0.25) ** 2)
    return (0.1 + 0.9 * np.outer(down, across)).astype(np.float32)


def fixed_pattern(sensor: Sensor, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """The electrons that one copy of the sensor adds to every frame."""
    pattern = sensor.fixed_pattern_e * rng.standard_normal(shape, np.float32)
    hot = rng.integers(pattern.size, size=rng.binomial(pattern.size, sensor.hot_pixel_share))
    pattern.flat[hot] += rng.exponential(15 * sensor.read_noise_e, len(hot))
    return pattern


def expose(light: Floats, sensor: Sensor, pattern: Floats, rng: np.random.Generator) -> Floats:
    """The 8-bit image that `sensor` takes of `light` (grey or BGR; daylight white is 1)."""
    return read_out(collect(light, sensor, pattern, rng))


def collect(light: Floats, sensor: Sensor, pattern: Floats, rng: np.random.Generator) -> Charge:
    """The random half of an exposure. Any change to the draws changes every seed's night."""
    electrons = _sample(light, sensor) * (WHITE_E * _sensitivity(sensor, light.shape[:2]))
    if sensor.shot_noise:
        electrons = rng.poisson(electrons).astype(np.float32)
    electrons += sensor.read_noise_e * rng.standard_normal(electrons.shape, np.float32)
    if sensor.fixed_pattern_e or sensor.hot_pixel_share:
        electrons += _sample(pattern, sensor)
    planes = np.atleast_3d(electrons)
    rows = rng.normal(0, sensor.row_noise_e, (planes.shape[0], 1, 1))
    columns = rng.normal(0, sensor.column_noise_e, (1, planes.shape[1], 1))
    for stripes in filter(np.any, (rows, columns)):
        planes += stripes
    return Charge(electrons, sensor, light.ndim)


def read_out(charge: Charge) -> Floats:
    """The other half: the converter, the camera's processing and its compression."""
    electrons, sensor, dimensions = charge
    steps = 2**sensor.adc_bits - 1
    counts = np.rint((electrons * (sensor.gain / WHITE_E) + sensor.pedestal) * steps).clip(0, steps)

    def developed(counts: Floats) -> Floats:
        balanced = (counts / steps - sensor.pedestal) / _sensitivity(sensor, counts.shape)
        return np.rint(_develop(balanced, sensor, dimensions)).astype(np.uint8)

    if sensor.mixes_pixels or counts.size <= steps:
        image = developed(counts)
    else:  # each count has one grey level, and there are fewer of them than pixels
        image = developed(np.arange(steps + 1, dtype=np.float32)).take(counts.astype(np.intp))
    return through_jpeg(image, sensor.jpeg_quality) if sensor.jpeg_quality else image


def through_jpeg(image: Floats, quality: int) -> Floats:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED))


def expose_ideally(light: Floats, sensor: Sensor) -> Floats:
    """What `expose` would give without noise, rounding or compression, in grey levels."""
    return _develop(_sample(light, sensor) * sensor.gain, sensor, light.ndim)


class Night:
    """Darkens successive day pairs, as one stereo camera would have seen them at night."""

    def __init__(self, darkness: float, sensor: str = "reference", seed: int = 0) -> None:
        if sensor not in PRESETS:
            raise MfganError(f"no sensor is called {sensor!r}; choose from {', '.join(PRESETS)}")
        if not 1 <= darkness < np.inf:
            raise MfganError(f"darkness is {darkness:g}; it divides the light, so give 1 or more")
        self._darkness = darkness
        self._sensor = PRESETS[sensor]
        self._rng = np.random.default_rng(seed)
        self._eyes: dict[tuple[int, ...], tuple[Floats, Floats]] = {}

    def __call__(self, left: NDArray[Any], right: NDArray[Any]) -> tuple[Floats, Floats]:
        left, right = map(read_out, self.collect(left, right))
        return left, right

    def collect(self, left: NDArray[Any], right: NDArray[Any]) -> tuple[Charge, Charge]:
        return self._collect(left, eye=0), self._collect(right, eye=1)

    def _collect(self, day: NDArray[Any], eye: int) -> Charge:
        if day.dtype != np.uint8:
            raise MfganError(f"the night simulator takes 8-bit sRGB images, not {day.dtype}")
        key = (eye, *day.shape)
        if key not in self._eyes:
            beam = headlights(*day.shape[:2]) / np.float32(self._darkness)
            pattern = fixed_pattern(self._sensor, day.shape, self._rng)
            self._eyes[key] = beam if day.ndim == 2 else beam[..., None], pattern
        beam, pattern = self._eyes[key]
        return collect(to_linear(day) * beam, self._sensor, pattern, self._rng)


def _sensitivity(sensor: Sensor, shape: tuple[int, ...]) -> Floats | float:
    if sensor.mosaic is None:
        return 1.0
    sensitivity = np.ones(shape, np.float32)
    sensitivity[::2, ::2], sensitivity[1::2, 1::2] = sensor.mosaic
    return sensitivity


def _sample(light: Floats, sensor: Sensor) -> Floats:
    """The one colour that each photosite of an RGGB mosaic sees."""
    if sensor.mosaic is None or light.ndim == 2:
        return light
    raw = light[..., 1].copy()
    raw[::2, ::2], raw[1::2, 1::2] = light[::2, ::2, 2], light[1::2, 1::2, 0]
    return raw


def _develop(signal: Floats, sensor: Sensor, dimensions: int) -> Floats:
    """The camera's processing, from a linear signal (full scale is 1) to grey levels."""
    coded = _tone_curve((signal + sensor.pedestal).clip(0, 1), sensor)
    if sensor.mosaic is not None:
        code = cv2.COLOR_BayerBG2BGR if dimensions == 3 else cv2.COLOR_BayerBG2GRAY
        coded = cv2.cvtColor(np.rint(coded * 65535).astype(np.uint16), code) / np.float32(65535)
    if sensor.smear_px:
        coded = cv2.GaussianBlur(coded, (0, 0), sensor.smear_px)
    if sensor.sharpening:
        coded = coded + sensor.sharpening * (coded - cv2.GaussianBlur(coded, (0, 0), 1.5))
    return (sensor.black_level + coded * (255 - sensor.black_level)).clip(0, 255)


def _tone_curve(signal: Floats, sensor: Sensor) -> Floats:
    if sensor.curve == "srgb":
        return np.where(signal <= 0.0031308, 12.92 * signal, 1.055 * signal ** (1 / 2.4) - 0.055)
    if sensor.curve == "log":
        return np.log1p(100 * signal) / np.float32(np.log1p(100))
    return signal ** (1 / sensor.curve)
