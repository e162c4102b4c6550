"""Recognizer: audio in, class probabilities out. Experiments score the same object that `predict` uses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from safetensors.numpy import load_file

from ser_repro.corpora import Clip
from ser_repro.errors import InputError
from ser_repro.features.labelled import Arrays, Features
from ser_repro.features.sounds import Sound
from ser_repro.features.utterances import pieces
from ser_repro.recognizer import export, prediction, saving
from ser_repro.recognizer.estimate import estimate
from ser_repro.recognizer.prediction import Prediction
from ser_repro.recognizer.recipe import Recipe
from ser_repro.recognizer.sources import Source, expand
from ser_repro.training.classifier import Classifier
from ser_repro.training.linear import LinearClassifier

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Recognizer:
    """A trained method, with its labels, detector, front end, gain and cropping policy."""

    method: Recipe
    labels: tuple[str, ...]
    window_seconds: float  # of the windows in which a long recording is heard where there is no detector
    classifier: Classifier
    estimate: str | None = None  # what `train` said of how good the model is likely to be

    def _by_sound(self, sounds: Sequence[Sound]) -> tuple[Features, np.ndarray, np.ndarray]:
        """The features of all pieces, where each sound's pieces start, and each piece's share of its sound."""
        groups = pieces(sounds, self.method.detector, self.window_seconds)
        lengths = [np.array([piece.seconds for piece in group]) for group in groups]
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        features = self.method.features([piece for group in groups for piece in group])
        return features, starts, np.concatenate([length / length.sum() for length in lengths])

    def probabilities(self, sounds: Sequence[Sound]) -> np.ndarray:
        """`(sounds, labels)` for corpus clips: for each, the mean of its utterances or windows, by duration."""
        features, starts, shares = self._by_sound(sounds)
        return np.add.reduceat(self.classifier.probabilities(features) * shares[:, None], starts)

    def classify(self, sounds: Sequence[Sound]) -> np.ndarray:
        """`(sounds, labels)` for sounds that are heard whole, without looking for speech in them."""
        return self.classifier.probabilities(self.method.features(sounds))

    def explain(self, sounds: Sequence[Sound]) -> Arrays:
        """Named numbers for each sound, such as the weight that MSCRNN-A's fusion gave its convolutional stream."""
        features, starts, shares = self._by_sound(sounds)
        return {name: np.add.reduceat(v * shares, starts) for name, v in self.classifier.explain(features).items()}

    def predict(self, sources: Source | Iterable[Source], *, rate: int | None = None) -> list[Prediction]:
        """Label files, folders of files, and arrays sampled at `rate`. A bad one gets an `error`; the rest go on."""
        return prediction.predict(self, expand(sources, rate))

    def with_estimate(self, train: Sequence[Clip], validation: Sequence[Clip] = ()) -> Self:
        """A copy that says how good it is likely to be. Pass the clips that `fit` was given."""
        # Inner folds hold nothing out where a network was trained on all of them before its last layer was.
        on_fixed_features = isinstance(self.classifier, LinearClassifier)
        text = estimate(
            self.probabilities,
            self.labels,
            train,
            validation,
            inner_ua=self.classifier.details.get("inner UA") if on_fixed_features else None,
            detector=self.method.detector,
            by_speaker=self.method.speaker_normalisation,
        )
        return replace(self, estimate=text)

    def to_keras(self) -> "keras.Model":
        """A network as one Keras model, from `(batch, samples)` at 16 kHz to probabilities. It does not find speech."""
        return self.method.to_keras(self.classifier)

    def _write(self, folder: Path, *, onnx: bool) -> None:
        saving.write_arrays(folder, self.classifier.arrays)
        self.classifier.save(folder, onnx=onnx)
        self.method.store_in(folder, onnx=onnx)
        description = {
            "method": self.method.identity(),
            "labels": self.labels,
            "window_seconds": self.window_seconds,
            "details": self.classifier.details,
            "estimate": self.estimate,
        }
        saving.write_description(folder, description)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a folder that `ser_repro.load` reads."""
        with saving.replacing(Path(folder).expanduser(), overwrite=overwrite) as new:
            self._write(new, onnx=False)

    def export(self, folder: str | Path, *, overwrite: bool = False) -> float:
        """Write a folder that runs without Keras, reload it, and return the largest difference in probability."""
        tones = export.tones()
        with saving.replacing(Path(folder).expanduser(), overwrite=overwrite) as new:
            expected = self.classify(tones)
            found = []
            # Speaker normalisation needs other clips than the one that the graph is given.
            if not self.method.speaker_normalisation and (graph := self.method.waveform_graph(self.classifier)):
                export.write_whole_graph(graph, self.labels, new)
                found.append(export.run_whole_graph(new, tones))
            self._write(new, onnx=True)
            found.append(self.read(new, lambda identity: self.method).classify(tones))
            difference = float(np.abs(np.array(found) - expected).max())
            if not difference <= export.TOLERANCE:
                raise InputError(
                    f"The export differs from the model by {difference:.2g} in probability; it was not kept."
                )
        return difference

    @classmethod
    def read(cls, folder: Path, method_of: Callable[[dict[str, Any]], Recipe]) -> Self:
        """The model in `folder`. `method_of` makes its method from the identity that was saved."""
        description = saving.read_description(folder)
        identity = description["method"]
        method = method_of(identity).as_saved(identity["settings"]).stored_in(folder)
        classifier = method.restore(folder, load_file(folder / saving.ARRAYS))
        classifier.details = description["details"]
        labels = tuple(description["labels"])
        return cls(method, labels, description["window_seconds"], classifier, description["estimate"])
