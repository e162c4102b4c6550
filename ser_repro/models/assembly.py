"""What all builders share: the classifier, batch normalisation and the `weights` argument."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import keras
from keras import KerasTensor

from ser_repro.errors import InputError
from ser_repro.models.options import check_count
from ser_repro.weights import Pretrained, resolve

Weights: TypeAlias = str | Path | None

_DEFAULT_NAMES = {"alexnet": "imagenet", "vggish": "audioset"}


@dataclass(frozen=True)
class Start:
    """What a `weights` argument stands for: a pretrained trunk, a whole saved model, or neither."""

    pretrained: Pretrained | None = None
    saved_model: Path | None = None

    @classmethod
    def of(cls, weights: Weights, family: str | None) -> "Start":
        """Interpret `weights` for a model whose trunk is of `family`, or that has no pretrained part."""
        if weights is None:
            return cls()
        if str(weights).endswith((".weights.h5", ".keras")):
            return cls(saved_model=Path(weights).expanduser())
        if family and weights == _DEFAULT_NAMES[family]:
            return cls(resolve(family, "default"))
        if family and Path(weights).suffix:
            return cls(resolve(family, weights))
        trunk = f"{_DEFAULT_NAMES[family]!r}, a file of {family} weights, " if family else ""
        raise InputError(f"`weights` must be None, {trunk}or a .weights.h5 or .keras file. Received: {weights!r}")

    def load_into(self, model: keras.Model) -> keras.Model:
        """Give `model` these weights."""
        if self.pretrained:
            _load_trunk(model, self.pretrained)
        if self.saved_model:
            try:
                model.load_weights(self.saved_model)
            except Exception as error:  # HDF5, the archive and Keras each have error types of their own.
                reason = " ".join(str(error).split())[:300]
                raise InputError(f"Cannot load {self.saved_model} into {model.name}: {reason}") from error
        return model


def _load_trunk(model: keras.Model, pretrained: Pretrained) -> None:
    tensors = pretrained.tensors()
    for layer in model.layers:
        if f"{layer.name}.kernel" in tensors:
            layer.set_weights([tensors[f"{layer.name}.kernel"], tensors[f"{layer.name}.bias"]])
        elif layer.name == "fc6":
            warnings.warn("The weight file has no dense layers, so fc6 and fc7 start at random", stacklevel=1)


def batch_norm(x: KerasTensor, name: str) -> KerasTensor:
    """Batch normalisation whose statistics settle within a few epochs of a small corpus, as Keras's 0.99 do not."""
    return keras.layers.BatchNormalization(momentum=0.9, name=name)(x)


def assemble(
    inputs: list[KerasTensor], features: KerasTensor, *, classes: int, include_top: bool, start: Start, name: str
) -> keras.Model:
    """The model from `inputs` to `features`, under a float32 softmax if `include_top`, with its starting weights."""
    if include_top:
        check_count("classes", classes)
        features = keras.layers.Dense(classes, activation="softmax", dtype="float32", name="predictions")(features)
    return start.load_into(keras.Model(inputs, features, name=name))
