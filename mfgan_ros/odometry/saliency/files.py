"""Saliency and label images that another program has made, as SalientDSO reads them."""

from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.odometry.saliency import Scene
from mfgan_ros.recordings import StereoFrame
from mfgan_ros.recordings.image_files import list_images, name_key, read_image


class SceneFiles:
    """Two folders, with a namesake of each left image in both."""

    def __init__(self, saliency: Path, labels: Path, classes: str) -> None:
        self._saliency, self._labels, self._classes = saliency, labels, classes
        self._names = {folder: list_images(folder) for folder in (saliency, labels)}
        for folder, names in self._names.items():
            if not names:
                raise MfganError(f"no images in {folder}")

    def __call__(self, frame: StereoFrame) -> Scene:
        saliency, labels = self._find(self._saliency, frame), self._find(self._labels, frame)
        return Scene(
            _fitted(_read_saliency(saliency), frame, saliency),
            _fitted(_read_labels(labels), frame, labels),
            self._classes,
        )

    def _find(self, folder: Path, frame: StereoFrame) -> Path:
        name = self._names[folder].get(name_key(frame.name))
        if name is None:
            raise MfganError(f"{folder} has no image named like frame {frame.name}")
        return folder / name


def _read_saliency(path: Path) -> Image:
    image = luminance(read_image(path))
    return cv2.convertScaleAbs(image, alpha=1 / 257) if image.dtype == np.uint16 else image


def _read_labels(path: Path) -> Image:
    """Through Pillow, because OpenCV would turn a palette's numbers into its colours."""
    try:
        with PIL.Image.open(path) as file:
            is_lossy = file.format == "JPEG"
            plain = file.convert("RGB") if len(file.getbands()) > 1 else file
            channels = np.atleast_3d(np.array(plain))
    except (OSError, PIL.Image.DecompressionBombError):
        raise MfganError(f"{path} is not a readable image") from None
    if is_lossy or np.ptp(channels, axis=2).any() or channels.max() > 255:
        raise MfganError(f"{path} must hold class numbers, as a grey or palette PNG")
    return channels[..., 0].astype(np.uint8)


def _fitted(image: Image, frame: StereoFrame, path: Path) -> Image:
    height, width = frame.left.shape
    if image.shape[1] != width or len(image) < height:
        raise MfganError(
            f"{path} is {image.shape[1]}x{len(image)} but the left image is {width}x{height}"
        )
    return image[:height]  # as --crop does
