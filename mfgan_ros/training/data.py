"""Everything that a recipe trains on, loaded once for all its stages."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from mfgan_ros.errors import MfganError
from mfgan_ros.training.footage import Domain, FrameCache
from mfgan_ros.training.recipe import Footage, Recipe, Weights
from mfgan_ros.training.stills import ImageSet, find_files, load_image_set, read_grey

SAMPLED_ROWS = 64  # one in so many


class TrainingData:
    """Paths in the recipe start at `root`; decoded footage is kept in `scratch`."""

    def __init__(self, recipe: Recipe, root: Path, scratch: Path, seed: Sequence[int]) -> None:
        weights = [stage.weights for stage in recipe.stages]
        if any(each.unpaired for each in weights) and not (recipe.night and recipe.day):
            raise MfganError("this recipe needs night and day footage; give --night and --day")
        if any(each.supervised for each in weights) and not (recipe.stills or recipe.day):
            raise MfganError("this recipe needs day images to simulate night on; give --day")

        def caches(name: str, footage: Sequence[Footage]) -> list[FrameCache]:
            return [
                FrameCache(part, root, recipe.size, scratch / f"{name}{index}")
                for index, part in enumerate(footage)
            ]

        files = [file for pattern in recipe.night_stills for file in find_files(pattern, root)]
        self.night = Domain(caches("night", recipe.night), list(map(read_grey, files)), [*seed, 1])
        self.day = Domain(caches("day", recipe.day), [], [*seed, 2])
        image_sets = [load_image_set(stills, root) for stills in recipe.stills]
        image_sets = image_sets or [
            ImageSet(list(cache.pairs[:, 0]), video=True) for cache in self.day.caches
        ]
        parts = [image_set.split() for image_set in image_sets]
        self.training_image_sets = [training for training, _ in parts]
        self.validation_image_sets = [validation for _, validation in parts]

    def fingerprint(self, weights: Weights) -> str:
        """Of the images that a stage reads. Their folder may move, so its name is left out."""
        sets = (
            [image_set.images for image_set in self.training_image_sets]
            if weights.supervised
            else []
        )
        if weights.unpaired:
            sets += [list(cache.pairs) for cache in (*self.night.caches, *self.day.caches)]
        digest = hashlib.sha256()
        for images in sets:
            for image in images:
                digest.update(image[..., ::SAMPLED_ROWS, :].tobytes())
        return digest.hexdigest()
