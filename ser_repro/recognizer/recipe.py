"""What a trained model needs of the method that made it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from ser_repro.features.labelled import Arrays, Features
from ser_repro.features.sounds import Sound
from ser_repro.training.classifier import Classifier


class Recipe(Protocol):
    """`ser_repro.methods.Method` explains each of these."""

    @property
    def speaker_normalisation(self) -> bool: ...
    def identity(self) -> dict[str, Any]: ...
    def features(self, sounds: Sequence[Sound]) -> Features: ...
    def store_in(self, folder: Path, *, onnx: bool) -> None: ...
    def stored_in(self, folder: Path) -> Self: ...
    def restore(self, folder: Path, arrays: Arrays) -> Classifier: ...
