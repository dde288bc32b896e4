"""A generator as a safetensors file: numbers and JSON, so that loading never runs code."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from mfgan_ros.errors import MfganError
from mfgan_ros.model.files import FORMAT, METADATA_KEY, read_metadata
from mfgan_ros.model.networks.generator import Generator
from mfgan_ros.model.networks.light import Light
from mfgan_ros.model.networks.recurrent import Recurrent
from mfgan_ros.model.networks.resnet import Resnet
from mfgan_ros.storage.files import staged

GENERATORS: dict[str, Callable[..., Generator]] = {
    "recurrent": Recurrent,
    "light": Light,
    "resnet": Resnet,
}


def name_of(generator: Generator) -> str:
    return type(generator).__name__.lower()


def build_generator(name: str, settings: Mapping[str, float]) -> Generator:
    try:
        return GENERATORS[name](**settings)
    except (KeyError, TypeError) as error:
        raise MfganError(f"cannot build the generator {name!r}: {error}") from error


def save_generator(generator: Generator, path: Path) -> None:
    metadata = {"format": FORMAT, "generator": name_of(generator), "settings": generator.settings}
    weights = {name: value.cpu().contiguous() for name, value in generator.state_dict().items()}
    with staged(path) as draft:
        draft.write_bytes(save(weights, {METADATA_KEY: json.dumps(metadata)}))


def load_generator(path: Path) -> Generator:
    try:
        with safe_open(path, "pt") as file:
            metadata = read_metadata((file.metadata() or {}).get(METADATA_KEY), path)
            generator = build_generator(metadata["generator"], metadata["settings"])
            generator.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, RuntimeError, OSError) as error:
        reason = str(error).splitlines()[0]
        raise MfganError(f"{path} is not a readable checkpoint: {reason}") from error
    return generator.eval()
