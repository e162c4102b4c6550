"""The weights of a whole model that Keras saved, by layer name."""

import io
import json
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ser_repro.errors import InputError

SUFFIXES = (".weights.h5", ".keras")
MEAN_POOLING = "mean_pooling"  # An LSTM that averages stores this beside its weights: a .weights.h5 file has no config.


@dataclass(frozen=True)
class SavedWeights:
    """Each layer's list of weights, and the `pooling` of the layer "lstm", which their shapes do not show."""

    layers: dict[str, list[np.ndarray]]
    pooling: str


def read_saved(path: Path) -> SavedWeights:
    """Read a .keras or a .weights.h5 file. No code in it is run."""
    try:
        if path.suffix == ".h5":
            stored = _read_hdf5(path)
            averages = MEAN_POOLING in stored.get("lstm", {})
        else:
            with zipfile.ZipFile(path) as archive:
                stored = _read_hdf5(io.BytesIO(archive.read("model.weights.h5")))
                configs = [layer["config"] for layer in json.loads(archive.read("config.json"))["config"]["layers"]]
            averages = any(config["name"] == "lstm" and config.get("pooling") == "mean" for config in configs)
    except Exception as error:  # HDF5 and the archive each have error types of their own.
        raise InputError(f"Cannot load {path}: {' '.join(str(error).split())[:200]}") from error
    layers = {name: [arrays[key] for key in sorted(arrays) if key.isdigit()] for name, arrays in stored.items()}
    return SavedWeights(layers, "mean" if averages else "last")


def _read_hdf5(source: Path | io.BytesIO) -> dict[str, dict[str, np.ndarray]]:
    import h5py

    stored: dict[str, dict[str, np.ndarray]] = defaultdict(dict)

    def read(address: str, item: h5py.Dataset) -> None:
        if found := re.fullmatch(r"layers/[^/]+/vars/(\w+)", address):
            if item.external or item.is_virtual:
                raise ValueError("it refers to other files")
            stored[item.parent.attrs["name"]][found[1]] = item[()]

    with h5py.File(source) as file:
        file.visititems(read)  # which follows no link
    return stored
