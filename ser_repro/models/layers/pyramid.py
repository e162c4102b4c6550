"""The layers with which DCNN-DTPM turns a clip's segments into one vector."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ser_repro.models.tensors import Config, Shape, Tensor

# Where each part starts and stops, as shares of the clip, and its weight.
PARTS = (
    (0, 1, 1 / 4),
    (0, 1 / 2, 1 / 4),
    (1 / 2, 1, 1 / 4),
    (0, 1 / 4, 1 / 2),
    (1 / 4, 1 / 2, 1 / 2),
    (1 / 2, 3 / 4, 1 / 2),
    (3 / 4, 1, 1 / 2),
)


@keras.saving.register_keras_serializable("ser_repro")
class GroupByClip(keras.layers.Layer):
    """Vectors of (batch * steps, width) become (batch, steps, width), with the batch and the steps of `segments`."""

    def call(self, vectors: Tensor, segments: Tensor) -> Tensor:
        batch, steps = ops.shape(segments)[:2]
        return ops.reshape(vectors, (batch, steps, vectors.shape[-1]))

    def compute_output_shape(self, vectors_shape: Shape, segments_shape: Shape) -> Shape:
        return (*segments_shape[:2], vectors_shape[-1])


@keras.saving.register_keras_serializable("ser_repro")
class TemporalPyramid(keras.layers.Layer):
    """Lp pooling over a whole clip, its two halves and its four quarters, weighted 1/4, 1/4 and 1/2.

    Right-padded (batch, steps, width) and each clip's length become (batch, 7 * width). A step that a cut runs
    through counts towards both sides in proportion, so that no part of a short clip is empty.

    Args:
        p: A part is pooled to mean(|x| ** p) ** (1 / p). 1 is the mean, and a large value nears the maximum.
    """

    def __init__(self, p: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not (isinstance(p, int | float) and 1 <= p < np.inf):
            raise ValueError(f"`p` must be a finite number, at least 1. Received: {p!r}")
        self.p = p

    def call(self, x: Tensor, length: Tensor) -> Tensor:
        steps = ops.shape(x)[1]
        start, stop, weight = (np.array(column, "float32")[:, None] for column in zip(*PARTS, strict=True))
        length = ops.cast(ops.clip(ops.cast(length, "int32"), 1, steps), "float32")[:, None, None]
        step = ops.cast(ops.arange(steps, dtype="int32"), "float32")
        overlap = ops.relu(ops.minimum(step + 1, length * stop) - ops.maximum(step, length * start))
        shares = ops.expand_dims(overlap / (length * (stop - start)), 3)  # (batch, parts, steps, 1)
        x = ops.abs(ops.where(shares > 0, ops.expand_dims(ops.cast(x, "float32"), 1), 0.0))
        peak = ops.stop_gradient(ops.max(x, axis=2, initial=1e-12))  # Powers of x itself could overflow.
        mean = ops.sum(shares * ops.power(x / ops.expand_dims(peak, 2), float(self.p)), axis=2)
        pooled = peak * ops.power(ops.maximum(mean, 1e-12), 1 / self.p) * weight
        return ops.cast(ops.reshape(pooled, (-1, len(PARTS) * x.shape[-1])), self.compute_dtype)

    def compute_output_shape(self, x_shape: Shape) -> Shape:
        return (x_shape[0], len(PARTS) * x_shape[-1])

    def get_config(self) -> Config:
        return super().get_config() | {"p": self.p}
