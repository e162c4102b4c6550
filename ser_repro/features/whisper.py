"""Whisper's log-mel spectrum, and a clip's vector from its frozen encoder."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ser_repro.audio import RATE
from ser_repro.features.cache import FrontEnd
from ser_repro.features.mel import WINDOW_SAMPLES, periodic_hann, spectrum
from ser_repro.runtime import load_keras, onnx_runner

LONGEST_SAMPLES = 30 * RATE
_loading = threading.Lock()


def whisper_log_mel(samples: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """`(frames, bands)` as Whisper was trained on them, from centred frames, without its padding to 30 s."""
    centred = np.pad(samples, WINDOW_SAMPLES // 2, mode="reflect")
    power = spectrum(centred, periodic_hann(), WINDOW_SAMPLES)[:-1] ** 2
    log_mel = np.log10(np.maximum(power @ filters, 1e-10))
    return np.asarray((np.maximum(log_mel, log_mel.max() - 8) + 4) / 4, np.float32)


def mel_filters(path: Path) -> np.ndarray:
    """The mel matrix that is stored with a converted encoder, or beside an exported one."""
    from safetensors import safe_open

    with safe_open(path.with_suffix(".safetensors"), "np") as file:
        return np.asarray(file.get_tensor("mel_filters"))


def keras_encoder(path: Path) -> Any:
    load_keras()
    from ser_repro.models.whisper import WhisperEncoder

    return WhisperEncoder(weights=path)


@lru_cache(maxsize=1)
def _encoder(path: Path, digest: str) -> tuple[np.ndarray, Callable[[dict[str, np.ndarray]], Any]]:
    """The mel matrix and the network. The digest tells apart two models that were saved at one path."""
    return mel_filters(path), onnx_runner(path) if path.suffix == ".onnx" else any_length(keras_encoder(path))


def any_length(model: Any) -> Callable[[dict[str, np.ndarray]], Any]:
    """The model as a function. On TensorFlow it is one graph for every length."""
    if load_keras().backend.backend() != "tensorflow":
        return lambda inputs: model([inputs["log_mel"]])
    import tensorflow as tf

    spec = tf.TensorSpec((1, *model.inputs[0].shape[1:]))
    graph = tf.function(lambda log_mel: model([log_mel]), autograph=False).get_concrete_function(spec)
    return lambda inputs: graph(tf.constant(inputs["log_mel"]))


@dataclass(frozen=True)
class WhisperMeans(FrontEnd):
    """The time mean of every layer of the encoder. A clip over 30 s is heard in equal parts."""

    digest: str
    path: Path = field(compare=False)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        with _loading:
            filters, forward = _encoder(self.path, self.digest)
        parts = np.array_split(samples, -(-len(samples) // LONGEST_SAMPLES))
        return np.asarray(np.mean([forward({"log_mel": whisper_log_mel(p, filters)[None]})[0] for p in parts], axis=0))
