"""3x3 convolutions with a quarter of the multiplications, by Winograd's F(4x4, 3x3) (Lavin and Gray 2016).

The map is cut into overlapping tiles of 6x6. Tiles and kernel are transformed, so that the convolution becomes 36
matrix products, and each result is transformed back to 4x4 outputs. The transforms pay off only on many channels.
"""

from collections.abc import Callable

import numpy as np
from keras import ops
from numpy.lib.stride_tricks import sliding_window_view

from ser_repro.models.tensors import Tensor

POINTS = (0, 5 / 8, -5 / 8, 3 / 2, -3 / 2)  # These round less than the usual 0, 1, -1, 2 and -2.
PART_BYTES = 24 * 2**20  # A batch is done in parts, as the system maps larger arrays afresh each time.


def _evaluation(terms: int) -> np.ndarray:
    """From the coefficients of a polynomial in two variables to its values at the points and at infinity."""
    one_axis = np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])
    return np.kron(one_axis, one_axis)


OF_KERNEL = _evaluation(3).astype("float32")
OF_INPUT = np.linalg.inv(_evaluation(6)).T.astype("float32")
OF_OUTPUT = _evaluation(4).astype("float32")


def _transformed(matrix: np.ndarray, x: Tensor) -> Tensor:
    """`matrix` applied along the first of three axes."""
    import tensorflow as tf

    return tf.reshape(tf.matmul(matrix, tf.reshape(x, (matrix.shape[1], -1))), (len(matrix), -1, x.shape[-1]))


def _tiles(x: Tensor, margin: int) -> Tensor:
    """The 4x4 tiles of a batch of maps, each with a margin around it, as (place in the tile, tile, channel)."""
    import tensorflow as tf

    _, rows, columns, channels = x.shape
    x = tf.pad(x, [(0, 0), (margin, -rows % 4 + margin), (margin, -columns % 4 + margin), (0, 0)])
    places, size = np.arange(x.shape[1] * x.shape[2], dtype="int32"), 4 + 2 * margin
    in_clip = sliding_window_view(places.reshape(x.shape[1:3]), (size, size))[::4, ::4].reshape(-1, size * size).T
    in_batch = in_clip[:, None] + tf.range(tf.shape(x)[0])[:, None] * len(places)
    return tf.gather(tf.reshape(x, (-1, channels)), tf.reshape(in_batch, (size * size, -1)))


def _clips_in_part(x: Tensor, kernel: Tensor) -> int:
    return max(PART_BYTES // (9 * x.shape[1] * x.shape[2] * max(kernel.shape[2:])), 1)


def _convolve(x: Tensor, kernel: Tensor) -> Tensor:
    import tensorflow as tf

    (_, rows, columns, _), filters = x.shape, kernel.shape[-1]
    down, across, clips = -(-rows // 4), -(-columns // 4), _clips_in_part(x, kernel)
    weights = _transformed(OF_KERNEL, tf.reshape(kernel, (9, -1, filters)))

    def add_part(first: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
        products = _transformed(OF_INPUT, _tiles(x[first : first + clips], margin=1)) @ weights
        y = tf.reshape(_transformed(OF_OUTPUT.T, products), (4, 4, -1, down, across, filters))
        y = tf.reshape(tf.transpose(y, (2, 3, 0, 4, 1, 5)), (-1, 4 * down, 4 * across, filters))
        return first + clips, parts.write(first // clips, y[:, :rows, :columns])

    shape = (None, rows, columns, filters)
    parts = tf.TensorArray(x.dtype, 0, dynamic_size=True, element_shape=shape, infer_shape=False)
    stop = tf.maximum(tf.shape(x)[0], 1)
    _, parts = tf.while_loop(lambda first, _: first < stop, add_part, (0, parts), parallel_iterations=1)
    return tf.reshape(parts.concat(), (-1, rows, columns, filters))


def _kernel_gradient(x: Tensor, kernel: Tensor, upstream: Tensor) -> Tensor:
    import tensorflow as tf

    clips = _clips_in_part(x, kernel)

    def add_part(first: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
        inputs = _transformed(OF_INPUT, _tiles(x[first : first + clips], margin=1))
        outputs = _transformed(OF_OUTPUT, _tiles(upstream[first : first + clips], margin=0))
        term = _transformed(OF_KERNEL.T, tf.matmul(inputs, outputs, transpose_a=True))
        return first + clips, total + tf.reshape(term, kernel.shape)

    start = (0, tf.zeros_like(kernel))
    return tf.while_loop(lambda first, _: first < tf.shape(x)[0], add_part, start, parallel_iterations=1)[1]


def winograd_conv(x: Tensor, kernel: Tensor) -> Tensor:
    """The convolution of float32 maps with a 3x3 kernel, at stride 1 and with "same" padding."""
    import tensorflow as tf

    @ops.custom_gradient
    def run(x: Tensor, kernel: Tensor) -> tuple[Tensor, Callable]:
        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
            upstream = tf.reshape(upstream, (-1, *x.shape[1:3], kernel.shape[-1]))
            turned = tf.transpose(kernel[::-1, ::-1], (0, 1, 3, 2))
            return _convolve(upstream, turned), _kernel_gradient(x, kernel, upstream)

        return _convolve(x, kernel), gradient

    return run(x, tf.convert_to_tensor(kernel))  # a custom gradient takes no variable
