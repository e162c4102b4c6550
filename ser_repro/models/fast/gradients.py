"""Parts of the convolutional networks, with gradients that suit TensorFlow on a CPU."""

from collections.abc import Callable

import numpy as np
from keras import ops

from ser_repro.models.fast.bias import with_bias_input
from ser_repro.models.tensors import Tensor


def normalised_response(x: Tensor, radius: int, alpha: float) -> Tensor:
    """x / (1 + alpha * the sum of squares over the channels within `radius`) ** 0.75.

    The sums are one product with a band matrix, which accumulates in float32 under any policy.
    """
    channel = np.arange(x.shape[-1])
    band = ops.convert_to_tensor(np.abs(channel[:, None] - channel) <= radius, x.dtype)

    @ops.custom_gradient
    def run(rows: Tensor) -> tuple[Tensor, Callable]:
        root = ops.rsqrt(ops.matmul(ops.square(rows), band) * alpha + 1)
        factor = root * ops.sqrt(root)
        y = rows * factor

        def gradient(upstream: Tensor) -> Tensor:
            through_sums = ops.matmul(upstream * y * ops.square(root), band * (1.5 * alpha))
            return upstream * factor - rows * through_sums

        return y, gradient

    return ops.reshape(run(ops.reshape(x, (-1, x.shape[-1]))), ops.shape(x))


def rectified_conv(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """relu(conv(x, kernel) + bias) with stride 1, "same" padding and a square kernel of odd size.

    In bfloat16, the stock gradient of a filter reaches less than half the rate of a matrix product on narrow maps.
    """
    import tensorflow as tf

    (_, rows, columns, channels), size = x.shape, kernel.shape[0]

    @ops.custom_gradient
    def run(x: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, Callable]:
        y = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias))

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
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

    return run(x, tf.convert_to_tensor(kernel), tf.convert_to_tensor(bias))  # a custom gradient takes no variable


def rectified_sums(row_weights: np.ndarray, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """Sums of relu(x @ kernel + bias) over a map, each with its own weight for every row: (batch, sums, filters).

    The wide map is held once, and not three times. A product sums it in float32 without a float32 copy, and whole
    numbers as weights are exact in any type. A single sum must weigh every row by 1.
    """
    import tensorflow as tf

    _, height, width, channels = x.shape
    places, filters = height * width, kernel.shape[1]
    weights = ops.convert_to_tensor(row_weights.repeat(width, axis=1)[None], x.dtype)

    @ops.custom_gradient
    def run(rows: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, Callable]:
        y = tf.reshape(tf.nn.relu(tf.nn.bias_add(rows @ kernel, bias)), (-1, places, filters))

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            spread = upstream if weights.shape[1] == 1 else tf.matmul(weights, upstream, transpose_a=True)
            dz = tf.reshape(tf.sign(y) * spread, (-1, filters))
            both = tf.matmul(with_bias_input(rows), dz, transpose_a=True)
            return tf.matmul(dz, kernel, transpose_b=True), both[:-1], both[-1]

        return weights @ y, gradient

    return run(tf.reshape(x, (-1, channels)), kernel, bias)
