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


def on_log_mel(forward: Embed, path: Path) -> Embed:
    """An encoder that reads the log-mel spectrum, as a function of the samples."""
    filters = mel_filters(path)

    def embed(samples: np.ndarray) -> np.ndarray:
        parts = np.array_split(samples, -(-len(samples) // LONGEST_SAMPLES))
        return np.asarray(np.mean([forward(whisper_log_mel(part, filters)[None])[0] for part in parts], axis=0))

    return embed


@lru_cache(maxsize=1)
def _embedder(front_end: "WhisperVector", path: Path) -> Embed:
    """The front end, with its digest, tells apart two models that were saved at one path."""
    return front_end.load()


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

    def load(self) -> Embed:
        """The encoder in ONNX Runtime."""
        session = open_session(self.path if self.path.suffix == ".onnx" else self.graph())
        if session.get_inputs()[0].name == "log_mel":  # an export of format 1
            return on_log_mel(lambda log_mel: session.run(None, {"log_mel": log_mel})[0], self.path)
        if session.get_modelmeta().graph_name != self.key:
            raise InputError(f"{self.path} was saved with other settings; start from Whisper's own weights.")
        return lambda samples: session.run(None, {"samples": samples.astype(np.float32, copy=False)[None]})[0][0]

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        with _loading:
            embed = _embedder(self, self.path)
        return embed(samples)
