"""Safetensors files that carry a description and a checksum: converted weights and checkpoints."""

import json
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ser_repro.storage import atomic


def _checksum(tensors: Iterable[np.ndarray], description: str) -> str:
    checksum = zlib.crc32(description.encode())
    for tensor in tensors:
        checksum = zlib.crc32(tensor.data, checksum)
    return str(checksum)


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], description: dict[str, Any]) -> None:
    ordered, text = {name: np.asarray(tensors[name], order="C") for name in sorted(tensors)}, json.dumps(description)
    with atomic(path) as partial:
        try:
            save_file(ordered, partial, {"description": f"{_checksum(ordered.values(), text)} {text}"})
        except SafetensorError as error:  # its name for a full disk
            raise OSError(str(error)) from error


@lru_cache(maxsize=8)
def _checked(path: Path, version: tuple[int, ...]) -> str | None:
    with safe_open(path, "np") as file:
        checksum, _, text = str(file.metadata()["description"]).partition(" ")
        return text if checksum == _checksum(map(file.get_tensor, sorted(file.keys())), text) else None


def description_of(path: Path) -> dict[str, Any] | None:
    """What `write_tensors` was told, or None if the file is absent, damaged or not its work."""
    try:
        status = path.stat()
        text = _checked(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    except (OSError, SafetensorError, KeyError, TypeError):
        return None
    return None if text is None else dict(json.loads(text))
