"""Beyond the papers: Whisper's vector as one more input of a paper's fusion layer."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ser_repro.features.cache import FrontEnd
from ser_repro.features.labelled import Arrays
from ser_repro.features.scaling import moments, standardised
from ser_repro.methods.base import extra, hidden
from ser_repro.methods.network import Network
from ser_repro.methods.whisper import Whisper
from ser_repro.training.task import Task


@dataclass(frozen=True, kw_only=True)
class WhisperStream(Network):
    """A network that may read the vector. The `stream_` methods give what it must add: by default, nothing."""

    whisper: str = extra()  # a size or a folder; once resolved, the encoder's digest
    encoder: Path | None = hidden(None)

    @property
    def _source(self) -> Whisper | None:
        return None if self.whisper == "none" else Whisper(weights=self.whisper, encoder=self.encoder)

    def _with(self, source: Whisper) -> Self:
        return replace(self, whisper=source.weights, encoder=source.encoder)

    def resolved(self) -> Self:
        method = super().resolved()
        return method._with(self._source.resolved()) if self._source else method

    def departures(self) -> list[str]:
        return super().departures() + (self._source.departures() if self._source else [])

    def store_in(self, folder: Path, *, onnx: bool) -> None:
        if self._source:
            self._source.store_in(folder, onnx=onnx)

    def stored_in(self, folder: Path) -> Self:
        return self._with(self._source.stored_in(folder)) if self._source else self

    def stream_front_ends(self) -> dict[str, FrontEnd]:
        return {"embedding": self._source.front_ends()["vector"]} if self._source else {}

    def stream_scaling(self, task: Task) -> Arrays:
        if not self._source:
            return {}
        mean, deviation = moments(clip["embedding"] for clip in task.train.features)
        return {"embedding_mean": mean, "embedding_deviation": deviation}

    def stream_width(self, arrays: Arrays) -> int:
        return len(arrays["embedding_mean"]) if self._source else 0

    def stream_inputs(self, clip: Arrays, arrays: Arrays) -> Arrays:
        if not self._source:
            return {}
        scaling = {"mean": arrays["embedding_mean"], "deviation": arrays["embedding_deviation"]}
        return {"embedding": standardised(clip["embedding"], scaling)}
