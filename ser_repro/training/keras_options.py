"""What Keras's `compile` and `fit` take beyond a method's settings: a loss, an optimiser, class weights, callbacks."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from ser_repro.errors import InputError
from ser_repro.fingerprint import digest_of_value
from ser_repro.runtime import load_keras

if TYPE_CHECKING:
    import keras


def _only_logs(callback: "keras.callbacks.Callback") -> bool:
    """Whether a callback is known to leave the training as it is."""
    callbacks = load_keras().callbacks
    return type(callback) in (callbacks.TensorBoard, callbacks.CSVLogger)


@dataclass(frozen=True, kw_only=True, eq=False)
class KerasOptions:
    """A loss gets class numbers and probabilities. A loss or an optimiser may be given by its Keras name."""

    loss: Any = None
    optimizer: Any = None
    class_weight: Literal["balanced"] | Mapping[str, float] | None = None
    callbacks: Sequence["keras.callbacks.Callback"] = ()

    def given(self) -> list[str]:
        return [name for name, value in vars(self).items() if value]

    def check(self, labels: Sequence[str]) -> None:
        """Refuse what would fail only once the training has begun."""
        if not self.given():
            return
        keras = load_keras()
        for name, find in (("loss", keras.losses.get), ("optimizer", keras.optimizers.get)):
            try:
                find(getattr(self, name))
            except (ValueError, TypeError) as error:
                raise InputError(f"{name}={getattr(self, name)!r} is not a Keras {name} or the name of one.") from error
        if not isinstance(self.callbacks, Sequence) or not all(
            isinstance(callback, keras.callbacks.Callback) for callback in self.callbacks
        ):
            raise InputError("callbacks takes a list of keras.callbacks.Callback.")
        logs_to_board = any(isinstance(callback, keras.callbacks.TensorBoard) for callback in self.callbacks)
        if logs_to_board and find_spec("tensorboard") is None:
            raise InputError("The TensorBoard callback needs its package: pip install tensorboard.")
        by_label = isinstance(self.class_weight, Mapping) and set(self.class_weight) <= set(labels)
        if not by_label and self.class_weight not in (None, "balanced"):
            raise InputError(f"class_weight takes 'balanced', or a weight for some of the labels {', '.join(labels)}.")

    @property
    def steering(self) -> list["keras.callbacks.Callback"]:
        """The callbacks that may change the result. Their state is in no checkpoint."""
        return [callback for callback in self.callbacks if not _only_logs(callback)]

    def identity(self) -> dict[str, str]:
        """A digest of each option that may change the result."""
        callbacks = [(type(callback), vars(callback)) for callback in self.steering]
        return {
            name: digest_of_value(value) for name, value in (vars(self) | {"callbacks": callbacks}).items() if value
        }

    def for_job(self, name: str) -> Self:
        """A copy for one of many trainings. They log side by side, and none starts with another's best score."""
        callbacks = [copy.copy(callback) for callback in self.callbacks]
        for callback in callbacks:
            if isinstance(callback, load_keras().callbacks.TensorBoard):
                callback.log_dir = str(Path(callback.log_dir, name))
            if isinstance(callback, load_keras().callbacks.CSVLogger):
                callback.append = True
        return replace(self, callbacks=callbacks)

    def weight_of_each_class(self, labels: Sequence[str], targets: np.ndarray) -> np.ndarray | None:
        if isinstance(self.class_weight, Mapping):
            return np.array([self.class_weight.get(label, 1) for label in labels], np.float32)
        if self.class_weight == "balanced":
            return np.asarray(len(targets) / len(labels) / np.bincount(targets), np.float32)
        return None
