"""A method beyond the two papers: what a frozen speech encoder of 2022 gives."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays
from ser_repro.features.whisper import WhisperMeans, keras_encoder, mel_filters
from ser_repro.methods.base import Method, hidden
from ser_repro.runtime import write_onnx
from ser_repro.training.classifier import Classifier
from ser_repro.training.hyperplanes import LDA
from ser_repro.training.linear import LinearClassifier, fit_linear
from ser_repro.training.task import Task

TENSORS, GRAPH = "encoder.safetensors", "encoder.onnx"


@dataclass(frozen=True, kw_only=True)
class Whisper(Method):
    """Beyond the papers: the layer means of Whisper's frozen encoder and a linear discriminant."""

    name = "whisper"
    caveat = "beyond the papers: a frozen Whisper encoder"
    level: Literal["recorded", "normalised"] = "normalised"
    weights: str = "small"  # a size or a folder; once resolved, the encoder's digest
    encoder: Path | None = hidden(None)

    def takes_weights(self, source: str) -> bool:
        from ser_repro.weights.whisper import SIZES

        return source in SIZES or Path(source).expanduser().is_dir()

    def resolved(self) -> Self:
        from ser_repro.weights.whisper import resolve_encoder

        if self.encoder:
            return self
        found = resolve_encoder(self.weights)
        return replace(self, weights=found.digest, encoder=found.path)

    def departures(self) -> list[str]:
        from ser_repro.weights.whisper import resolve_encoder

        encoder = resolve_encoder(self._means().path)
        return [f"{self.caveat} ({encoder.layers} layers, {encoder.width} wide)"]

    def store_in(self, folder: Path, *, onnx: bool) -> None:
        from safetensors.numpy import save

        encoder = self._means().path
        if onnx and encoder.suffix != ".onnx":
            write_onnx(keras_encoder(encoder), folder / GRAPH)
        else:
            shutil.copyfile(encoder, (folder / TENSORS).with_suffix(encoder.suffix))
        if (folder / GRAPH).exists():
            (folder / TENSORS).write_bytes(save({"mel_filters": mel_filters(encoder)}))

    def stored_in(self, folder: Path) -> Self:
        return replace(self, encoder=folder / (GRAPH if (folder / GRAPH).exists() else TENSORS))

    def _means(self) -> WhisperMeans:
        return WhisperMeans(self.weights, self.encoder) if self.encoder else self.resolved()._means()

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"vector": self._means()}

    def learn(self, task: Task) -> Classifier:
        return LinearClassifier(*fit_linear(LDA, task.train, task.classes, task.seed))

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        return LinearClassifier(arrays)
