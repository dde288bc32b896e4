"""python -m mfgan_ros.training.street_classes CAMVID: fit salient-dso's scene labels.

CAMVID holds train, trainannot, test and testannot, with SegNet's eleven classes.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from mfgan_ros.image import Image
from mfgan_ros.image.colour import luminance
from mfgan_ros.odometry.saliency.pretrained import CLASSIFIER, Dino
from mfgan_ros.recordings.image_files import read_image

# Sky, building, pole, road, pavement, tree, sign, fence, car, pedestrian and cyclist.
CITYSCAPES_LABELS = np.array([10, 2, 5, 0, 1, 8, 7, 4, 13, 11, 12], np.uint8)
EVERY = {"train": 5, "test": 12}  # neighbouring frames are much alike
RIDGE = 1000.0


def patches(dino: Dino, camvid: Path, part: str) -> tuple[Image, Image]:
    """Each patch's features, and the share of its pixels that each class has."""
    features, shares = [], []
    for path in sorted((camvid / part).glob("*.png"))[:: EVERY[part]]:
        grid = dino.describe(luminance(read_image(path)))[1]
        classes = read_image(camvid / f"{part}annot" / path.name)
        masks = (classes[..., None] == np.arange(len(CITYSCAPES_LABELS))).astype(np.float32)
        rows, columns = grid.shape[:2]
        fine = cv2.resize(masks, (16 * columns, 16 * rows)).reshape(rows, 16, columns, 16, -1)
        features.append(grid.reshape(rows * columns, -1))
        shares.append(fine.mean(axis=(1, 3)).reshape(rows * columns, -1))
    return np.concatenate(features, dtype=float), np.concatenate(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path)
    camvid, dino = parser.parse_args().camvid, Dino()
    features, shares = patches(dino, camvid, "train")
    normal = features.T @ features + RIDGE * np.eye(features.shape[1])
    weights = np.linalg.solve(normal, features.T @ shares)
    np.savez(CLASSIFIER, weights=weights.astype(np.float32), labels=CITYSCAPES_LABELS)
    features, shares = patches(dino, camvid, "test")
    right = shares[np.arange(len(shares)), (features @ weights).argmax(axis=1)]
    print(f"wrote {CLASSIFIER}; {right.sum() / shares.sum():.1%} of the test pixels are right")


if __name__ == "__main__":
    main()
