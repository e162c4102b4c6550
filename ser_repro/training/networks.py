"""A trained network as a Classifier, in Keras or in ONNX Runtime."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ser_repro.features.labelled import Arrays, Features
from ser_repro.onnx_runtime import onnx_runner
from ser_repro.runtime import load_keras, load_models, tracing_quietly
from ser_repro.training.batches import Examples, collate
from ser_repro.training.classifier import Classifier

if TYPE_CHECKING:
    import keras

KERAS_FILE = "network.keras"
ONNX_FILE = "network.onnx"
STATISTICS_CLIPS = 128  # the most clips that share their batch statistics; a larger fold is dealt into equal parts


def read_network(path: Path) -> "keras.Model":
    load_models()  # registers the layers
    return load_keras().saving.load_model(path, compile=False, safe_mode=True)


@dataclass(frozen=True)
class Reader:
    """How a network hears whole clips: their examples, and how the answers of one clip's examples are pooled."""

    examples: Examples
    pooling: Literal["mean", "max"]
    batch_size: int

    def run(self, forward: Callable[[Arrays], Any], features: Features) -> np.ndarray:
        """`forward` on every example of every clip, pooled by clip into shares that sum to 1."""
        starts = [0]

        def examples() -> Iterator[Arrays]:
            for clip in features:
                found = self.examples(clip)
                starts.append(starts[-1] + len(found))
                yield from found

        stream = examples()
        outputs = []
        while batch := list(islice(stream, self.batch_size)):
            outputs.append(np.asarray(forward(collate(batch)), np.float64))
        pool = np.maximum if self.pooling == "max" else np.add
        pooled = pool.reduceat(np.concatenate(outputs), starts[:-1])
        return np.asarray(pooled / pooled.sum(1, keepdims=True))


class Trained(Classifier):
    """A Keras model and the arrays that prepare its inputs. `explainers` gives the views that `explain` records."""

    def __init__(
        self,
        model: "keras.Model",
        reader: Reader,
        arrays: Arrays,
        explainers: Callable[["keras.Model"], dict[str, "keras.Model"]] = lambda model: {},
    ) -> None:
        super().__init__(arrays)
        self.model = model
        self.reader = reader
        self._explainers = explainers

    def _run(self, model: "keras.Model", features: Features) -> np.ndarray:
        with load_models().fast.releasing_graphs(), tracing_quietly():
            return self.reader.run(model.predict_on_batch, features)

    def probabilities(self, features: Features) -> np.ndarray:
        return self._run(self.model, features)

    def explain(self, features: Features) -> Arrays:
        return {name: self._run(view, features)[:, 0] for name, view in self._explainers(self.model).items()}

    @cached_property
    def _on_batch_statistics(self) -> Classifier:
        from ser_repro.training.batch_statistics import view_with_batch_statistics

        view = view_with_batch_statistics(self.model)
        return self if view is None else _InOneBatch(view, replace(self.reader, batch_size=2**31 - 1), self.arrays)

    def with_batch_statistics(self) -> Classifier:
        return self._on_batch_statistics

    def save(self, folder: Path, *, onnx: bool) -> None:
        if onnx:
            from ser_repro.models.onnx_export import to_onnx

            to_onnx(self.model, folder / ONNX_FILE)
        else:
            self.model.save(folder / KERAS_FILE)


class _InOneBatch(Trained):
    """Clips go through the model together, as its batch norm takes their statistics."""

    def probabilities(self, features: Features) -> np.ndarray:
        parts = -(-len(features) // STATISTICS_CLIPS)
        dealt = [range(first, len(features), parts) for first in range(parts)]
        found = [self._run(self.model, features.at(part)) for part in dealt]
        return np.concatenate(found)[np.argsort(np.concatenate(dealt))]


class Exported(Classifier):
    """The same network in ONNX Runtime."""

    def __init__(self, path: Path, reader: Reader, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.path = path
        self.reader = reader
        self._forward = onnx_runner(path)

    def probabilities(self, features: Features) -> np.ndarray:
        return self.reader.run(self._forward, features)

    def save(self, folder: Path, *, onnx: bool) -> None:
        shutil.copyfile(self.path, folder / ONNX_FILE)
