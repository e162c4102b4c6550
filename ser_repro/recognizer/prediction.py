"""Labelling users' files and arrays, of any length, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ser_repro import progress
from ser_repro.audio import RATE
from ser_repro.errors import InputError
from ser_repro.features.detectors import DETECTORS
from ser_repro.features.sounds import Sound, Waveform, windows
from ser_repro.features.utterances import utterances
from ser_repro.recognizer.recipe import Recipe
from ser_repro.recognizer.sources import Samples, blocks_of

BATCH_SECONDS = 120  # how much audio is classified at a time


class Scorer(Protocol):
    """The part of a `Recognizer` that prediction uses."""

    @property
    def method(self) -> Recipe: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
    @property
    def window_seconds(self) -> float: ...
    def classify(self, sounds: Sequence[Sound]) -> np.ndarray: ...


@dataclass(frozen=True)
class Segment:
    """One utterance of a recording, in seconds. A model without a detector has windows in their place."""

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


class _Piece(NamedTuple):
    prediction: Prediction
    start: float
    waveform: Waveform


def _pieces(recognizer: Scorer, recording: Path | Samples, prediction: Prediction) -> Iterator[_Piece]:
    """The utterances or windows of a recording. An error, which may come after some of them, goes to `prediction`."""
    detector, blocks = recognizer.method.detector, blocks_of(recording)
    found = utterances(blocks, detector) if detector in DETECTORS else windows(blocks, recognizer.window_seconds)
    prediction.error = f"{prediction.file}: no speech was found in it"
    try:
        for start, samples in found:
            prediction.error = None
            yield _Piece(prediction, start / RATE, Waveform(samples))
    except InputError as error:
        prediction.error = str(error)


def _next_batch(pieces: Iterator[_Piece]) -> list[_Piece]:
    batch, seconds = [], 0.0
    while seconds < BATCH_SECONDS and (piece := next(pieces, None)):
        batch.append(piece)
        seconds += piece.waveform.seconds
    return batch


def _batches(pieces: Iterator[_Piece]) -> Iterator[list[_Piece]]:
    """The next batch is decoded and searched for speech while this one is classified."""
    with ThreadPoolExecutor(1) as reader:
        batch = _next_batch(pieces)
        while batch:
            ahead = reader.submit(_next_batch, pieces)
            yield batch
            batch = ahead.result()


def predict(recognizer: Scorer, recordings: Sequence[Path | Samples]) -> list[Prediction]:
    """Predictions in the order given. Under speaker normalisation, all of the call's audio is one speaker's."""
    names = [str(each) if isinstance(each, Path) else f"array {index}" for index, each in enumerate(recordings)]
    predictions = [Prediction(name) for name in names]
    tracked = progress.track(zip(recordings, predictions, strict=True), "Predicting", len(recordings))
    pieces = chain.from_iterable(_pieces(recognizer, *pair) for pair in tracked)
    batches: Iterable[list[_Piece]] = _batches(pieces)
    if recognizer.method.speaker_normalisation:
        batches = filter(None, [[piece for piece in list(pieces) if not piece.prediction.error]])
    for batch in batches:
        rows = recognizer.classify([piece.waveform for piece in batch])
        for (prediction, start, waveform), row in zip(batch, rows, strict=True):
            probabilities = dict(zip(recognizer.labels, row.tolist(), strict=True))
            label = recognizer.labels[int(row.argmax())]
            prediction.timeline.append(Segment(start, start + waveform.seconds, label, probabilities))
    for prediction in predictions:
        if prediction.error:
            prediction.timeline.clear()
    return predictions
