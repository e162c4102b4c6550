"""Rectified convolutions whose gradients suit TensorFlow's bfloat16 kernels on a CPU.

Its kernel for a filter's gradient reaches less than half the rate of a matrix product on narrow maps, and it runs a
ReLU within a product only if the bias is added on its own.
"""

from typing import Any

import keras
from keras import ops

from ser_repro import hardware
from ser_repro.models.layers.bias import with_bias_input

AVAILABLE = keras.backend.backend() == "tensorflow"
WIDEST_NARROW_MAP = 16  # on wider ones the stock kernel is as fast


def pays_off(x: Any) -> bool:
    """Whether `rectified_conv` is faster than automatic differentiation for such a tensor."""
    return AVAILABLE and keras.backend.standardize_dtype(x.dtype) == "bfloat16" and not hardware.gpus()


def rectified_conv(x: Any, kernel: Any, bias: Any) -> Any:
    """relu(conv(x, kernel) + bias) with stride 1, "same" padding and a square kernel of odd size."""
    import tensorflow as tf

    (_, rows, columns, channels), size = x.shape, kernel.shape[0]

    @ops.custom_gradient
    def run(x: Any, kernel: Any, bias: Any) -> tuple[Any, Any]:
        y = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias))

        def gradient(upstream: Any) -> tuple[Any, Any, Any]:
            dz = tf.raw_ops.ReluGrad(gradients=upstream, features=y)
            # With the map's rows outermost, what a tap of the kernel sees is one stretch of memory.
            by_filter = tf.reshape(tf.transpose(dz, (3, 1, 0, 2)), (kernel.shape[-1], -1))
            padded = tf.pad(tf.transpose(x, (1, 0, 2, 3)), [[size // 2] * 2, [0, 0], [size // 2] * 2, [0, 0]])
            shifted = [padded[:, :, j : j + columns] for j in range(size)]
            taps = [by_filter @ tf.reshape(one[i : i + rows], (-1, channels)) for i in range(size) for one in shifted]
            return (
                tf.nn.conv2d_transpose(dz, kernel, tf.shape(x), 1, "SAME"),
                tf.reshape(tf.transpose(tf.stack(taps), (0, 2, 1)), kernel.shape),
                (by_filter @ tf.ones_like(by_filter[0])[:, None])[:, 0],
            )

        return y, gradient

    return run(x, kernel, bias)


def rectified_sums(weights: Any, x: Any, kernel: Any, bias: Any) -> Any:
    """weights @ relu(x @ kernel + bias), for constant (1, sums, places) and `x` of (batch, places, channels).

    A single sum must weigh every place by 1.
    """
    import tensorflow as tf

    (_, places, channels), filters = x.shape, kernel.shape[1]

    @ops.custom_gradient
    def run(rows: Any, kernel: Any, bias: Any) -> tuple[Any, Any]:
        y = tf.reshape(tf.nn.relu(tf.nn.bias_add(rows @ kernel, bias)), (-1, places, filters))

        def gradient(upstream: Any) -> tuple[Any, Any, Any]:
            spread = upstream if weights.shape[1] == 1 else tf.matmul(weights, upstream, transpose_a=True)
            dz = tf.reshape(tf.sign(y) * spread, (-1, filters))
            both = tf.matmul(with_bias_input(rows), dz, transpose_a=True)
            return tf.matmul(dz, kernel, transpose_b=True), both[:-1], both[-1]

        return weights @ y, gradient

    return run(tf.reshape(x, (-1, channels)), kernel, bias)
