"""The encoder of Whisper (Radford et al. 2022), frozen. It belongs to neither of the two papers."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from safetensors import safe_open

from ser_repro.models.options import check_choice
from ser_repro.weights.whisper import resolve_encoder

POSITIONS = 1500  # 30 s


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


def WhisperEncoder(*, weights: str | Path = "small", output: str = "layer_means", name: str = "whisper") -> keras.Model:
    """Whisper's encoder on a clip's true length. Input: "log_mel" (frames, bands), at most 3000 frames and no padding.

    Args:
        weights: A size such as "tiny", "base" or "small", or a folder with `config.json` and `model.safetensors`.
        output: "layer_means" gives each layer's mean over time, side by side: (batch, layers * width).
            "sequence" gives the last layer at every step: (batch, frames / 2, width). The last layer is normalised.
    """
    check_choice("output", output, ("layer_means", "sequence"))
    encoder = resolve_encoder(weights)
    with safe_open(encoder.path, "np") as file:

        def loaded(layer: layers.Layer, x: KerasTensor, *prefixes: str) -> KerasTensor:
            """Apply `layer`, and give it the tensors under `prefixes`, joined along its outputs."""
            x = layer(x)
            kernels = [file.get_tensor(f"{prefix}.weight").T for prefix in prefixes]
            biases = [
                np.zeros(encoder.width) if prefix.endswith("k_proj") else file.get_tensor(f"{prefix}.bias")
                for prefix in prefixes
            ]
            layer.set_weights([np.concatenate(kernels, axis=-1), np.concatenate(biases)])
            return x

        def dense(x: KerasTensor, units: int, *prefixes: str, activation: str | None = None) -> KerasTensor:
            layer = layers.Dense(units, activation, kernel_initializer="zeros", name=prefixes[0].replace(".", "_"))
            return loaded(layer, x, *prefixes)

        def norm(x: KerasTensor, prefix: str) -> KerasTensor:
            return loaded(layers.LayerNormalization(epsilon=1e-5, name=prefix.replace(".", "_")), x, prefix)

        x = log_mel = keras.Input((None, encoder.bands), name="log_mel")
        for stride in (1, 2):
            convolution = layers.Conv1D(encoder.width, 3, stride, activation="gelu", name=f"conv{stride}")
            x = loaded(convolution, layers.ZeroPadding1D(1)(x), f"conv{stride}")
        positions = AddPositions(name="positions")
        x = positions(x)
        positions.set_weights([file.get_tensor("embed_positions.weight")])
        states = []
        for block in (f"layers.{index}" for index in range(encoder.layers)):
            projections = (f"{block}.self_attn.{part}_proj" for part in "qkv")
            y = dense(norm(x, f"{block}.self_attn_layer_norm"), 3 * encoder.width, *projections)
            x = x + dense(Attend(encoder.heads)(y), encoder.width, f"{block}.self_attn.out_proj")
            y = dense(norm(x, f"{block}.final_layer_norm"), 4 * encoder.width, f"{block}.fc1", activation="gelu")
            x = x + dense(y, encoder.width, f"{block}.fc2")
            states.append(x)
        states[-1] = norm(x, "layer_norm")
    means = layers.Concatenate(name="layer_means")([layers.GlobalAveragePooling1D()(state) for state in states])
    model = keras.Model([log_mel], means if output == "layer_means" else states[-1], name=name)
    model.trainable = False
    return model
