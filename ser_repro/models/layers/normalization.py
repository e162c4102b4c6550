"""Keras's batch normalisation, safe from empty batches."""

from typing import Any

import keras
from keras import ops

from ser_repro.models.tensors import Tensor


@keras.saving.register_keras_serializable("ser_repro")
class BatchNormalization(keras.layers.BatchNormalization):
    """Keras's, over the last axis, with two differences.

    The momentum is 0.9, so that the statistics settle within a few epochs of a small corpus, as Keras's 0.99 do not.
    An empty batch, which a last batch leaves on some of several devices, changes nothing. In Keras's it gives NaN.
    """

    def __init__(self, *, momentum: float = 0.9, **kwargs: Any) -> None:
        super().__init__(momentum=momentum, **kwargs)

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        if not training:
            return super().call(x, training)
        batch, *shape = ops.shape(x)
        # Two stand-ins have just the stored mean and variance. They join an empty batch, and no other.
        deviation = ops.broadcast_to(ops.sqrt(self.moving_variance), shape)
        stand_ins = ops.cast(ops.stack([self.moving_mean - deviation, self.moving_mean + deviation]), x.dtype)
        return super().call(ops.concatenate([x, stand_ins[: 2 * (1 // (batch + 1))]]), training)[:batch]
