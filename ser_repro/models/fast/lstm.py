"""An LSTM for right-padded batches that equals Keras's and does far less work."""

from collections.abc import Callable
from functools import partial

import keras
import numpy as np
import scipy.linalg
from keras import layers, ops

from ser_repro.models.fast.bias import with_bias_input
from ser_repro.models.fast.choice import JAX
from ser_repro.models.fast.packing import Packing, packing_of
from ser_repro.models.tensors import Tensor

ALIGNMENT = 8  # a GPU's matrix units want widths that are multiples of this


class WideOrthogonal(keras.initializers.Orthogonal):
    """Keras's orthogonal distribution for a matrix much wider than tall, several times faster.

    The Cholesky factor of the Gram matrix is the R of the QR decomposition with a positive diagonal. A wide Gaussian
    matrix is so well conditioned that this route loses no accuracy.
    """

    def __call__(self, shape: tuple[int, int], dtype: str | None = None) -> Tensor:
        gaussian = np.random.default_rng(self.seed).standard_normal(shape, dtype=np.float32)
        factor = scipy.linalg.cholesky(gaussian @ gaussian.T, lower=True, check_finite=False)
        inverse, _ = scipy.linalg.lapack.strtri(factor, lower=True)
        return ops.convert_to_tensor(inverse @ gaussian, dtype)


def _product_with(matrix: Tensor) -> Callable[[Tensor], Tensor]:
    """`rows @ matrix` for a few rows at a time, with the matrix laid out once in the way that the CPU reads fastest."""
    if keras.backend.standardize_dtype(matrix.dtype) == "float32":
        return lambda rows: ops.matmul(rows, matrix)
    transposed = ops.transpose(matrix)[None]
    return lambda rows: ops.einsum("bik,bjk->bij", rows[None], transposed)[0]


def _gates(z: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The input, forget, candidate and output gates, in float32."""
    units = z.shape[1] // 4
    i, f, g, o = (ops.cast(z[:, k * units : (k + 1) * units], "float32") for k in range(4))
    return ops.sigmoid(i), ops.sigmoid(f), ops.tanh(g), ops.sigmoid(o)


def _cell_gradient(z: Tensor, c: Tensor, dh: Tensor, dc: Tensor) -> tuple[Tensor, Tensor]:
    """One step back: the gradients of the gates' input `z` and of the cell state `c` before the step."""
    i, f, g, o = _gates(z)
    kept, added = f * c, i * g
    squashed = ops.tanh(kept + added)
    h = o * squashed
    dc = dc + dh * (o - h * squashed)
    dz = [dc * added * (1 - i), dc * kept * (1 - f), dc * (i - added * g), dh * h * (1 - o)]
    return ops.concatenate([ops.cast(part, z.dtype) for part in dz], axis=1), dc * f


def _recur(packing: Packing, inputs: Tensor, kernel: Tensor, recurrent: Tensor) -> Tensor:
    """The packed outputs of one direction, whose gates' input is inputs @ kernel + h @ recurrent.

    Automatic differentiation would add to the weights' gradient at every step, reading and writing the whole matrix
    each time. Here the loop only carries the state's gradient back, and a few large products follow it.
    """
    units, dtype = recurrent.shape[0], inputs.dtype
    h_spec, _ = carried = (units, dtype), (units, "float32")

    @ops.custom_gradient
    def run(inputs: Tensor, kernel: Tensor, recurrent: Tensor) -> tuple[Tensor, Callable]:
        to_gates = _product_with(ops.concatenate([recurrent, kernel]))

        def forward(step: Tensor, state: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            z = to_gates(ops.concatenate([state[0], packing.at(inputs, step)], axis=1))
            i, f, g, o = _gates(z)
            c = f * state[1] + i * g
            h = ops.cast(o * ops.tanh(c), dtype)
            return [h, c], [h, z, *state]

        hs, zs, hs_before, cs_before = packing.scan(forward, carried, [h_spec, (4 * units, dtype), *carried])

        def gradient(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            upstream = ops.reshape(upstream, (-1, units))  # TensorFlow hands over a gather's gradient as slices.
            from_gates = _product_with(ops.transpose(recurrent))

            def backward(step: Tensor, state: list[Tensor], z: Tensor) -> tuple[list[Tensor], Tensor]:
                dh = ops.cast(state[0], "float32") + ops.cast(packing.at(upstream, step), "float32")
                dz, dc = _cell_gradient(z, packing.recall(cs_before, step), dh, state[1])
                return [from_gates(dz), dc], dz

            def through_weights(span: slice, dz: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
                joined = ops.concatenate([h, inputs[span]], axis=1)
                return ops.matmul(dz, ops.transpose(kernel)), ops.matmul(ops.transpose(joined), dz)

            dzs = packing.rewind(backward, carried, zs)
            of_inputs, of_weights = packing.in_stretches(through_weights, dzs, hs_before)
            return of_inputs, of_weights[units:], of_weights[:units]

        return packing.join(hs), gradient

    return run(inputs, kernel, recurrent)


def packed_lstm(frames: Tensor, length: Tensor, directions: list[layers.LSTM], pooling: str | None) -> list[Tensor]:
    """The output of each direction of `PackedLSTM`, from the weights of these stock layers."""
    packing = packing_of(length, ops.shape(frames)[1])
    frames = with_bias_input(frames)
    spare = -frames.shape[-1] % ALIGNMENT if JAX else 0
    frames = ops.pad(frames, [(0, 0), (0, 0), (0, spare)])
    inputs, kernels, recurrents = [], [], []
    for lstm in directions:
        cell = lstm.cell
        inputs.append(packing.pack(frames, lstm.go_backwards))
        kernels.append(ops.pad(ops.concatenate([cell.kernel, cell.bias[None]]), [(0, spare), (0, 0)]))
        recurrents.append(ops.reshape(cell.recurrent_kernel, (lstm.units, -1)))  # a custom gradient takes no variable
    rows = packing.each(partial(_recur, packing), inputs, kernels, recurrents)
    if pooling is None:
        return [packing.unpack(one, lstm.go_backwards) for one, lstm in zip(rows, directions, strict=True)]
    return list(map(packing.last if pooling == "last" else packing.mean, rows))
