"""The encoder of Whisper (Radford et al. 2022), frozen. It belongs to neither of the two papers."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from safetensors import safe_open

from ser_repro.models.options import check_choice
from ser_repro.weights.whisper import resolve_encoder
from ser_repro.weights.whisper_architecture import NORM_EPSILON, POSITIONS, block_outputs


@keras.saving.register_keras_serializable("ser_repro")
class AddPositions(layers.Layer):
    """Add the first rows of a table of position codes, as many as the sequence has steps."""

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.table = self.add_weight(shape=(POSITIONS, input_shape[-1]), initializer="zeros", name="table")

    def call(self, x: Any) -> Any:
        return x + self.table[: ops.shape(x)[1]]

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape


@keras.saving.register_keras_serializable("ser_repro")
class Attend(layers.Layer):
    """Scaled dot-product attention over queries, keys and values that stand side by side in the last axis."""

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def call(self, x: Any) -> Any:
        batch, width = ops.shape(x)[0], x.shape[-1] // 3
        parts = ops.transpose(ops.reshape(x, (batch, -1, 3 * self.heads, width // self.heads)), (0, 2, 1, 3))
        query, key, value = ops.split(parts, 3, axis=1)
        scores = ops.matmul(query * (width // self.heads) ** -0.5, ops.swapaxes(key, 2, 3))
        return ops.reshape(ops.swapaxes(ops.matmul(ops.softmax(scores), value), 1, 2), (batch, -1, width))

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], input_shape[-1] // 3)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads}


def _loaded(layer: layers.Layer, x: KerasTensor, *weights: np.ndarray) -> KerasTensor:
    x = layer(x)
    layer.set_weights(weights)
    return x


class KerasLayers:
    """The layers of `weights/whisper_architecture.py`, which holds the architecture."""

    def convolution(self, x: KerasTensor, kernel: np.ndarray, bias: np.ndarray, stride: int, name: str) -> KerasTensor:
        layer = layers.Conv1D(len(bias), len(kernel), stride, activation="gelu", name=name)
        return _loaded(layer, layers.ZeroPadding1D(1)(x), kernel, bias)

    def dense(self, x: KerasTensor, kernel: np.ndarray, bias: np.ndarray, name: str, gelu: bool) -> KerasTensor:
        activation = "gelu" if gelu else None
        layer = layers.Dense(len(bias), activation, kernel_initializer="zeros", name=name.replace(".", "_"))
        return _loaded(layer, x, kernel, bias)

    def norm(self, x: KerasTensor, gain: np.ndarray, bias: np.ndarray, name: str) -> KerasTensor:
        return _loaded(layers.LayerNormalization(epsilon=NORM_EPSILON, name=name.replace(".", "_")), x, gain, bias)

    def add_positions(self, x: KerasTensor, table: np.ndarray) -> KerasTensor:
        return _loaded(AddPositions(name="positions"), x, table)

    def attend(self, x: KerasTensor, heads: int, width: int) -> KerasTensor:
        return Attend(heads)(x)

    def add(self, x: KerasTensor, y: KerasTensor) -> KerasTensor:
        return x + y


def WhisperEncoder(*, weights: str | Path = "small", output: str = "layer_means", name: str = "whisper") -> keras.Model:
    """Whisper's encoder on a clip's true length. Input: "log_mel" (frames, bands), at most 3000 frames and no padding.

    Args:
        weights: A size such as "tiny", "base" or "small", or a folder with `config.json` and `model.safetensors`.
        output: "layer_means" gives each layer's mean over time, side by side: (batch, layers * width).
            "sequence" gives the last layer at every step: (batch, frames / 2, width). The last layer is normalised.
    """
    check_choice("output", output, ("layer_means", "sequence"))
    encoder = resolve_encoder(weights)
    log_mel = keras.Input((None, encoder.bands), name="log_mel")
    with safe_open(encoder.path, "np") as file:
        states = list(
            block_outputs(log_mel, KerasLayers(), file.get_tensor, blocks=encoder.layers, heads=encoder.heads)
        )
    means = layers.Concatenate(name="layer_means")([layers.GlobalAveragePooling1D()(state) for state in states])
    model = keras.Model([log_mel], means if output == "layer_means" else states[-1], name=name)
    model.trainable = False
    return model
