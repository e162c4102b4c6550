"""The layers of AlexNet and MSFCN that Keras lacks. Both take channels last."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ser_repro.models import fast
from ser_repro.models.options import check_count
from ser_repro.models.tensors import Config, Shape, Tensor

LRN_RADIUS = 2
LRN_ALPHA = 1e-4 / 5  # Caffe divides its alpha by the size of the window.


@keras.saving.register_keras_serializable("ser_repro")
class LocalResponseNormalization(keras.layers.Layer):
    """AlexNet's: x / (1 + 2e-5 * the sum of squares over five neighbouring channels) ** 0.75."""

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if fast.kernels_pay(x, training):
            return fast.normalised_response(x, LRN_RADIUS, LRN_ALPHA)
        x = ops.cast(x, "float32")  # The squares would overflow in float16.
        squares = ops.pad(x * x, [(0, 0)] * (len(x.shape) - 1) + [(LRN_RADIUS, LRN_RADIUS)])
        scale = 1 + LRN_ALPHA * sum(squares[..., i : i + x.shape[-1]] for i in range(2 * LRN_RADIUS + 1))
        return ops.cast(x / ops.sqrt(scale * ops.sqrt(scale)), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@keras.saving.register_keras_serializable("ser_repro")
class PooledProjection(keras.layers.Layer):
    """A branch of MSFCN: `Conv2D(filters, 1, activation="relu")`, with the same weights, then an average.

    (batch, rows, columns, channels) becomes (batch, bands * filters).

    Args:
        filters: The width of the convolution.
        bands: The rows are cut into this many equal bands, each averaged on its own. A row that a cut runs through
            counts towards both sides in proportion. One band is global average pooling.
    """

    def __init__(self, filters: int, *, bands: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_count("filters", filters)
        check_count("bands", bands)
        self.filters, self.bands = filters, bands

    def build(self, input_shape: Shape) -> None:
        self.kernel = self.add_weight(shape=(1, 1, input_shape[-1], self.filters), name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        rows = x.shape[1]
        # Cut each row into `bands` slices. This is how many of them each band gets, (bands, rows).
        slices = np.eye(rows, dtype="float32").repeat(self.bands, axis=0).reshape(self.bands, rows, rows).sum(axis=1)
        if fast.kernels_pay(x, training):
            sums = fast.rectified_sums(slices, x, self.kernel[0, 0], self.bias[:])
            means = ops.cast(sums, "float32") / (rows * x.shape[2])
        else:
            y = ops.relu(fast.add_conv_bias(ops.conv(x, self.kernel, data_format="channels_last"), self.bias))
            means = ops.matmul(slices / rows, ops.mean(ops.cast(y, "float32"), axis=2))
        return ops.cast(ops.reshape(means, (-1, self.bands * self.filters)), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.bands * self.filters)

    def get_config(self) -> Config:
        return super().get_config() | {"filters": self.filters, "bands": self.bands}
