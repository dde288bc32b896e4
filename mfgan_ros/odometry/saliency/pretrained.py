"""One pass of DINOv2 stands in for both SalGAN and PSPNet.

Saliency is the attention that its class token pays to each patch. Labels come from a linear layer
on its patch features, which `mfgan_ros.training.street_classes` fits.
"""

import math
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import Dinov2Model

from mfgan_ros.errors import MfganError
from mfgan_ros.image import Image
from mfgan_ros.odometry.saliency import Scene
from mfgan_ros.recordings import StereoFrame

MODEL = "facebook/dinov2-small"
CLASSIFIER = Path(__file__).with_name("street_classes_v1.npz")
PATCHES, PATCH_PX = 256, 14
GREY_MEAN, GREY_SPREAD = 114.5, 57.6  # ImageNet's
FULL_SALIENCY_PERCENTILE = 95  # a few patches draw many times the attention of the rest


class Dino:
    def __init__(self) -> None:
        try:
            self._model = Dinov2Model.from_pretrained(MODEL, attn_implementation="eager")
        except OSError as error:
            reason = str(error).splitlines()[0]
            raise MfganError(f"cannot load {MODEL} from Hugging Face: {reason}") from None

    def __call__(self, frame: StereoFrame) -> Scene:
        attention, features = self.describe(frame.left)
        size = frame.left.shape[::-1]
        saliency = cv2.resize(attention / np.percentile(attention, FULL_SALIENCY_PERCENTILE), size)
        scores = cv2.resize(features @ self._classifier["weights"], size)
        labels = self._classifier["labels"][scores.argmax(axis=2)]
        return Scene(cv2.convertScaleAbs(saliency, alpha=255), labels)

    @torch.inference_mode()
    def describe(self, grey: Image) -> tuple[Image, Image]:
        """Attention (rows, columns), and features (rows, columns, 385) that end in a constant 1."""
        side_px = math.sqrt(grey.size / PATCHES)
        rows, columns = (max(1, round(length / side_px)) for length in grey.shape)
        small = cv2.resize(
            grey, (columns * PATCH_PX, rows * PATCH_PX), interpolation=cv2.INTER_AREA
        )
        pixels = (torch.from_numpy(small) - GREY_MEAN) / GREY_SPREAD
        output = self._model(pixels.expand(1, 3, -1, -1), output_attentions=True)
        attention = output.attentions[-1][0, :, 0, 1:].mean(dim=0)
        features = torch.nn.functional.pad(output.last_hidden_state[0, 1:], (0, 1), value=1)
        return attention.reshape(rows, columns).numpy(), features.reshape(rows, columns, -1).numpy()

    @cached_property
    def _classifier(self) -> dict[str, Image]:
        with np.load(CLASSIFIER) as file:
            return dict(file)
