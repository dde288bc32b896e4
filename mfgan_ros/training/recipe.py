"""A training run as a YAML file: the network, the data, and the stages in order."""

from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from mfgan_ros.errors import MfganError

SHIPPED = "shipped"
RECIPES = Path(__file__).parents[1] / "config" / "training"

ByGrain = Annotated[dict[PositiveFloat, NonNegativeFloat], Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class Stills(Section):
    """Day images to simulate night on or, with `dark`, real bright and dark pairs."""

    files: str = ""  # a glob, sorted by name
    drawn: Literal["", "leaves", "town"] = ""  # instead of files
    dark: str = ""  # the folder of each file's dark namesake
    weight: PositiveFloat = 1.0
    scale: PositiveFloat = 1.0
    video: bool = False  # the files are consecutive frames

    @model_validator(mode="after")
    def _has_one_source(self) -> "Stills":
        if bool(self.files) == bool(self.drawn):
            raise ValueError("give either files or drawn")
        return self


class Footage(Section):
    """Video of one domain, in any layout that `mfgan enhance` reads."""

    path: str
    options: dict[str, str | float | int | bool] = {}  # start, end, crop, models, ...
    flow: str = ""  # a folder of .flo files; empty for DIS
    simulate_night: bool = False


class Weights(Section):
    supervised: NonNegativeFloat = 0.0
    grid: NonNegativeFloat = 0.0
    adversarial: NonNegativeFloat = 0.0
    cycle: NonNegativeFloat = 0.0
    temporal: NonNegativeFloat = 0.0
    stereo: NonNegativeFloat = 0.0

    @property
    def unpaired(self) -> bool:
        return bool(self.adversarial or self.cycle)


class Stage(Section):
    weights: Weights
    steps: PositiveInt | None = None
    epochs: PositiveInt | None = None  # passes over the night footage
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 2e-4
    decay_share: Annotated[float, Field(gt=0, le=1)] = 1 / 3  # the last steps, down to zero
    batch: PositiveInt = 1  # unpaired clips of each domain
    crop_px: Annotated[int, Field(ge=32, multiple_of=16)] | None = None  # None: whole frames
    simulated_batch: PositiveInt = 8
    simulated_crop_px: Annotated[int, Field(ge=32, multiple_of=16)] = 128
    simulated_frames: Literal[1, 2, 3] = 2  # for a two-frame generator
    recurrent_frames: PositiveInt = 8  # the same for the recurrent one
    # A two-frame generator's look, by the image's grain. Contrast is in full scales per e-fold.
    contrast: ByGrain = {2.0: 0.3, 3.0: 1.3, 3.3: 1.3, 4.5: 0.3, 5.1: 0.2, 5.5: 0}
    softening_px: ByGrain = {3.3: 0, 4.7: 1.1, 5.5: 1.4}
    int8: bool = False  # train with the rounding of the CPU runtime
    cpu_bfloat16: bool = False  # faster only on processors that have it

    @model_validator(mode="after")
    def _is_trainable(self) -> "Stage":
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        if not (self.weights.supervised or self.weights.unpaired):
            raise ValueError("give a supervised, adversarial or cycle weight")
        if self.epochs and not self.weights.unpaired:
            raise ValueError("simulated night has no epochs; give steps")
        return self


class Recipe(Section):
    format: Literal[1]
    stages: list[Stage] = []
    extends: str = ""  # a shipped recipe, which gives every key that this one leaves out
    start: str = ""  # a checkpoint, or "shipped"; empty for a new `generator`
    generator: Literal["recurrent", "light", "resnet"] = "light"  # as stored recipes expect
    layers: dict[str, PositiveInt] = {}  # the generator's widths, where not its defaults
    critic_width: PositiveInt = 64
    seed: Annotated[int, Field(ge=0)] = 0
    stills: list[Stills] = []
    night: list[Footage] = []
    day: list[Footage] = []
    night_stills: list[str] = []  # globs of real night images, which join the night domain
    size: tuple[PositiveInt, PositiveInt] | None = None  # width and height to shrink footage to


def read_recipe(name: str) -> Recipe:
    """A recipe from its file, or a shipped one by its name."""
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise MfganError(f"there is no recipe {name}; the shipped ones are {', '.join(shipped)}")
    try:
        recipe = Recipe.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise MfganError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'top'}: {e['msg']}" for e in error.errors())
        raise MfganError(f"{path}: {'; '.join(faults)}") from error
    if recipe.extends and recipe.extends not in shipped:
        raise MfganError(f"{path} extends {recipe.extends}, which is none of {', '.join(shipped)}")
    if recipe.extends:
        given = {key: getattr(recipe, key) for key in recipe.model_fields_set}
        recipe = read_recipe(recipe.extends).model_copy(update=given)
    if not recipe.stages:
        raise MfganError(f"{path} has no stages")
    return recipe
