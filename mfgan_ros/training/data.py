"""Everything that a recipe trains on, loaded once for all its stages."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from mfgan_ros.errors import MfganError
from mfgan_ros.training.footage import Domain, Reel
from mfgan_ros.training.recipe import Footage, Recipe, Weights
from mfgan_ros.training.stills import Album, find_files, load_album, read_grey

SAMPLED_ROWS = 64  # one in so many


class TrainingData:
    """Paths in the recipe start at `root`; decoded footage is kept in `scratch`."""

    def __init__(self, recipe: Recipe, root: Path, scratch: Path, seed: Sequence[int]) -> None:
        weights = [stage.weights for stage in recipe.stages]
        if any(each.unpaired for each in weights) and not (recipe.night and recipe.day):
            raise MfganError("this recipe needs night and day footage; give --night and --day")
        if any(each.supervised for each in weights) and not (recipe.stills or recipe.day):
            raise MfganError("this recipe needs day images to simulate night on; give --day")

        def reels(name: str, footage: Sequence[Footage]) -> list[Reel]:
            return [
                Reel(part, root, recipe.size, scratch / f"{name}{index}")
                for index, part in enumerate(footage)
            ]

        files = [file for pattern in recipe.night_stills for file in find_files(pattern, root)]
        self.night = Domain(reels("night", recipe.night), list(map(read_grey, files)), [*seed, 1])
        self.day = Domain(reels("day", recipe.day), [], [*seed, 2])
        albums = [load_album(stills, root) for stills in recipe.stills]
        albums = albums or [Album(list(reel.pairs[:, 0]), video=True) for reel in self.day.reels]
        parts = [album.split() for album in albums]
        self.training_albums = [training for training, _ in parts]
        self.validation_albums = [validation for _, validation in parts]

    def fingerprint(self, weights: Weights) -> str:
        """Of the images that a stage reads. Their folder may move, so its name is left out."""
        sets = [album.images for album in self.training_albums] if weights.supervised else []
        if weights.unpaired:
            sets += [list(reel.pairs) for reel in (*self.night.reels, *self.day.reels)]
        digest = hashlib.sha256()
        for images in sets:
            for image in images:
                digest.update(image[..., ::SAMPLED_ROWS, :].tobytes())
        return digest.hexdigest()
