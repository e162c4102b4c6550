"""Beyond the papers: Whisper's vector as one more input of a paper's fusion layer."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from ser_repro.features.sounds import levelled_in_graph
from ser_repro.features.whisper import WhisperVector
from ser_repro.inputs import Embedding, Input
from ser_repro.methods.whisper import LAYER_MEANS, Whisper
from ser_repro.onnx_graph import Graph

if TYPE_CHECKING:
    from onnx import ModelProto


def stream_of(whisper: str, encoder: Path | None) -> Whisper | None:
    """The encoder that a network's setting `whisper` names: a size or a folder, and once resolved, its digest."""
    return None if whisper == "none" else Whisper(weights=whisper, encoder=encoder, **LAYER_MEANS)


def embedding_inputs(stream: Whisper | None, into: str = "embedding") -> list[Input]:
    return [Embedding(front_end=stream.front_ends()["vector"], into=into)] if stream else []


def with_encoder(network: "ModelProto", stream: Whisper, *, levelled: bool) -> "ModelProto":
    """A graph of "waveform" alone, from one whose second input is the encoder's vector of that waveform."""
    import onnx

    encoder = onnx.load_from_string(cast(WhisperVector, stream.front_ends()["vector"]).graph())
    op = Graph("stream")
    vector = op.include(encoder, levelled_in_graph(op, "waveform") if levelled else "waveform")
    del network.graph.input[0]  # "waveform", which both graphs read
    return op.model("waveform", op.include(network, vector))
