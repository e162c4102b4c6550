"""What all methods with a Keras network share: starting weights, precision, and the trained classifier."""

import shutil
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ser_repro import hardware
from ser_repro.features.labelled import Arrays, Features
from ser_repro.methods.base import Method
from ser_repro.runtime import load_keras, onnx_runner, releasing_graphs, write_onnx
from ser_repro.training.classifier import Classifier
from ser_repro.training.task import Task

KERAS_FILE, ONNX_FILE = "network.keras", "network.onnx"
FRAME_STEP = 64  # padded lengths are multiples of this, so that a compiler meets few shapes
PREDICTION_BATCH = 32


def collate(examples: Sequence[Arrays]) -> Arrays:
    """One batch. The input "frames" may vary in length: it is padded, and "length" is added."""
    batch = {name: np.stack([example[name] for example in examples]) for name in examples[0] if name != "frames"}
    if "frames" in examples[0]:
        lengths = np.array([len(example["frames"]) for example in examples], np.int32)
        longest, width = -(-lengths.max() // FRAME_STEP) * FRAME_STEP, examples[0]["frames"].shape[1]
        batch |= {"frames": np.zeros((len(examples), longest, width), np.float32), "length": lengths}
        for row, example in zip(batch["frames"], examples, strict=True):
            row[: len(example["frames"])] = example["frames"]
    return batch


def segments(frames: np.ndarray, size: int) -> list[np.ndarray]:
    """The fewest evenly spread stretches of `size` frames that cover all of them."""
    starts = np.linspace(0, len(frames) - size, -(-len(frames) // size)).round().astype(int)
    return [frames[start : start + size] for start in starts]


@dataclass(frozen=True, kw_only=True)
class Network(Method):
    """A subclass gives `front_ends`, `build` and `examples`, and `measure` if its inputs depend on the training set."""

    family: ClassVar[str | None] = None  # of its pretrained weights
    chooses_segment: ClassVar[bool] = False  # whether segments are pooled by their maximum, and not their mean
    holds_examples: ClassVar[bool] = True  # False saves their memory where a step takes far longer than making them

    epochs: int = 200
    batch_size: int = 32
    learning_rate: float = 1e-5
    epoch_choice: Literal["last", "validation"] = "last"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    length_buckets: bool = False
    weights: str = "default"

    @abstractmethod
    def build(self, classes: int, arrays: Arrays) -> Any:
        """The Keras model, with its starting weights."""

    @abstractmethod
    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        """The model's inputs, by name, for each segment of one clip."""

    def measure(self, task: Task) -> tuple[Arrays, dict[str, Any]]:
        """The `arrays` that `examples` needs, from the training clips, and details for the record."""
        return {}, {}

    def optimizer(self) -> Any:
        return load_keras().optimizers.Adam(self.learning_rate)

    def explainers(self, model: Any) -> dict[str, Any]:
        """Views of the trained model whose first output column is worth recording, by name."""
        return {}

    @property
    def needs_validation(self) -> bool:
        return self.epoch_choice == "validation"

    def from_builder(self, name: str, classes: int, **options: Any) -> Any:
        """Call a builder of `ser_repro.models` with `options` and with each setting that names one of its arguments."""
        load_keras()
        from ser_repro import models

        builder = getattr(models, name)
        shared = {key: value for key, value in self.settings().items() if key in signature(builder).parameters}
        weights = None if self.weights == "none" else self.weights
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The weight file has no dense layers")  # `departures` says so
            return builder(**shared | {"classes": classes, "weights": weights} | options)

    def pretrained(self) -> Any:
        """The starting weights as `ser_repro.weights.Pretrained`, or None for random ones."""
        if not self.family or self.weights == "none":
            return None
        from ser_repro.weights import resolve

        return resolve(self.family, self.weights)

    def takes_weights(self, source: str) -> bool:
        from ser_repro.weights import family_of

        return self.family is not None and (source in ("none", "default") or family_of(source) == self.family)

    def resolved(self) -> Self:
        pretrained = self.pretrained()
        precision = hardware.auto_precision() if self.precision == "auto" else self.precision
        return replace(self, precision=precision, weights=str(pretrained.path) if pretrained else "none")

    def identity(self) -> dict[str, Any]:
        identity = super().identity()
        if Path(self.weights).is_absolute():  # a loaded model holds the digest already
            identity["settings"]["weights"] = self.pretrained().digest
        return identity

    def departures(self) -> list[str]:
        pretrained, found = self.pretrained(), super().departures()
        if self.family and not pretrained:
            found.append("random starting weights")
        elif pretrained and pretrained.variant == "torchvision":
            found.append("torchvision's AlexNet and its weights, not Caffe's")
        elif pretrained and not pretrained.official:
            found.append("starting weights that are not the published file")
        return found

    def learn(self, task: Task) -> Classifier:
        from ser_repro.methods.training import train

        return train(self, task)

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        if (folder / ONNX_FILE).exists():
            return Exported(self, folder / ONNX_FILE, arrays)
        keras = load_keras()
        import ser_repro.models  # noqa: F401  (registers the layers)

        return Trained(self, keras.saving.load_model(folder / KERAS_FILE, compile=False, safe_mode=True), arrays)

    @releasing_graphs()
    def run(self, forward: Callable[[Arrays], Any], features: Features, arrays: Arrays) -> np.ndarray:
        """`forward` on every segment of every clip, pooled by clip."""
        starts = [0]

        def examples() -> Iterator[Arrays]:
            for clip in features:
                found = self.examples(clip, arrays)
                starts.append(starts[-1] + len(found))
                yield from found

        stream, outputs = examples(), []
        while batch := list(islice(stream, PREDICTION_BATCH)):
            outputs.append(np.asarray(forward(collate(batch)), np.float64))
        pooled = (np.maximum if self.chooses_segment else np.add).reduceat(np.concatenate(outputs), starts[:-1])
        return np.asarray(pooled / pooled.sum(1, keepdims=True))


class Trained(Classifier):
    """A Keras model and the arrays that prepare its inputs."""

    def __init__(self, method: Network, model: Any, arrays: Arrays, details: dict[str, Any] | None = None) -> None:
        super().__init__(arrays, details)
        self.method, self.model = method, model

    def probabilities(self, features: Features) -> np.ndarray:
        return self.method.run(self.model.predict_on_batch, features, self.arrays)

    def explain(self, features: Features) -> Arrays:
        views = self.method.explainers(self.model)
        return {name: self.method.run(v.predict_on_batch, features, self.arrays)[:, 0] for name, v in views.items()}

    def save(self, folder: Path, *, onnx: bool) -> None:
        if onnx:
            write_onnx(self.model, folder / ONNX_FILE)
        else:
            self.model.save(folder / KERAS_FILE)


class Exported(Classifier):
    """The same in ONNX Runtime."""

    def __init__(self, method: Network, path: Path, arrays: Arrays) -> None:
        super().__init__(arrays)
        self.method, self.path, self.forward = method, path, onnx_runner(path)

    def probabilities(self, features: Features) -> np.ndarray:
        return self.method.run(self.forward, features, self.arrays)

    def save(self, folder: Path, *, onnx: bool) -> None:
        shutil.copyfile(self.path, folder / ONNX_FILE)
