"""The one type that every reader returns."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ser_repro import audio
from ser_repro.corpora.segments import Span, read_segment

Identity = Literal["verified", "counts", "declared", "differs", "unknown", "synthetic"]
IDENTITIES = {
    "verified": "the published corpus, verified by the digests of its audio",
    "counts": "the published corpus, matched by its counts and durations",
    "declared": "the published corpus, as its owner declares; nothing is published to check it against",
    "differs": "not as published, so it is compared with nothing",
    "unknown": "not a published corpus that this package knows",
    "synthetic": "synthetic, so its scores say nothing about speech",
}


@dataclass(frozen=True)
class Clip:
    """One labelled recording, or one segment of a recording. It holds no audio."""

    id: str  # unique in its corpus; independent of extension, location and listing order
    path: str  # absolute
    label: str
    speaker: str | None
    session: str | None
    fold: str | None  # a test fold or a partition (train, dev, test) that the corpus or manifest prescribes
    digest: str  # of the decoded samples, rate and channels
    seconds: float
    file: str = ""  # as outputs show it: relative to the corpus's root, with forward slashes; `a.wav#t=2,3.5`
    span: Span | None = None  # of a segment
    corpus: str = ""  # the published corpus, or the part of a pooled one, whose speaker this is
    fingerprint: bytes = field(default=b"", repr=False)  # see `copies.Fingerprint`
    tied_to: str = field(default="", repr=False)  # see `group`

    @property
    def group(self) -> str:
        """Equal for clips that stay on one side of every split: copies, and one speaker's segments of one file."""
        return self.tied_to or self.digest

    def samples(self) -> np.ndarray:
        """The recording as float32 mono at 16 kHz, read on each call."""
        return read_segment(self.path, self.span, self.digest) if self.span else audio.load(self.path)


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
    origin: str = field(default="", compare=False)  # one sentence: where the labels and the speakers came from

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, sorted."""
        return tuple(sorted({clip.label for clip in self.clips}))
