"""Recognizer: audio in, class probabilities out. Experiments score the same object that `predict` uses."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ser_repro.features.cache import Lazy
from ser_repro.features.sounds import Sound, pieces

if TYPE_CHECKING:
    from ser_repro.methods.base import Method
    from ser_repro.methods.prediction import Prediction, Source

Arrays: TypeAlias = dict[str, np.ndarray]
Features: TypeAlias = Lazy[Arrays]


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


class Classifier(ABC):
    """What a method learned. `arrays` are saved with it; `details` go into the run record."""

    def __init__(self, arrays: Arrays, details: dict[str, Any] | None = None) -> None:
        self.arrays = arrays
        self.details = details or {}

    @abstractmethod
    def probabilities(self, features: Features) -> np.ndarray:
        """`(clips, classes)`."""

    def explain(self, features: Features) -> Arrays:
        """Named numbers for each clip that show how the answer came about."""
        return {}

    def save(self, folder: Path, *, onnx: bool) -> None:  # noqa: B027
        """Write whatever `arrays` do not hold. With `onnx`, in a form that runs without Keras."""


@dataclass(frozen=True)
class Recognizer:
    """A trained method, with its labels, front end, gain and cropping policy."""

    method: "Method"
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

    def predict(self, sources: "Source | Iterable[Source]", *, rate: int | None = None) -> "list[Prediction]":
        """Label files, folders of files, and arrays sampled at `rate`. A bad one gets an `error`; the rest go on."""
        from ser_repro.methods.prediction import predict

        return list(predict(self, sources, rate))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write a folder that `ser_repro.load` reads."""
        from ser_repro.methods.saving import save

        save(self, Path(folder), overwrite=overwrite)

    def export(self, folder: str | Path, *, overwrite: bool = False) -> float:
        """Write a folder that runs without Keras, reload it, and return the largest difference in probability."""
        from ser_repro.methods.saving import export

        return export(self, Path(folder), overwrite=overwrite)
