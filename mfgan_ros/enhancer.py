"""The enhancer: one step for each stereo pair, and when to forget the pairs before it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import cv2
import numpy as np

from mfgan_ros.camera.rigs import join, split
from mfgan_ros.errors import BackendError, MfganError
from mfgan_ros.image import MAX_SIDE_PX, Image, Right, as_pair, eyes_of
from mfgan_ros.image.bit_depth import BitDepth
from mfgan_ros.image.blocks import pack, unpack
from mfgan_ros.image.colour import luminance, recolour
from mfgan_ros.image.stamps import continues
from mfgan_ros.model.contract import Cues
from mfgan_ros.model.files import find_model
from mfgan_ros.model.runtimes import Stream
from mfgan_ros.model.runtimes.choice import FASTEST_FIRST, Choice
from mfgan_ros.settings import setting, validate

Result = TypeVar("Result")
Size = tuple[int, int, int]  # width, height and the number of eyes

KEPT_SIZES = 3  # stay compiled, for a camera that switches between modes
_WORTH_A_THREAD_BYTES = 2**19


class Enhancer(Protocol):
    """What the network and every baseline have in common."""

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]: ...

    def reset(self) -> None: ...


@dataclass(frozen=True)
class EnhancerSettings:
    model: str = setting("", "a .safetensors or .onnx file, or a shipped model's name")
    backend: str = setting(
        "auto", "the runtime; auto takes the fastest that works", choices=("auto", *FASTEST_FIRST)
    )
    threads: int = setting(0, "CPU threads; 0 takes up to four", range=(0, 256))
    input_bits: int = setting(0, "the depth of 16-bit input; 0 finds it", range=(0, 16))
    look: str = setting(
        "corners",
        "in the deepest dark, steady gives up corners for DSO",
        choices=("corners", "steady"),
    )

    def __post_init__(self) -> None:
        validate(self)


class StereoEnhancer:
    """Takes grey or BGR pairs of 8 or 16 bits, and returns new 8-bit arrays of the same shape.

    One instance serves one camera, from one thread at a time. The arguments are those of
    `EnhancerSettings`.
    """

    def __init__(
        self,
        model: str | Path = "",
        backend: str = "auto",
        threads: int = 0,
        input_bits: int = 0,
        look: str = "corners",
    ) -> None:
        EnhancerSettings(str(model), backend, threads, input_bits, look)
        self.model_path = find_model(model)
        self._runtime = Choice(backend, self.model_path, threads)
        self._steady = look == "steady"
        self._to_bytes = BitDepth(input_bits)
        self._helper = None if threads == 1 else ThreadPoolExecutor(1)
        self._streams: dict[Size, Stream] = {}  # by size; the last is in use
        self._last_stamp: float | None = None

    @property
    def backend(self) -> str:
        return self._runtime.backend

    @property
    def passed_over(self) -> dict[str, str]:
        """Why `auto` did not take each faster backend."""
        return self._runtime.passed_over

    def __call__(
        self, left: Image, right: Right, stamp: float | None = None
    ) -> tuple[Image, Right]:
        """Enhance one pair with the features kept from the pairs before it. `stamp` is seconds."""
        stream = self.prepare(*size_of(left, right))
        if not continues(self._last_stamp, stamp):  # a looped bag or a gap: the past would ghost
            self.reset()
        eyes = self._to_8_bits(left, right, stream)
        self._write(eyes, stream)
        enhanced = self._step(stream, stamp)
        return as_pair(self._read(enhanced, eyes, stream))

    def frame(self, image: Image, stamp: float | None = None, side_by_side: bool = False) -> Image:
        """Enhance one camera's image, or one that holds both eyes. The result has its form."""
        size_of(image, None)
        left, right = split(image) if side_by_side else (image, None)
        return join(*self(left, right, stamp))

    def prepare(self, width: int, height: int, eyes: int = 2) -> Stream:
        """Compile for a size ahead of its first pair. A new size forgets the past."""
        if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
            raise MfganError(f"{width}x{height} is outside 1x1 to {MAX_SIDE_PX}x{MAX_SIDE_PX}")
        size, streams = (width, height, eyes), self._streams
        if [size] != list(streams)[-1:]:
            if size not in streams and len(streams) == KEPT_SIZES:
                del streams[next(iter(streams))]  # frees its buffers before new ones are made
            streams[size] = streams.pop(size) if size in streams else self._open(size)
            self.reset()
        return streams[size]

    def reset(self) -> None:
        """Forget the past, as at the start of a recording."""
        self._last_stamp = None
        self._to_bytes.reset()
        if self._streams:
            next(reversed(self._streams.values())).reset()

    def _open(self, size: Size) -> Stream:
        backend, stream = self.backend, self._runtime.open(*size)
        if backend != self.backend:  # `auto` has given up on the one that the others run on
            self._streams.clear()
        return stream

    def _to_8_bits(self, left: Image, right: Image | None, stream: Stream) -> Sequence[Image]:
        bits = self._to_bytes.bits
        eyes = eyes_of(*self._to_bytes(left, right))
        if bits != self._to_bytes.bits:  # the past is of another brightness
            stream.reset()
        return eyes

    def _write(self, eyes: Sequence[Image], stream: Stream) -> None:
        """A model that only takes pairs gets one camera's image twice."""
        self._for_each_eye(_write_blocks, [*eyes, *eyes][: len(stream.pair)], stream.pair)

    def _step(self, stream: Stream, stamp: float | None) -> Image:
        last, self._last_stamp = self._last_stamp, stamp
        dt = 0.0 if last is None or stamp is None else stamp - last
        try:
            enhanced, healthy = stream.step(Cues(dt, self._steady))
        except (BackendError, RuntimeError) as error:
            self._streams.clear()
            raise BackendError(f"the {self.backend} backend failed: {error}") from error
        if not healthy:
            self.reset()
            raise BackendError(f"the {self.backend} backend computed values that are not finite")
        return enhanced

    def _read(self, enhanced: Image, eyes: Sequence[Image], stream: Stream) -> list[Image]:
        if eyes[0].ndim == 3 and not cv2.norm(enhanced.ravel(), stream.pair.ravel(), cv2.NORM_INF):
            return [eye.copy() for eye in eyes]  # unchanged, so all the colour is kept
        return self._for_each_eye(_read_blocks, eyes, enhanced)

    def _for_each_eye(
        self, work: Callable[[Image, Image], Result], pair: Sequence[Image], blocks: Image
    ) -> list[Result]:
        """Large colour images get a thread each, which beats OpenCV's threads on each in turn."""
        is_large = len(pair) == 2 and pair[1].ndim == 3 and pair[1].size >= _WORTH_A_THREAD_BYTES
        if self._helper and is_large:
            with suppress(RuntimeError):  # executors refuse work once the main thread has ended
                right = self._helper.submit(work, pair[1], blocks[1])
                return [work(pair[0], blocks[0]), right.result()]
        return list(map(work, pair, blocks))


def _write_blocks(eye: Image, blocks: Image) -> None:
    pack(luminance(eye), blocks)


def _read_blocks(eye: Image, blocks: Image) -> Image:
    grey = unpack(blocks, *eye.shape[:2])
    return grey if eye.ndim == 2 else recolour(grey, eye)


def size_of(left: Image, right: Image | None) -> Size:
    """Raises if these are not images that can be enhanced together."""
    eyes = eyes_of(left, right)
    for name, eye in zip(("left", "right"), eyes, strict=False):
        if not isinstance(eye, np.ndarray):
            raise MfganError(f"the {name} image is {type(eye).__name__}, not a numpy array")
        if (
            eye.dtype not in (np.uint8, np.uint16)
            or eye.ndim < 2
            or eye.shape[2:] not in [(), (3,)]
        ):
            raise MfganError(
                f"the {name} image is {eye.dtype} of shape {eye.shape}; "
                "give uint8 or uint16, as HxW grey or HxWx3 BGR"
            )
    if left.shape[:2] != eyes[-1].shape[:2]:
        sizes = [f"{eye.shape[1]}x{eye.shape[0]}" for eye in eyes]
        raise MfganError(f"the right image is {sizes[1]} but the left is {sizes[0]}")
    return left.shape[1], left.shape[0], len(eyes)
