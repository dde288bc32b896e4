"""Sets of grey images to cut training patches from."""

import glob
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.image.flow import Window
from mfgan_ros.recordings.overlap import overlapped
from mfgan_ros.recordings.rendered import RenderedDrive
from mfgan_ros.simulate import leaves
from mfgan_ros.training.conditions import Rng, log_uniform
from mfgan_ros.training.recipe import Stills

HELD_OUT_SHARE = 0.1
DRAWN_IMAGES = 400
TRAINING_TOWN = 100  # a seed that no result is measured on


def held_out_from(count: int) -> int:
    """Where validation starts. It is the end, because neighbouring frames are nearly the same."""
    return count - max(1, round(count * HELD_OUT_SHARE))


@dataclass(frozen=True)
class ImageSet:
    images: Sequence[Image]
    dark: Sequence[Image] = ()  # each image's real dark exposure, if there are any
    weight: float = 1.0
    video: bool = False  # the images are consecutive frames

    def split(self) -> tuple["ImageSet", "ImageSet"]:
        """The training part and the validation part."""
        cut = held_out_from(len(self.images))
        return (
            replace(self, images=self.images[:cut], dark=self.dark[:cut]),
            replace(self, images=self.images[cut:], dark=self.dark[cut:]),
        )

    def patch(self, width: int, height: int, rng: Rng) -> Image:
        return self.clip([0], width, height, rng)[0]

    def clip(self, times: Iterable[int], width: int, height: int, rng: Rng) -> list[Image]:
        """One window on the frames so far from a random one. At an end, the video plays back.

        It is mostly shrunk a little, which also shrinks the day image's own noise.
        """
        count = len(self.images)
        order = [*range(count), *range(count - 2, 0, -1)]
        first = int(rng.integers(len(order)))
        images = [self.images[order[(first + time) % len(order)]] for time in times]
        shape = np.min([image.shape for image in images], axis=0).tolist()
        shrink = min(log_uniform(rng, 0.85, 1.7), shape[0] / height, shape[1] / width)
        window = random_window(shape, int(width * shrink), int(height * shrink), rng)
        return [
            cv2.resize(image[window], (width, height), interpolation=cv2.INTER_AREA)
            for image in images
        ]

    def dark_patch(self, size: int, rng: Rng) -> tuple[Image, Image]:
        """A real dark patch, and its bright twin dimmed to the same grey levels."""
        index = int(rng.integers(len(self.images)))
        window = random_window(self.dark[index].shape, size, size, rng)
        dark, bright = self.dark[index][window], self.images[index][window].astype(np.float32)
        # Locally one exposure is a linear function of the other, whatever the camera's curves.
        x, y = bright, dark.astype(np.float32)
        slope = (_local(x * y) - _local(x) * _local(y)) / (_local(x * x) - _local(x) ** 2 + 4)
        return dark, (_local(slope) * x + _local(_local(y) - slope * _local(x))).clip(0)


def load_image_set(stills: Stills, root: Path) -> ImageSet:
    if stills.drawn == "leaves":
        return ImageSet(_drawn(leaves.picture, DRAWN_IMAGES), weight=stills.weight)
    if stills.drawn == "town":
        return ImageSet(_town_video(), weight=stills.weight, video=True)
    files = find_files(stills.files, root)
    if len(files) < 2:
        raise MfganError(f"{stills.files} matches one file; validation needs a second")
    twins = [root / stills.dark / file.name for file in files] if stills.dark else []
    images, dark = (
        list(overlapped(lambda file: read_grey(file, stills.scale), paths))
        for paths in (files, twins)
    )
    return ImageSet(images, dark, stills.weight, stills.video)


def find_files(pattern: str, root: Path) -> list[Path]:
    files = [root / name for name in sorted(glob.glob(pattern, root_dir=root))]  # noqa: PTH207
    if not files:
        raise MfganError(f"no file matches {pattern} in {root}; check --data")
    return files


def read_grey(path: Path, scale: float = 1.0) -> Image:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise MfganError(f"{path} is not a readable image")
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def random_window(shape: Sequence[int], width: int, height: int, rng: Rng) -> Window:
    if width > shape[1] or height > shape[0]:
        raise MfganError(f"a {shape[1]}x{shape[0]} image is too small for {width}x{height} crops")
    top, left = rng.integers(shape[0] - height + 1), rng.integers(shape[1] - width + 1)
    return slice(top, top + height), slice(left, left + width)


def _town_video() -> list[Image]:
    """One eye on the way out, and the other on the way back."""
    drive = RenderedDrive(960, 540, DRAWN_IMAGES // 2, TRAINING_TOWN)
    frames = _drawn(drive.frame, DRAWN_IMAGES // 2)
    eyes = [frame.left for frame in frames] + [frame.right for frame in reversed(frames)]
    return list(map(luminance, eyes))


def _drawn(draw: Callable[[int], Any], count: int) -> list[Any]:
    return list(tqdm(overlapped(draw, range(count)), "drawing", count, leave=False, disable=None))


def _local(image: Image) -> Image:
    return cv2.blur(image, (25, 25))
