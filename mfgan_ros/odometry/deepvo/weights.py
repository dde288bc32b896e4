"""A trained DeepVO as a safetensors file: numbers and JSON, so that loading never runs code."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from mfgan_ros.errors import MfganError
from mfgan_ros.odometry.deepvo.network import Layout, Network
from mfgan_ros.storage.files import staged

METADATA_KEY, FORMAT = "deepvo", 1


def save_network(network: Network, path: Path) -> None:
    metadata = json.dumps({"format": FORMAT, "layout": asdict(network.layout)})
    weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    with staged(path) as draft:
        draft.write_bytes(save(weights, {METADATA_KEY: metadata}))


def load_network(path: Path) -> Network:
    if not path.is_file():
        raise MfganError(f"there is no file {path}; make it with: mfgan train deepvo")
    try:
        with safe_open(path, "pt") as file:
            metadata = json.loads((file.metadata() or {})[METADATA_KEY])
        if metadata["format"] != FORMAT:
            raise MfganError(f"{path} has format {metadata['format']}; upgrade mfgan_ros")
        with torch.device("meta"):  # the first weights would only be overwritten
            network = Network(Layout(**metadata["layout"]))
        network.load_state_dict(load_file(path), assign=True)
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise MfganError(f"{path} is damaged, or was not written by mfgan train deepvo") from None
    return network.eval()
