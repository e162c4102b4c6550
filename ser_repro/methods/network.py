"""What all methods with a Keras network share: inputs, starting weights, precision, and the call of the loop."""

import tempfile
import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from ser_repro import hardware
from ser_repro.errors import InputError
from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays, Labelled
from ser_repro.inputs import Input
from ser_repro.inputs.base import Details, examples_of, measure_all
from ser_repro.inputs.spec_augment import masked
from ser_repro.methods.base import Method, extra, hidden
from ser_repro.methods.whisper import Whisper
from ser_repro.methods.whisper_stream import with_encoder
from ser_repro.runtime import load_keras
from ser_repro.storage import seed_from
from ser_repro.training import batches
from ser_repro.training.batches import Batches
from ser_repro.training.classifier import Classifier
from ser_repro.training.fine_tuning import SavedNetwork
from ser_repro.training.keras_options import KerasOptions
from ser_repro.training.networks import KERAS_FILE, ONNX_FILE, Exported, Reader, Trained, read_network
from ser_repro.training.task import Task

if TYPE_CHECKING:
    import keras
    import onnx

    from ser_repro.weights import Pretrained

EpochChoice = Literal["last", "validation"]


@dataclass(frozen=True, kw_only=True)
class Network(Method):
    """A subclass gives `build` and `inputs`. For inputs of its own, it gives `front_ends` and `examples` instead."""

    family: ClassVar[str | None] = None  # of its pretrained weights
    segment_pooling: ClassVar[Literal["mean", "max"]] = "mean"
    prediction_batch: ClassVar[int] = 32

    epochs: int = 200
    batch_size: int = 32
    learning_rate: float = 1e-5
    epoch_choice: EpochChoice = "last"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    length_buckets: bool = False
    weights: str = "default"
    spec_augment: bool = extra(False)
    keras_options: KerasOptions = hidden(KerasOptions())
    saved: SavedNetwork | None = hidden(None)  # the model that training starts from

    # What a method says about itself.

    @abstractmethod
    def build(self, classes: int, arrays: Arrays) -> "keras.Model":
        """The Keras model, with its starting weights. It gives probabilities."""

    def inputs(self) -> list[Input]:
        return []

    def optimizer(self) -> "keras.optimizers.Optimizer":
        return load_keras().optimizers.Adam(self.learning_rate)

    def explainers(self, model: "keras.Model") -> dict[str, "keras.Model"]:
        """Views of the trained model whose first output column is worth recording, by name."""
        return {}

    def whisper_stream(self) -> Whisper | None:
        """The encoder whose vector is a further input. A method with one has the fields `whisper` and `encoder`."""
        return None

    # From clips to batches.

    @cached_property
    def _inputs(self) -> list[Input]:
        """Made once, as they are needed for every clip, and making them may read the weight file."""
        return self.inputs()

    def front_ends(self) -> dict[str, FrontEnd]:
        return {each.source: each.front_end for each in self._inputs}

    def measure(self, task: Task) -> tuple[Arrays, Details]:
        """The `arrays` that `examples` needs, from the training clips, and details for the record."""
        return measure_all(self._inputs, task.train)

    def examples(self, clip: Arrays, arrays: Arrays) -> list[Arrays]:
        """The model's inputs, by name, for each segment of one clip. They are the same at every call."""
        return examples_of(self._inputs, clip, arrays)

    def augment_example(self, example: Arrays, random: np.random.Generator) -> Arrays:
        """A training example as one epoch sees it. Validation and test clips never come here."""
        for each in self._inputs if self.spec_augment else ():
            if each.time_and_band_axes:
                example[each.name] = masked(example[each.name], *each.time_and_band_axes, random)
        return example

    def batches(self, clips: Labelled, arrays: Arrays, seed: int, *, for_gpu: bool) -> Batches:
        """The training batches."""
        if for_gpu:
            held_bytes = batches.HELD_BYTES_FOR_GPU
        else:  # on a CPU, a wide LSTM needs the memory, and its step takes far longer than making examples
            held_bytes = 0 if any(each.name == "frames" for each in self._inputs) else batches.HELD_BYTES
        augments = self.spec_augment or type(self).augment_example is not Network.augment_example
        return Batches(
            clips,
            partial(self.examples, arrays=arrays),
            size=self.batch_size,
            seed=seed_from("batches", seed),
            held_bytes=held_bytes,
            length_buckets=self.length_buckets,
            augment=self.augment_example if augments else None,
        )

    def reader(self, arrays: Arrays) -> Reader:
        return Reader(partial(self.examples, arrays=arrays), self.segment_pooling, self.prediction_batch)

    # Starting weights.

    def pretrained(self) -> "Pretrained | None":
        """The trunk's starting weights, or None for random ones."""
        if not self.family or self.weights == "none":
            return None
        from ser_repro.weights import resolve

        return resolve(self.family, self.weights)

    @property
    def builder_weights(self) -> str | None:
        """The starting weights as a builder's `weights` argument."""
        return None if self.weights == "none" else str(self.pretrained().path)  # type: ignore[union-attr]

    @property
    def has_caffe_weights(self) -> bool:
        """A saved model names its starting weights by a digest, and its arrays hold all that followed from them."""
        pretrained = self.pretrained() if Path(self.weights).is_absolute() else None
        return pretrained is not None and pretrained.variant == "caffe"

    def takes_weights(self, source: str) -> bool:
        from ser_repro.weights import family_of

        if self.family is None or source in ("none", "default"):
            return self.family is not None
        return Path(source).expanduser().is_file() and family_of(source) == self.family

    def _with_stream(self, stream: Whisper) -> Self:
        changes: dict[str, Any] = {"whisper": stream.weights, "encoder": stream.encoder}
        return replace(self, **changes)

    def resolved(self) -> Self:
        if self.spec_augment and not any(each.time_and_band_axes for each in self._inputs):
            raise InputError(f"spec_augment finds no spectrogram among the inputs of {self.name}.")
        pretrained = self.pretrained()
        precision = hardware.auto_precision() if self.precision == "auto" else self.precision
        method = replace(self, precision=precision, weights=str(pretrained.path) if pretrained else "none")
        stream = self.whisper_stream()
        return method._with_stream(stream.resolved()) if stream else method

    def identity(self) -> dict[str, Any]:
        identity = super().identity()
        if Path(self.weights).is_absolute() and (pretrained := self.pretrained()):  # a loaded model holds the digest
            identity["settings"]["weights"] = pretrained.digest
        if options := self.keras_options.identity():
            identity["keras_options"] = options
        if self.saved:
            identity["fine_tuned_from"] = self.saved.digest
        return identity

    def departures(self) -> list[str]:
        found = super().departures()
        pretrained = self.pretrained()
        if self.family and not pretrained:
            found.append("random starting weights")
        elif pretrained and pretrained.variant == "torchvision":
            found.append("torchvision's AlexNet and its weights, not Caffe's")
        elif pretrained and not pretrained.official:
            found.append("starting weights that are not the published file")
        found += [f"trained with the caller's {name}" for name in self.keras_options.identity()]
        stream = self.whisper_stream()
        return found + (stream.departures() if stream else [])

    # Training, saving and loading.

    @property
    def needs_validation(self) -> bool:
        return self.epoch_choice == "validation"

    def learn(self, task: Task) -> Classifier:
        load_keras()
        from ser_repro.training.fitting import fit_network

        arrays, details = (self.saved.arrays, {}) if self.saved else self.measure(task)

        def build() -> "keras.Model":
            if self.saved:
                return self.saved.network_for(task.labels)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The weight file has no dense layers")  # `departures` says so
                return self.build(task.classes, arrays)

        trained = fit_network(
            task,
            build,
            self.batches(task.train, arrays, task.seed, for_gpu=bool(hardware.gpus())),
            partial(Trained, reader=self.reader(arrays), arrays=arrays, explainers=self.explainers),
            optimizer=self.optimizer,
            learning_rate=self.learning_rate,
            epochs=self.epochs,
            precision=self.precision,
            validate=self.needs_validation,
            options=self.keras_options,
        )
        trained.details |= details
        return trained

    def store_in(self, folder: Path, *, onnx: bool) -> None:
        if stream := self.whisper_stream():
            stream.store_in(folder, onnx=onnx)

    def stored_in(self, folder: Path) -> Self:
        stream = self.whisper_stream()
        return self._with_stream(stream.stored_in(folder)) if stream else self

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        if (folder / ONNX_FILE).exists():
            return Exported(folder / ONNX_FILE, self.reader(arrays), arrays)
        return Trained(read_network(folder / KERAS_FILE), self.reader(arrays), arrays, self.explainers)

    def _on_waveform(self, classifier: Classifier) -> "keras.Model | None":
        """The trained network behind its front ends. openSMILE, and code of a user's own, cannot go into a model."""
        own_code = any(getattr(type(self), name) is not getattr(Network, name) for name in ("examples", "front_ends"))
        if own_code or self.speaker_normalisation or not isinstance(classifier, Trained):
            return None
        if not all(each.fits_in_a_model for each in self._inputs):
            return None
        load_keras()
        from ser_repro.models.waveform import waveform_model

        return waveform_model(
            classifier.model,
            self._inputs,
            classifier.arrays,
            levelled=self.level == "normalised",
            pooling=self.segment_pooling,
        )

    def to_keras(self, classifier: Classifier) -> "keras.Model":
        model = None if self.whisper_stream() else self._on_waveform(classifier)
        if model is None:
            raise InputError(
                "to_keras needs a saved network, not an exported one, and without openSMILE, Whisper, "
                "speaker normalisation or examples() of your own."
            )
        return model

    def waveform_graph(self, classifier: Classifier) -> "onnx.ModelProto | None":
        model = self._on_waveform(classifier)
        if model is None:
            return None
        import onnx

        from ser_repro.models.onnx_export import to_onnx

        with tempfile.TemporaryDirectory() as folder:
            to_onnx(model, Path(folder, ONNX_FILE))
            graph = onnx.load(Path(folder, ONNX_FILE))
        stream = self.whisper_stream()
        return with_encoder(graph, stream, levelled=self.level == "normalised") if stream else graph
