"""The layers of AlexNet and MSFCN that Keras lacks or runs slowly."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ser_repro.models.options import check_count


@keras.saving.register_keras_serializable("ser_repro")
class GroupedConv2D(keras.layers.Conv2D):
    """`Conv2D`, with the same weights, computed as one plain convolution per group."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        convolve = super().convolution_op
        if self.groups == 1:
            return convolve(inputs, kernel)
        pairs = zip(ops.split(inputs, self.groups, axis=-1), ops.split(kernel, self.groups, axis=-1), strict=True)
        return ops.concatenate([convolve(*pair) for pair in pairs], axis=-1)


@keras.saving.register_keras_serializable("ser_repro")
class LocalResponseNormalization(keras.layers.Layer):
    """x / (1 + alpha * the sum of squares over five neighbouring channels) ** 0.75."""

    def call(self, x: Any) -> Any:
        channel = np.arange(x.shape[-1])
        window = (np.abs(channel[:, None] - channel) <= 2).astype("float32") * 2e-5
        x = ops.cast(x, "float32")
        root = ops.rsqrt(1 + ops.matmul(x * x, window))
        return ops.cast(x * root * ops.sqrt(root), self.compute_dtype)


@keras.saving.register_keras_serializable("ser_repro")
class PooledProjection(keras.layers.Layer):
    """A 1x1 convolution, ReLU and an average."""

    def __init__(self, filters: int, *, bands: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_count("filters", filters)
        self.filters, self.bands = filters, bands

    def build(self, input_shape: tuple) -> None:
        self.kernel = self.add_weight(shape=(1, 1, input_shape[-1], self.filters), name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def call(self, x: Any) -> Any:
        rows = x.shape[1]
        overlap = np.repeat(np.eye(rows, dtype="float32"), self.bands, 0).reshape(self.bands, rows, rows).mean(1)
        y = ops.mean(ops.cast(ops.relu(ops.conv(x, self.kernel) + self.bias), "float32"), axis=2)
        return ops.cast(ops.reshape(ops.matmul(overlap, y), (-1, self.bands * self.filters)), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "bands": self.bands}
