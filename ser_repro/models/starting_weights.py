"""The builders' `weights` argument."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import keras
import numpy as np

from ser_repro.errors import InputError
from ser_repro.weights import resolve
from ser_repro.weights.saved import SUFFIXES, read_saved

type Weights = str | Path | None

_DEFAULT_NAMES = {"alexnet": "imagenet", "vggish": "audioset"}


@dataclass(frozen=True)
class StartingWeights:
    """What a `weights` argument stands for: a pretrained trunk, a whole saved model, or neither.

    Attributes:
        layers: The weights, by layer name.
        saved_model: The file, if they are a whole model's.
        pooling: The `pooling` of that model's LSTM, if it has one.
    """

    layers: dict[str, list[np.ndarray]] = field(default_factory=dict)
    saved_model: Path | None = None
    pooling: str | None = None

    @classmethod
    def read(cls, weights: Weights, family: str | None) -> Self:
        """Read `weights` for a model whose trunk is of `family`, or that has no pretrained part."""
        if weights is None:
            return cls()
        if str(weights).endswith(SUFFIXES):
            path = Path(weights).expanduser()
            saved = read_saved(path)
            return cls(saved.layers, path, saved.pooling)
        if family and (weights == _DEFAULT_NAMES[family] or Path(weights).suffix):
            tensors = resolve(family, weights if Path(weights).suffix else "default").tensors()
            names = {name.split(".")[0] for name in tensors}
            return cls({name: [tensors[f"{name}.kernel"], tensors[f"{name}.bias"]] for name in names})
        trunk = f"{_DEFAULT_NAMES[family]!r}, a file of {family} weights, " if family else ""
        raise InputError(f"`weights` must be None, {trunk}or a .weights.h5 or .keras file. Received: {weights!r}")

    def load_into(self, model: keras.Model) -> keras.Model:
        """Give `model` these weights. A saved model must fit every layer, but may have had other classes."""
        for layer in model.layers:
            given = [array.shape for array in self.layers.get(layer.name, [])]
            needed = [tuple(weight.shape) for weight in layer.weights]
            if given == needed:
                layer.set_weights(self.layers.get(layer.name, []))
            elif not self.saved_model:
                if self.layers and layer.name == "fc6":
                    warnings.warn("The weight file has no dense layers, so fc6 and fc7 start at random", stacklevel=1)
            elif layer.name == "predictions" and (not given or given[0][0] == needed[0][0]):
                reason = f"{self.saved_model} has none for {layer.units} classes"
                warnings.warn(f"The classifier starts at random, as {reason}", stacklevel=1)
            elif needed:
                raise InputError(
                    f"Cannot load {self.saved_model} into {model.name}: the layer {layer.name} needs weights of shapes "
                    f"{needed}, and the file has {given or 'none'}. Use the builder and the options that made the file."
                )
        return model
