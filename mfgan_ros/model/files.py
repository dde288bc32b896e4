"""A model's files: NAME.safetensors, the trainable source, and its ONNX exports beside it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mfgan_ros.errors import MfganError

FORMAT = 2
METADATA_KEY = "mfgan"
CHECKPOINT_SUFFIX = ".safetensors"
SHIPPED_MODEL = (Path(__file__).parents[1] / "models" / "recurrent.safetensors").resolve()
LIGHT_MODEL = SHIPPED_MODEL.with_name("light.safetensors")  # the default of release 0.1.0
BY_NAME = {"": SHIPPED_MODEL} | {
    path.stem: path for path in SHIPPED_MODEL.parent.glob(f"*{CHECKPOINT_SUFFIX}")
}
PRECISIONS = ("float32", "float16", "int8")


def find_model(model: str | Path) -> Path:
    path = BY_NAME.get(str(model)) or Path(model).expanduser()
    if not path.is_file():
        names = ", ".join(sorted(filter(None, BY_NAME)))
        raise MfganError(f"there is no model file {path}; the shipped models are {names}")
    if path.suffix not in (CHECKPOINT_SUFFIX, ".onnx"):
        raise MfganError(f"{path} is not a model: give a {CHECKPOINT_SUFFIX} or an .onnx file")
    return path


def export_path(checkpoint: Path, precision: str) -> Path:
    return checkpoint.with_suffix(".onnx" if precision == "float32" else f".{precision}.onnx")


def find_export(model: Path, precisions: Sequence[str]) -> Path:
    """An ONNX file as it is, or a checkpoint's export in the first precision that it has."""
    if model.suffix != CHECKPOINT_SUFFIX:
        return model
    for precision in precisions:
        if (path := export_path(model, precision)).is_file():
            return path
    raise MfganError(f"{model} has no ONNX file beside it; copy them too, or run: mfgan export")


def read_metadata(text: str | None, path: Path) -> dict[str, Any]:
    try:
        metadata: dict[str, Any] = json.loads(text or "")
        version = metadata["format"]
    except (ValueError, KeyError, TypeError):
        raise MfganError(f"{path} was not written by mfgan train or mfgan export") from None
    if version not in range(1, FORMAT + 1):
        raise MfganError(f"{path} has model format {version}, not {FORMAT}; upgrade mfgan_ros")
    return metadata


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
