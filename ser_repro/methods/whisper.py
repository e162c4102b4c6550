"""A method beyond the two papers: what a frozen speech encoder of 2022 gives."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays
from ser_repro.features.sounds import levelled_in_graph
from ser_repro.features.whisper import WhisperVector
from ser_repro.features.whisper_graph import Blocks, Pooling, Precision, Steps
from ser_repro.methods.base import Augment, Detector, Method, extra, hidden
from ser_repro.methods.whisper_means import KerasLayerMeans
from ser_repro.onnx_graph import Graph
from ser_repro.training.classifier import Classifier
from ser_repro.training.hyperplanes import LDA
from ser_repro.training.linear import LinearClassifier, fit_linear
from ser_repro.training.scatter import reweighted
from ser_repro.training.task import Task
from ser_repro.weights.whisper import SIZES, resolve_encoder

if TYPE_CHECKING:
    from onnx import ModelProto

TENSORS, GRAPH = "encoder.safetensors", "encoder.onnx"
DISCRIMINANT_REVISION = 2  # raise it when means and deviations are learned otherwise; the layer means keep their keys
# The plain recipe: the mean of every block of the unchanged encoder, on whole clips.
LAYER_MEANS: dict[str, Any] = {
    "augment": "none",
    "detector": "none",
    "pooling": "means",
    "blocks": "all",
    "steps": "all",
    "encoder_precision": "float32",
}


@dataclass(frozen=True, kw_only=True)
class Whisper(Method):
    """Beyond the papers: statistics of Whisper's frozen encoder and a linear discriminant."""

    name = "whisper"
    caveat = "beyond the papers: a frozen Whisper encoder"
    augment: Augment = "perturb"
    level: Literal["recorded", "normalised"] = "normalised"
    detector: Detector = extra("none", default="auto")
    weights: str = "small"  # a size or a folder; once resolved, the encoder's digest
    pooling: Pooling = extra("means", default="means-deviations")  # of each block's output, over time
    blocks: Blocks = extra(
        "all", default="middle"
    )  # 3 to 7 of 12, which say most about emotion; later ones are not run
    steps: Steps = extra("all", default="halved")  # after 2 blocks of 12, each two neighbouring steps become one
    encoder_precision: Precision = extra("float32", default="int8")
    encoder: Path | None = hidden(None)

    def takes_weights(self, source: str) -> bool:
        return source in SIZES or Path(source).expanduser().is_dir()

    def resolved(self) -> Self:
        if self.encoder:
            return self
        found = resolve_encoder(self.weights)
        return replace(self, weights=found.digest, encoder=found.path)

    def identity(self) -> dict[str, Any]:
        identity = super().identity()
        return identity if self.pooling == "means" else identity | {"discriminant": DISCRIMINANT_REVISION}

    def departures(self) -> list[str]:
        path = self._vector().path
        if path.suffix == ".onnx":
            return super().departures()
        encoder = resolve_encoder(path)
        return [f"{self.caveat} ({encoder.layers} layers, {encoder.width} wide)"]

    def store_in(self, folder: Path, *, onnx: bool) -> None:
        vector = self._vector()
        if vector.path.suffix == ".onnx":
            # An export of format 1 has its mel filters beside the graph.
            for source in filter(Path.exists, (vector.path, vector.path.with_name(TENSORS))):
                shutil.copyfile(source, folder / source.name)
        elif vector.is_layer_means and not onnx:
            shutil.copyfile(vector.path, folder / TENSORS)
        else:
            (folder / GRAPH).write_bytes(vector.graph())

    def stored_in(self, folder: Path) -> Self:
        return replace(self, encoder=folder / (GRAPH if (folder / GRAPH).exists() else TENSORS))

    def _vector(self) -> WhisperVector:
        if not self.encoder:
            return self.resolved()._vector()
        settings = (self.weights, self.encoder, self.pooling, self.blocks, self.steps, self.encoder_precision)
        vector = WhisperVector(*settings)
        return KerasLayerMeans(*settings) if vector.is_layer_means and self.encoder.suffix != ".onnx" else vector

    def front_ends(self) -> dict[str, FrontEnd]:
        return {"vector": self._vector()}

    def learn(self, task: Task) -> Classifier:
        if self.pooling == "means":
            return LinearClassifier(*fit_linear(LDA, task.train, task.classes, task.seed))
        # All was chosen on RAVDESS: a deviation counts a third as much as a mean, and the shrinkage is not tuned.
        importance = np.repeat([3 / 2, 1 / 2], len(task.train.features[0]["vector"]) // 2)
        solver = replace(LDA, strengths=(2.0,))
        return LinearClassifier(*fit_linear(solver, task.train, task.classes, task.seed, importance, reweighted))

    def restore(self, folder: Path, arrays: Arrays) -> Classifier:
        return LinearClassifier(arrays)

    def waveform_graph(self, classifier: Classifier) -> "ModelProto | None":
        import onnx

        encoder = onnx.load_from_string(self._vector().graph())
        if not isinstance(classifier, LinearClassifier) or encoder.graph.input[0].name == "log_mel":
            return None
        op = Graph("classifier")
        samples = levelled_in_graph(op, "waveform") if self.level == "normalised" else "waveform"
        return op.model("waveform", classifier.in_graph(op, op.include(encoder, samples)))
