"""Everything that a recipe trains on, loaded once for all its stages."""

from collections.abc import Sequence
from pathlib import Path

from mfgan_ros.errors import MfganError
from mfgan_ros.training.footage import Domain, cached, fingerprint
from mfgan_ros.training.recipe import Recipe, Weights
from mfgan_ros.training.stills import ImageSet, find_files, load_image_set, read_grey


class TrainingData:
    """Paths in the recipe start at `root`; decoded footage is kept in `scratch`."""

    def __init__(self, recipe: Recipe, root: Path, scratch: Path, seed: Sequence[int]) -> None:
        weights = [stage.weights for stage in recipe.stages]
        if any(each.unpaired for each in weights) and not (recipe.night and recipe.day):
            raise MfganError("this recipe needs night and day footage; give --night and --day")
        if any(each.supervised for each in weights) and not (recipe.stills or recipe.day):
            raise MfganError("this recipe needs day images to simulate night on; give --day")

        night, day = (
            cached(getattr(recipe, n), root, recipe.size, scratch / n) for n in ("night", "day")
        )
        files = [file for pattern in recipe.night_stills for file in find_files(pattern, root)]
        self.night = Domain(night, list(map(read_grey, files)), [*seed, 1])
        self.day = Domain(day, [], [*seed, 2])
        image_sets = [load_image_set(stills, root) for stills in recipe.stills]
        image_sets = image_sets or [
            ImageSet(list(cache.pairs[:, 0]), video=True) for cache in self.day.caches
        ]
        parts = [image_set.split() for image_set in image_sets]
        self.training_image_sets = [training for training, _ in parts]
        self.validation_image_sets = [validation for _, validation in parts]

    def fingerprint(self, weights: Weights) -> str:
        """Of the images that a stage reads. Their folder may move, so its name is left out."""
        sets = [each.images for each in self.training_image_sets if weights.supervised]
        if weights.unpaired:
            sets += [list(cache.pairs) for cache in (*self.night.caches, *self.day.caches)]
        return fingerprint(image for images in sets for image in images)
