"""Labelling users' files and arrays, of any length, in bounded memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from ser_repro import audio, progress
from ser_repro.errors import InputError
from ser_repro.features.sounds import Sound, Waveform, windows
from ser_repro.recognizer.recipe import Recipe

Source: TypeAlias = str | os.PathLike[str] | np.ndarray
BATCH_SECONDS = 60  # how much audio is held before it is classified


class Scorer(Protocol):
    """The part of a `Recognizer` that prediction uses."""

    @property
    def method(self) -> Recipe: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
    @property
    def window_seconds(self) -> float: ...
    def probabilities(self, sounds: Sequence[Sound]) -> np.ndarray: ...


@dataclass(frozen=True)
class Segment:
    """One window of a recording, in seconds."""

    start: float
    end: float
    label: str
    probabilities: dict[str, float]


@dataclass
class Prediction:
    """The answer for one file or array. With an `error` there is no label."""

    file: str
    timeline: list[Segment] = field(default_factory=list)
    error: str | None = None

    @property
    def probabilities(self) -> dict[str, float]:
        """The mean over the timeline, by duration."""
        if self.error or not self.timeline:
            return {}
        rows = [list(segment.probabilities.values()) for segment in self.timeline]
        mean = np.average(rows, axis=0, weights=[segment.end - segment.start for segment in self.timeline])
        return dict(zip(self.timeline[0].probabilities, mean.tolist(), strict=True))

    @property
    def label(self) -> str | None:
        probabilities = self.probabilities
        return max(probabilities, key=probabilities.__getitem__, default=None)


def _expand(sources: Source | Iterable[Source], rate: int | None) -> list[Path | np.ndarray]:
    found: list[Path | np.ndarray] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | np.ndarray) else sources:
        if not isinstance(source, str | os.PathLike):
            if rate is None:
                raise InputError("An array needs its sampling rate: predict(samples, rate=16000).")
            found.append(np.asarray(source))
        else:
            path = Path(source).expanduser()
            found.extend((audio.find_audio(path) if path.is_dir() else []) or [path])
    return found


def _blocks(source: Path | np.ndarray, rate: int | None) -> Iterator[np.ndarray]:
    if isinstance(source, np.ndarray):
        yield audio.prepare(source, rate or 0)
    elif source.is_dir():
        raise InputError(f"{source}: this folder holds no audio files")
    else:
        yield from audio.stream(source)


def predict(recognizer: Scorer, sources: Source | Iterable[Source], rate: int | None) -> Iterator[Prediction]:
    """Predictions in the order given. Under speaker normalisation, all of the call's audio is one speaker's."""
    held: list[tuple[Prediction, float, Waveform]] = []
    read: list[Prediction] = []
    limit = np.inf if recognizer.method.speaker_normalisation else BATCH_SECONDS

    def classify() -> None:
        sound = [item for item in held if not item[0].error]
        rows: np.ndarray = recognizer.probabilities([waveform for _, _, waveform in sound]) if sound else np.empty(0)
        for (prediction, start, waveform), row in zip(sound, rows, strict=True):
            probabilities = dict(zip(recognizer.labels, row.tolist(), strict=True))
            label = recognizer.labels[int(row.argmax())]
            prediction.timeline.append(Segment(start, start + waveform.seconds, label, probabilities))
        held.clear()

    def windows_of(source: Path | np.ndarray, prediction: Prediction) -> Iterator[tuple[int, np.ndarray]]:
        try:
            yield from windows(_blocks(source, rate), recognizer.window_seconds)
        except InputError as error:
            prediction.error = str(error)
            prediction.timeline.clear()

    found, seconds = _expand(sources, rate), 0.0
    for index, source in enumerate(progress.track(found, "Predicting", len(found))):
        prediction = Prediction(str(source) if isinstance(source, Path) else f"array {index}")
        for start, samples in windows_of(source, prediction):
            held.append((prediction, start / audio.RATE, Waveform(samples)))
            seconds += len(samples) / audio.RATE
            if seconds >= limit:
                classify()
                yield from read
                read, seconds = [], 0.0
        read.append(prediction)
    classify()
    yield from read
