"""A saved model as the start of another training."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ser_repro.errors import MethodError
from ser_repro.features.labelled import Arrays
from ser_repro.runtime import load_keras
from ser_repro.training.networks import read_network

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True, eq=False)
class SavedNetwork:
    """Its inputs keep the scaling that it was trained with, which a few new clips would only estimate badly."""

    path: Path  # of the .keras file
    digest: str
    labels: tuple[str, ...]
    arrays: Arrays

    def network_for(self, labels: tuple[str, ...]) -> "keras.Model":
        """The saved network for these labels. A label that it knows keeps its weights, and a new one starts anew."""
        keras = load_keras()
        model = read_network(self.path)
        if labels == self.labels:
            return model
        old = model.layers[-1]
        if not isinstance(old, keras.layers.Dense):
            raise MethodError(f"{self.path.parent} can learn other labels only if its last layer is a Dense softmax.")
        new = keras.layers.Dense.from_config(old.get_config() | {"units": len(labels)})
        model = keras.Model(model.input, new(old.input), name=model.name)
        known = [label for label in labels if label in self.labels]
        weights = new.get_weights()
        for array, saved in zip(weights, old.get_weights(), strict=True):
            array[..., list(map(labels.index, known))] = saved[..., list(map(self.labels.index, known))]
        new.set_weights(weights)
        return model
