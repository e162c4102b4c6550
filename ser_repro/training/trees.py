"""LightGBM's trees on chosen columns of one vector per clip."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ser_repro.features.labelled import Arrays, Features, vectors_of
from ser_repro.runtime import load_lightgbm
from ser_repro.training.classifier import Classifier

if TYPE_CHECKING:
    import lightgbm

FILE = "trees.txt"


class Trees(Classifier):
    def __init__(self, booster: "lightgbm.Booster", arrays: Arrays, details: dict[str, Any] | None = None) -> None:
        super().__init__(arrays, details)
        self.booster = booster

    def probabilities(self, features: Features) -> np.ndarray:
        return np.asarray(self.booster.predict(vectors_of(features)[:, self.arrays["columns"]]))

    def save(self, folder: Path, *, onnx: bool) -> None:
        (folder / FILE).write_bytes(self.booster.model_to_string().encode())

    @classmethod
    def read(cls, folder: Path, arrays: Arrays) -> Self:
        return cls(load_lightgbm().Booster(model_str=(folder / FILE).read_bytes().decode()), arrays)
