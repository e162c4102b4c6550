"""Whisper's log-mel spectrum, and a clip's vector from its frozen encoder."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from safetensors import safe_open

from ser_repro.errors import InputError
from ser_repro.features.cache import FrontEnd, cached
from ser_repro.features.mel import WINDOW_SAMPLES, periodic_hann, spectrum
from ser_repro.features.whisper_graph import LONGEST_SAMPLES, Blocks, Pooling, Precision, Steps, encoder_graph
from ser_repro.onnx_runtime import open_session
from ser_repro.runtime import load_keras
from ser_repro.storage import cache_dir, digest_of
from ser_repro.weights.whisper import resolve_encoder

Embed = Callable[[np.ndarray], np.ndarray]
_loading = threading.Lock()


def whisper_log_mel(samples: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """`(frames, bands)` as Whisper was trained on them, from centred frames, without its padding to 30 s."""
    centred = np.pad(samples, WINDOW_SAMPLES // 2, mode="reflect")
    power = spectrum(centred, periodic_hann(), WINDOW_SAMPLES)[:-1] ** 2
    log_mel = np.log10(np.maximum(power @ filters, 1e-10))
    return np.asarray((np.maximum(log_mel, log_mel.max() - 8) + 4) / 4, np.float32)


def mel_filters(path: Path) -> np.ndarray:
    """The mel matrix that is stored with a converted encoder, or beside an exported one."""
    with safe_open(path.with_suffix(".safetensors"), "np") as file:
        return np.asarray(file.get_tensor("mel_filters"))


def _in_keras(path: Path) -> Embed:
    """The Keras encoder, which uses a GPU if there is one. On TensorFlow it is one graph for every length."""
    keras = load_keras()
    from ser_repro.models.whisper import WhisperEncoder

    model = WhisperEncoder(weights=path)
    if keras.backend.backend() != "tensorflow":
        return _on_log_mel(lambda log_mel: model([log_mel]), path)
    import tensorflow as tf

    spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]))
    graph = tf.function(lambda log_mel: model([log_mel]), autograph=False).get_concrete_function(spec)
    return _on_log_mel(lambda log_mel: graph(tf.constant(log_mel)), path)


def _on_log_mel(forward: Embed, path: Path) -> Embed:
    filters = mel_filters(path)

    def embed(samples: np.ndarray) -> np.ndarray:
        parts = np.array_split(samples, -(-len(samples) // LONGEST_SAMPLES))
        return np.asarray(np.mean([forward(whisper_log_mel(part, filters)[None])[0] for part in parts], axis=0))

    return embed


@lru_cache(maxsize=1)
def _embedder(front_end: "WhisperVector", path: Path) -> Embed:
    """The front end, with its digest, tells apart two models that were saved at one path."""
    if front_end.is_layer_means and path.suffix != ".onnx":
        return _in_keras(path)
    session = open_session(path if path.suffix == ".onnx" else front_end.graph())
    if session.get_inputs()[0].name == "log_mel":  # an export of format 1
        return _on_log_mel(lambda log_mel: session.run(None, {"log_mel": log_mel})[0], path)
    if session.get_modelmeta().graph_name != front_end.key:
        raise InputError(f"{path} was saved with other settings of the encoder; start from Whisper's own weights.")
    return lambda samples: session.run(None, {"samples": samples.astype(np.float32, copy=False)[None]})[0][0]


@dataclass(frozen=True)
class WhisperVector(FrontEnd):
    """Statistics over time of the encoder's blocks, side by side. A clip over 30 s is heard in equal parts.

    `path` is a converted encoder, or the graph that a saved model holds.
    """

    digest: str
    path: Path = field(compare=False)
    pooling: Pooling
    blocks: Blocks
    steps: Steps
    precision: Precision

    @property
    def is_layer_means(self) -> bool:
        """Whether it gives the plain layer means, which `ser_repro.models.WhisperEncoder` gives too."""
        return (self.pooling, self.blocks, self.steps, self.precision) == ("means", "all", "all", "float32")

    @cached_property
    def key(self) -> str:
        """The layer means have the key that stored jobs know them by."""
        return f"WhisperMeans-{digest_of(1, {'digest': self.digest})}" if self.is_layer_means else super().key

    def graph(self) -> bytes:
        """The ONNX graph. It is built once, and kept in the cache."""
        if self.path.suffix == ".onnx":
            return self.path.read_bytes()

        def build() -> np.ndarray:
            encoder = resolve_encoder(self.path)
            graph = encoder_graph(
                encoder, self.key, pooling=self.pooling, blocks=self.blocks, steps=self.steps, precision=self.precision
            )
            return np.frombuffer(graph, np.uint8)

        return cached(cache_dir() / "weights" / f"{self.key}.npy", build).tobytes()

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        with _loading:
            embed = _embedder(self, self.path)
        return embed(samples)
