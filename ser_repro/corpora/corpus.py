"""The one type that every reader returns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ser_repro import audio

Identity = Literal["verified", "counts", "declared", "differs", "unknown", "synthetic"]


@dataclass(frozen=True)
class Clip:
    """One labelled recording. It holds no audio."""

    id: str  # unique in its corpus; independent of extension, location and listing order
    path: str  # absolute
    label: str
    speaker: str | None
    session: str | None
    fold: str | None  # a test fold that the corpus or manifest prescribes
    digest: str  # of the decoded samples, rate and channels
    seconds: float
    file: str = ""  # as outputs show it: relative to the corpus's root, with forward slashes

    def samples(self) -> np.ndarray:
        """The recording as float32 mono at 16 kHz, decoded on each call."""
        return audio.load(self.path)


@dataclass(frozen=True)
class Corpus:
    """Readable clips, sorted by id, and how far they are known to be the published corpus of that name.

    `identity` is "verified" (the audio's digests match), "counts" (the counts and durations match), "declared" (its
    owner says so), "differs" (`notes` say how), "unknown" (no published corpus) or "synthetic" (the demo).
    """

    name: str
    clips: tuple[Clip, ...]
    identity: Identity
    notes: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # one line for each file left out

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, sorted."""
        return tuple(sorted({clip.label for clip in self.clips}))
