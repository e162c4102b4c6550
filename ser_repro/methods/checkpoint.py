"""The state of a training in progress, saved at a time interval."""

import json
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ser_repro.storage import atomic

INTERVAL_SECONDS = 120.0


def _checksum(arrays: Sequence[np.ndarray], progress: str) -> str:
    checksum = zlib.crc32(progress.encode())
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return str(checksum)


@dataclass
class Checkpoint:
    path: Path
    interval_seconds: float = INTERVAL_SECONDS
    _saved_at: float = field(default_factory=time.monotonic, init=False)

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.interval_seconds

    def save(self, arrays: Sequence[np.ndarray], progress: dict[str, Any]) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import save_file

        text = json.dumps(progress)
        header = {"progress": text, "checksum": _checksum(arrays, text)}
        with atomic(self.path) as partial:
            try:
                save_file({str(i): np.asarray(array, order="C") for i, array in enumerate(arrays)}, partial, header)
            except SafetensorError as error:
                raise OSError(str(error)) from error
        self._saved_at = time.monotonic()

    def load(self) -> tuple[list[np.ndarray], dict[str, Any]] | None:
        """What was saved. An absent or damaged checkpoint gives None, and the training starts over."""
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self.path, "np") as file:
                header, arrays = file.metadata(), [file.get_tensor(str(i)) for i in range(len(file.keys()))]
            whole = header["checksum"] == _checksum(arrays, header["progress"])
        except (OSError, SafetensorError, KeyError, TypeError):
            return None
        return (arrays, json.loads(header["progress"])) if whole else None
