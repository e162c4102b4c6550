"""Keras's LSTM, for clips of given lengths and with a choice of pooling."""

from collections.abc import MutableMapping
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ser_repro.models import fast
from ser_repro.models.options import check_choice, check_count
from ser_repro.models.tensors import Config, Shape, Tensor
from ser_repro.weights.saved import MEAN_POOLING


@keras.saving.register_keras_serializable("ser_repro")
class PackedLSTM(layers.Layer):
    """`LSTM` or `Bidirectional(LSTM)` at Keras's defaults, with the same list of weights.

    Call it on right-padded frames, (batch, steps, width), and optionally each clip's length, (batch,). Padding has no
    effect. A length is brought within 1 and `steps`. On a GPU, TensorFlow runs Keras's own layer, and so cuDNN.

    Args:
        units: The width of one direction.
        merge: How two directions combine, "sum" or "concat". None runs forwards only.
        pooling: "last" gives each direction's final output, "mean" the mean over the real frames, and None every step.
    """

    def __init__(self, units: int, *, merge: str | None = "sum", pooling: str | None = "last", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_count("units", units)
        check_choice("merge", merge, ("sum", "concat", None))
        check_choice("pooling", pooling, ("last", "mean", None))
        self.units, self.merge, self.pooling = units, merge, pooling

    def build(self, frames_shape: Shape) -> None:
        self.forward = self._direction("forward", frames_shape[-1])
        self.backward = self._direction("backward", frames_shape[-1]) if self.merge else None

    def _direction(self, name: str, width: int) -> layers.LSTM:
        """A stock layer that computes with weights of ours. They are stored as this layer's own."""

        def unit_forget_bias(shape: Shape, dtype: str | None = None) -> Tensor:
            return ops.convert_to_tensor(np.repeat([0.0, 1.0, 0.0, 0.0], self.units), dtype)

        lstm = layers.LSTM(
            self.units,
            return_sequences=self.pooling != "last",
            go_backwards=name == "backward",
            kernel_initializer="zeros",  # These three keep it from drawing random numbers.
            recurrent_initializer="zeros",
            seed=0,
            dtype=self.dtype_policy,
            name=name,
        )
        gates = 4 * self.units
        for role, shape, initializer in (
            ("kernel", (width, gates), keras.initializers.GlorotUniform()),
            ("recurrent_kernel", (self.units, gates), fast.WideOrthogonal()),
            ("bias", (gates,), unit_forget_bias),
        ):
            vars(lstm.cell)[role] = self.add_weight(shape=shape, initializer=initializer, name=f"{name}_{role}")
        lstm.built = lstm.cell.built = True
        lstm.supports_masking = True  # or Keras warns of a mask that is not passed on
        return lstm

    def call(self, frames: Tensor, length: Tensor | None = None, training: bool = False) -> Tensor:
        batch, steps, width = ops.shape(frames)
        length = ops.full((batch,), steps, "int32") if length is None else ops.cast(length, "int32")
        spare = 1 // (batch + 1)  # An empty batch gets one clip, which the kernels need.
        frames = ops.concatenate([frames, ops.zeros((spare, steps, width), frames.dtype)])
        length = ops.maximum(ops.minimum(ops.concatenate([length, ops.ones((spare,), "int32")]), steps), 1)
        real = ops.arange(steps, dtype="int32") < length[:, None]
        directions = [self.forward, self.backward] if self.merge else [self.forward]
        if fast.lstm_kernel_pays(frames, training):
            outputs = fast.packed_lstm(frames, length, directions, self.pooling)
        else:
            run = fast.portable_lstm if fast.exporting(training) else _stock_lstm
            frames = ops.where(ops.expand_dims(real, 2), frames, ops.zeros_like(frames))
            outputs = [run(lstm, frames, real, self.pooling) for lstm in directions]
        merged = ops.add(*outputs) if self.merge == "sum" else ops.concatenate(outputs, axis=-1)
        return merged[:batch]

    def compute_output_shape(self, frames_shape: Shape) -> Shape:
        return (*frames_shape[: 1 if self.pooling else 2], self.units * (2 if self.merge == "concat" else 1))

    def get_config(self) -> Config:
        return super().get_config() | {"units": self.units, "merge": self.merge, "pooling": self.pooling}

    def save_own_variables(self, store: MutableMapping[str, np.ndarray]) -> None:
        super().save_own_variables(store)
        if self.pooling == "mean":
            store[MEAN_POOLING] = np.ones(1, "float32")

    def load_own_variables(self, store: MutableMapping[str, np.ndarray]) -> None:
        super().load_own_variables({key: store[key] for key in set(store.keys()) - {MEAN_POOLING}})


def _stock_lstm(lstm: layers.LSTM, frames: Tensor, real: Tensor, pooling: str | None) -> Tensor:
    """One direction of `PackedLSTM`. `real` is true at the frames that are not padding."""
    outputs = lstm(frames, mask=real)
    if pooling == "last":
        return outputs
    outputs = ops.flip(outputs, axis=1) if lstm.go_backwards else outputs
    real = ops.cast(real[..., None], "float32")
    outputs = ops.cast(outputs, "float32") * real
    outputs = ops.sum(outputs, axis=1) / ops.sum(real, axis=1) if pooling == "mean" else outputs
    return ops.cast(outputs, frames.dtype)
