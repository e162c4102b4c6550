"""The layers with which DCNN-DTPM turns a clip's segments into one vector."""

from typing import Any

import keras
import numpy as np
from keras import ops

LEVELS = {1: 1 / 4, 2: 1 / 4, 4: 1 / 2}  # the weight of the level that cuts a clip into this many parts


@keras.saving.register_keras_serializable("ser_repro")
class GroupByClip(keras.layers.Layer):
    """Vectors of (batch * steps, width) become (batch, steps, width), with the batch and the steps of `segments`."""

    def call(self, vectors: Any, segments: Any) -> Any:
        batch, steps = ops.shape(segments)[:2]
        return ops.reshape(vectors, (batch, steps, vectors.shape[-1]))

    def compute_output_shape(self, vectors_shape: tuple, segments_shape: tuple) -> tuple:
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

    def call(self, x: Any, length: Any) -> Any:
        steps = ops.shape(x)[1]
        x = ops.abs(ops.cast(x, "float32"))
        length = ops.cast(ops.clip(length, 1, steps), "float32")[:, None, None]
        step = ops.cast(ops.arange(steps, dtype="int32"), "float32")[:, None]
        pooled = []
        for parts, weight in LEVELS.items():
            span = length / parts
            for part in range(parts):
                overlap = ops.minimum(step + 1, (part + 1) * span) - ops.maximum(step, part * span)
                pooled.append(weight * self._lp_mean(x, ops.relu(overlap) / span))
        return ops.cast(ops.concatenate(pooled, axis=-1), self.compute_dtype)

    def _lp_mean(self, x: Any, shares: Any) -> Any:
        """The powers are taken relative to the part's peak, as they would otherwise overflow."""
        x = ops.where(shares > 0, x, 0.0)
        peak = ops.stop_gradient(ops.maximum(ops.max(x, axis=1), 1e-12))
        mean = ops.sum(shares * ops.power(x / peak[:, None], float(self.p)), axis=1)
        return peak * ops.power(ops.maximum(mean, 1e-12), 1 / self.p)

    def compute_output_shape(self, x_shape: tuple) -> tuple:
        return (x_shape[0], sum(LEVELS) * x_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"p": self.p}
