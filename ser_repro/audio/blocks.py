"""What the decoders give: blocks of samples, or a refusal."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ser_repro.errors import InputError

BLOCK_SAMPLES = 2**18
MAX_SECONDS = 3600  # of audio held whole, which is 230 MB; `stream` has no limit
CUT_OFF = "is cut off: it ends before its audio does"
DAMAGED = "is cut off or damaged"


class AudioError(InputError):
    """Audio that cannot be used. The message is `<file>: <cause>`."""

    def __init__(self, source: str | Path, cause: str) -> None:
        super().__init__(source, cause)
        self.source, self.cause = source, cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class Block(NamedTuple):
    """Consecutive frames of one recording."""

    frames: np.ndarray  # float32, (frames, channels), full scale at 1
    rate: int
    stated_seconds: float = 0.0  # of the whole recording, where its header can be trusted
