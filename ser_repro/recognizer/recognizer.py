"""Recognizer: audio in, class probabilities out. Experiments score the same object that `predict` uses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file

from ser_repro.audio import RATE
from ser_repro.errors import InputError
from ser_repro.features.labelled import Arrays, Features
from ser_repro.features.sounds import Sound, Waveform, pieces
from ser_repro.recognizer import prediction, saving
from ser_repro.recognizer.prediction import Prediction, Source
from ser_repro.recognizer.recipe import Recipe
from ser_repro.training.classifier import Classifier

EXPORT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Recognizer:
    """A trained method, with its labels, front end, gain and cropping policy."""

    method: Recipe
    labels: tuple[str, ...]
    window_seconds: float  # the length of the windows in which a long recording is heard
    classifier: Classifier

    def _by_sound(self, sounds: Sequence[Sound]) -> tuple[Features, np.ndarray, np.ndarray]:
        """The features of all pieces, where each sound's pieces start, and each piece's share of its sound."""
        groups = [pieces(sound, self.window_seconds) for sound in sounds]
        lengths = [np.array([piece.seconds for piece in group]) for group in groups]
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        features = self.method.features([piece for group in groups for piece in group])
        return features, starts, np.concatenate([length / length.sum() for length in lengths])

    def probabilities(self, sounds: Sequence[Sound]) -> np.ndarray:
        """`(sounds, labels)` for corpus clips. A long one gets the mean of its windows."""
        features, starts, shares = self._by_sound(sounds)
        return np.add.reduceat(self.classifier.probabilities(features) * shares[:, None], starts)

    def explain(self, sounds: Sequence[Sound]) -> Arrays:
        """Named numbers for each sound, such as the weight that MSCRNN-A's fusion gave its convolutional stream."""
        features, starts, shares = self._by_sound(sounds)
        return {name: np.add.reduceat(v * shares, starts) for name, v in self.classifier.explain(features).items()}

    def predict(self, sources: Source | Iterable[Source], *, rate: int | None = None) -> list[Prediction]:
        """Label files, folders of files, and arrays sampled at `rate`. A bad one gets an `error`; the rest go on."""
        return list(prediction.predict(self, sources, rate))

    def _write(self, folder: Path, *, onnx: bool) -> None:
        saving.write(folder, self.method, self.labels, self.window_seconds, self.classifier, onnx=onnx)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a folder that `ser_repro.load` reads."""
        with saving.replacing(Path(folder), overwrite=overwrite) as new:
            self._write(new, onnx=False)

    def export(self, folder: str | Path, *, overwrite: bool = False) -> float:
        """Write a folder that runs without Keras, reload it, and return the largest difference in probability."""
        probes = _tones()
        with saving.replacing(Path(folder), overwrite=overwrite) as new:
            self._write(new, onnx=True)
            reloaded = self.read(new, lambda identity: self.method)
            difference = float(np.abs(reloaded.probabilities(probes) - self.probabilities(probes)).max())
            if not difference <= EXPORT_TOLERANCE:
                raise InputError(
                    f"The export differs from the model by {difference:.2g} in probability; it was not kept."
                )
        return difference

    @classmethod
    def read(cls, folder: Path, method_of: Callable[[dict[str, Any]], Recipe]) -> Self:
        """The model in `folder`. `method_of` makes its method from the identity that was saved."""
        description = saving.read_description(folder)
        method = method_of(description["method"]).stored_in(folder)
        classifier = method.restore(folder, load_file(folder / saving.ARRAYS))
        classifier.details = description["details"]
        return cls(method, tuple(description["labels"]), description["window_seconds"], classifier)


def _tones() -> list[Waveform]:
    """Test signals of several lengths."""
    random = np.random.default_rng(0)
    times = [np.arange(int(seconds * RATE)) / RATE for seconds in (0.6, 1.7, 2.4, 4.1)]
    tones = [np.sin(2 * np.pi * (140 + 30 * t) * t) ** 5 / 4 + random.normal(0, 0.01, len(t)) for t in times]
    return [Waveform(tone.astype(np.float32)) for tone in tones]
