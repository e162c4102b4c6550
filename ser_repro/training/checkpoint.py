"""The state of a training in progress, saved at a time interval."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from ser_repro.storage import cache_dir
from ser_repro.tensor_files import description_of, write_tensors

INTERVAL_SECONDS = 120.0


def default_folder() -> Path:
    return cache_dir() / "unfinished"


@dataclass
class Checkpoint:
    path: Path
    interval_seconds: float = INTERVAL_SECONDS
    _saved_at: float = field(default_factory=time.monotonic, init=False)

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.interval_seconds

    def save(self, arrays: Sequence[np.ndarray], progress: dict[str, Any]) -> None:
        write_tensors(self.path, {str(index): array for index, array in enumerate(arrays)}, progress)
        self._saved_at = time.monotonic()

    def progress(self) -> dict[str, Any]:
        """What was saved with the arrays. It is empty for an absent or damaged checkpoint, and training starts over."""
        return description_of(self.path) or {}

    def arrays(self) -> list[np.ndarray]:
        tensors = load_file(self.path)
        return [tensors[str(index)] for index in range(len(tensors))]
