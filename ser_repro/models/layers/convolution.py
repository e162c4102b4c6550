"""The layers of AlexNet and MSFCN that Keras lacks or runs slowly. All take channels last."""

from typing import Any

import keras
import numpy as np
from keras import ops

from ser_repro.models.layers import rectified
from ser_repro.models.layers.bias import add_conv_bias, with_bias_input
from ser_repro.models.options import check_choice, check_count

LRN_RADIUS = 2
LRN_ALPHA = 1e-4 / 5  # Caffe divides its alpha by the size of the window.


@keras.saving.register_keras_serializable("ser_repro")
class GroupedConv2D(keras.layers.Conv2D):
    """`Conv2D`, with the same weights, computed as one plain convolution per group.

    Keras sends a grouped convolution through XLA, which is slow on a CPU, and its ONNX graph is invalid. With any
    number of groups, the bias's gradient stays accurate in bfloat16.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        check_choice("data_format", self.data_format, ("channels_last",))

    def _is_narrow_and_rectified(self, x: Any) -> bool:
        form = (self.kernel_size, self.strides, self.dilation_rate, self.padding, self.activation, self.use_bias)
        usual = form == ((3, 3), (1, 1), (1, 1), "same", keras.activations.relu, True)
        return usual and None not in x.shape[1:] and x.shape[2] <= rectified.WIDEST_NARROW_MAP

    def call(self, inputs: Any) -> Any:
        def split(x: Any) -> list[Any]:
            return ops.split(x, self.groups, axis=-1) if self.groups > 1 else [ops.convert_to_tensor(x)]

        def joined(parts: list[Any]) -> Any:
            return ops.concatenate(parts, axis=-1) if self.groups > 1 else parts[0]

        if rectified.pays_off(inputs) and self._is_narrow_and_rectified(inputs):
            return joined(list(map(rectified.rectified_conv, split(inputs), split(self.kernel), split(self.bias))))
        parts = list(map(self.convolution_op, split(inputs), split(self.kernel)))
        if self.use_bias:
            parts = list(map(add_conv_bias, parts, split(self.bias)))
        return self.activation(joined(parts))


@keras.saving.register_keras_serializable("ser_repro")
class LocalResponseNormalization(keras.layers.Layer):
    """AlexNet's: x / (1 + 2e-5 * the sum of squares over five neighbouring channels) ** 0.75.

    The sums are one product with a band matrix, which accumulates in float32 under any policy.
    """

    def call(self, x: Any) -> Any:
        channel = np.arange(x.shape[-1])
        band = ops.convert_to_tensor(np.abs(channel[:, None] - channel) <= LRN_RADIUS, self.compute_dtype)

        @ops.custom_gradient
        def normalise(rows: Any) -> tuple[Any, Any]:
            root = ops.rsqrt(ops.matmul(ops.square(rows), band) * LRN_ALPHA + 1)
            factor = root * ops.sqrt(root)
            y = rows * factor

            def gradient(upstream: Any) -> Any:
                through_sums = ops.matmul(upstream * y * ops.square(root), band * (1.5 * LRN_ALPHA))
                return upstream * factor - rows * through_sums

            return y, gradient

        return ops.reshape(normalise(ops.reshape(x, (-1, x.shape[-1]))), ops.shape(x))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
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

    def build(self, input_shape: tuple) -> None:
        self.kernel = self.add_weight(shape=(1, 1, input_shape[-1], self.filters), name="kernel")
        self.bias = self.add_weight(shape=(self.filters,), initializer="zeros", name="bias")

    def call(self, x: Any) -> Any:
        _, rows, columns, channels = x.shape
        x, kernel = ops.reshape(x, (-1, rows * columns, channels)), self.kernel[0, 0]
        # A product sums in float32 without a float32 copy of the map, and these whole numbers are exact in any type.
        overlap = np.eye(rows).repeat(self.bands, axis=0).reshape(self.bands, rows, rows).sum(axis=1)
        weights = ops.convert_to_tensor(overlap.repeat(columns, axis=1)[None], self.compute_dtype)
        if rectified.AVAILABLE:  # in any precision, as it holds the wide map once and not three times
            sums = rectified.rectified_sums(weights, x, kernel, self.bias[:])
        else:
            y = ops.matmul(with_bias_input(ops.reshape(x, (-1, channels))), ops.concatenate([kernel, self.bias[None]]))
            sums = ops.matmul(weights, ops.reshape(ops.relu(y), (-1, rows * columns, self.filters)))
        sums = ops.cast(sums, "float32")
        return ops.cast(ops.reshape(sums / (rows * columns), (-1, self.bands * self.filters)), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return (input_shape[0], self.bands * self.filters)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "bands": self.bands}
