"""Classifier: what a method learned."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from ser_repro.features.labelled import Arrays, Features


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


class Classifier(ABC):
    """`arrays` are saved with it; `details` go into the run record."""

    def __init__(self, arrays: Arrays, details: dict[str, Any] | None = None) -> None:
        self.arrays = arrays
        self.details = details or {}

    @abstractmethod
    def probabilities(self, features: Features) -> np.ndarray:
        """`(clips, classes)`."""

    def explain(self, features: Features) -> Arrays:
        """Named numbers for each clip that show how the answer came about."""
        return {}

    def with_batch_statistics(self) -> "Classifier":
        """A shortcut: the same weights, with batch norm on the statistics of the very clips that it is asked about."""
        return self

    def save(self, folder: Path, *, onnx: bool) -> None:  # noqa: B027
        """Write whatever `arrays` do not hold. With `onnx`, in a form that runs without Keras."""
