"""Anything that can give samples: a corpus clip, an array, or something derived from them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from ser_repro.audio import FULL_SCALE, RATE
from ser_repro.onnx_graph import Graph
from ser_repro.storage import digest_of

SPEECH_RMS = 0.05  # -26 dBFS, the usual nominal level of speech
WHOLE_CLIP_SECONDS = 40.0  # without a detector, longer sounds are heard in windows; the papers' longest clip has 34 s


class Sound(Protocol):
    """16 kHz mono audio. Features are cached under `digest`, and not at all where that is None."""

    @property
    def digest(self) -> str | None: ...
    @property
    def seconds(self) -> float: ...
    @property
    def speaker(self) -> str | None: ...
    def samples(self) -> np.ndarray: ...
    def __hash__(self) -> int: ...


def derived_digest(parents: Iterable[Sound], *recipe: str | float) -> str | None:
    """The digest of a sound made from others."""
    digests = [parent.digest for parent in parents]
    return None if None in digests else digest_of(digests, recipe)


@dataclass(frozen=True, eq=False)
class Waveform:
    """Samples in memory. They leave nothing in the cache."""

    values: np.ndarray
    speaker: str | None = None
    digest: None = None

    @property
    def seconds(self) -> float:
        return len(self.values) / RATE

    def samples(self) -> np.ndarray:
        return self.values


@dataclass(frozen=True)
class Levelled:
    """A sound brought to one fixed loudness, so that its recording level does not matter."""

    source: Sound

    @property
    def digest(self) -> str | None:
        return derived_digest([self.source], "level", SPEECH_RMS)

    @property
    def seconds(self) -> float:
        return self.source.seconds

    @property
    def speaker(self) -> str | None:
        return self.source.speaker

    def samples(self) -> np.ndarray:
        samples = self.source.samples()
        gain = SPEECH_RMS / max(float(samples.std(dtype=np.float64)), 1e-9)
        return np.clip(samples * gain, -1, FULL_SCALE)


def levelled_in_graph(op: Graph, waveform: str) -> str:
    """What `Levelled` does, in ONNX."""
    precise = op.cast(waveform, np.float64)
    centred = op("Sub", precise, op("ReduceMean", precise))
    deviation = op("Sqrt", op("ReduceMean", op("Mul", centred, centred)))
    gain = op("Div", np.float64(SPEECH_RMS), op("Max", deviation, np.float64(1e-9)))
    return op("Clip", op("Mul", waveform, op.cast(gain, np.float32)), -1.0, FULL_SCALE)


@lru_cache(maxsize=2)
def decoded(sound: Sound) -> np.ndarray:
    """Windows are read in order, so a long sound is decoded once and not once per window."""
    return sound.samples()


@dataclass(frozen=True)
class Window:
    """Samples `start` to `stop` of a sound: an utterance, or a fixed window."""

    source: Sound
    start: int
    stop: int

    @property
    def digest(self) -> str | None:
        return derived_digest([self.source], "window", self.start, self.stop)

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / RATE

    @property
    def speaker(self) -> str | None:
        return self.source.speaker

    def samples(self) -> np.ndarray:
        return decoded(self.source)[self.start : self.stop]


def windows(blocks: Iterable[np.ndarray], seconds: float) -> Iterator[tuple[int, np.ndarray]]:
    """Cut a stream into `(first sample, window)` pairs in bounded memory, leaving out digital silence.

    A stream of up to `WHOLE_CLIP_SECONDS` is one window. A rest under half a window joins the last one.
    """
    size, start = round(seconds * RATE), 0
    held = np.empty(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        if start == 0 and len(held) <= WHOLE_CLIP_SECONDS * RATE:
            continue
        while len(held) >= 1.5 * size:
            if np.ptp(held[:size]):
                yield start, held[:size].copy()
            held, start = held[size:], start + size
    if len(held) and (start == 0 or np.ptp(held)):
        yield start, held
