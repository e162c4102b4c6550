"""An LSTM for right-padded batches that equals Keras's and does far less work."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import scipy.linalg
from keras import ops

from ser_repro.models.layers.bias import with_bias_input
from ser_repro.models.layers.packing import RAGGED, Packing, packing_of
from ser_repro.models.options import check_choice, check_count


class WideOrthogonal(keras.initializers.Orthogonal):
    """Keras's orthogonal distribution for a matrix much wider than tall, several times faster.

    The Cholesky factor of the Gram matrix is the R of the QR decomposition with a positive diagonal. A wide Gaussian
    matrix is so well conditioned that this route loses no accuracy.
    """

    def __call__(self, shape: tuple[int, int], dtype: Any = None) -> Any:
        gaussian = np.random.default_rng(self.seed).standard_normal(shape, dtype=np.float32)
        factor = scipy.linalg.cholesky(gaussian @ gaussian.T, lower=True, check_finite=False)
        inverse, _ = scipy.linalg.lapack.strtri(factor, lower=True)
        return ops.convert_to_tensor(inverse @ gaussian, dtype)


def _product_with(matrix: Any) -> Callable[[Any], Any]:
    """`rows @ matrix` for a few rows at a time, with the matrix laid out once in the way that the CPU reads fastest."""
    if keras.backend.standardize_dtype(matrix.dtype) == "float32":
        return lambda rows: ops.matmul(rows, matrix)
    transposed = ops.transpose(matrix)[None]
    return lambda rows: ops.einsum("bik,bjk->bij", rows[None], transposed)[0]


def _gates(z: Any) -> tuple[Any, Any, Any, Any]:
    """The input, forget, candidate and output gates, in float32."""
    units = z.shape[1] // 4
    i, f, g, o = (ops.cast(z[:, k * units : (k + 1) * units], "float32") for k in range(4))
    return ops.sigmoid(i), ops.sigmoid(f), ops.tanh(g), ops.sigmoid(o)


def _cell_gradient(z: Any, c: Any, dh: Any, dc: Any) -> tuple[Any, Any]:
    """One step back: the gradients of the gates' input `z` and of the cell state `c` before the step."""
    i, f, g, o = _gates(z)
    kept, added = f * c, i * g
    squashed = ops.tanh(kept + added)
    h = o * squashed
    dc = dc + dh * (o - h * squashed)
    dz = [dc * added * (1 - i), dc * kept * (1 - f), dc * (i - added * g), dh * h * (1 - o)]
    return ops.concatenate([ops.cast(part, z.dtype) for part in dz], axis=1), dc * f


def _recur(packing: Packing, inputs: Any, kernel: Any, recurrent: Any) -> Any:
    """The packed outputs of one direction, whose gates' input is inputs @ kernel + h @ recurrent.

    Automatic differentiation would add to the weights' gradient at every step, reading and writing the whole matrix
    each time. Here the loop only carries the state's gradient back, and a few large products follow it.
    """
    units, dtype = recurrent.shape[0], inputs.dtype
    h_spec, _ = carried = (units, dtype), (units, "float32")

    @ops.custom_gradient
    def run(inputs: Any, kernel: Any, recurrent: Any) -> tuple[Any, Any]:
        to_gates = _product_with(ops.concatenate([recurrent, kernel]))

        def forward(step: Any, state: list[Any]) -> tuple[list[Any], list[Any]]:
            z = to_gates(ops.concatenate([state[0], packing.at(inputs, step)], axis=1))
            i, f, g, o = _gates(z)
            c = f * state[1] + i * g
            h = ops.cast(o * ops.tanh(c), dtype)
            return [h, c], [h, z, *state]

        hs, zs, hs_before, cs_before = packing.scan(forward, carried, [h_spec, (4 * units, dtype), *carried])

        def gradient(upstream: Any) -> tuple[Any, Any, Any]:
            upstream = ops.reshape(upstream, (-1, units))  # TensorFlow hands over a gather's gradient as slices.
            from_gates = _product_with(ops.transpose(recurrent))

            def backward(step: Any, state: list[Any], z: Any) -> tuple[list[Any], Any]:
                dh = ops.cast(state[0], "float32") + ops.cast(packing.at(upstream, step), "float32")
                dz, dc = _cell_gradient(z, packing.recall(cs_before, step), dh, state[1])
                return [from_gates(dz), dc], dz

            def through_weights(span: slice, dz: Any, h: Any) -> tuple[Any, Any]:
                joined = ops.concatenate([h, inputs[span]], axis=1)
                return ops.matmul(dz, ops.transpose(kernel)), ops.matmul(ops.transpose(joined), dz)

            dzs = packing.rewind(backward, carried, zs)
            of_inputs, of_weights = packing.in_stretches(through_weights, dzs, hs_before)
            return of_inputs, of_weights[units:], of_weights[:units]

        return packing.join(hs), gradient

    return run(inputs, kernel, recurrent)


@keras.saving.register_keras_serializable("ser_repro")
class PackedLSTM(keras.layers.Layer):
    """`LSTM` or `Bidirectional(LSTM)` at Keras's defaults, with the same list of weights.

    Call it on right-padded frames, (batch, steps, width), and optionally each clip's length, (batch,). Padding is never
    read. A length is brought within 1 and `steps`.

    Args:
        units: The width of one direction.
        merge: How two directions combine, "sum" or "concat". None runs forwards only.
        pooling: "last" gives each direction's final output, "mean" the mean over the real frames, and None every step.
    """

    def __init__(self, units: int, *, merge: str | None = "sum", pooling: str | None = "last", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_count("units", units)
        check_choice("merge", merge, ("sum", "concat", None))
        check_choice("pooling", pooling, ("last", "mean", None))
        self.units, self.merge, self.pooling = units, merge, pooling
        self.supports_jit = not RAGGED

    def build(self, frames_shape: tuple) -> None:
        def unit_forget_bias(shape: tuple, dtype: Any = None) -> Any:
            return ops.convert_to_tensor(np.repeat([0.0, 1.0, 0.0, 0.0], self.units), dtype)

        gates = 4 * self.units
        for name in ("forward", "backward") if self.merge else ("forward",):
            self.add_weight(shape=(frames_shape[-1], gates), initializer="glorot_uniform", name=f"{name}_kernel")
            self.add_weight(shape=(self.units, gates), initializer=WideOrthogonal(), name=f"{name}_recurrent_kernel")
            self.add_weight(shape=(gates,), initializer=unit_forget_bias, name=f"{name}_bias")

    def call(self, frames: Any, length: Any = None) -> Any:
        batch, steps, _ = ops.shape(frames)
        packing = packing_of(ops.full((batch,), steps, "int32") if length is None else length, steps)
        inputs, kernels, recurrents = [], [], []
        for direction in range(2 if self.merge else 1):
            kernel, recurrent, bias = self.weights[3 * direction : 3 * direction + 3]
            inputs.append(packing.pack(with_bias_input(frames), backwards=direction == 1))
            kernels.append(ops.concatenate([kernel, bias[None]]))
            recurrents.append(ops.reshape(recurrent, recurrent.shape))  # a custom gradient takes no variable
        rows = packing.each(partial(_recur, packing), inputs, kernels, recurrents)
        outputs = [self._pool(packing, one, backwards=direction == 1) for direction, one in enumerate(rows)]
        return ops.add(*outputs) if self.merge == "sum" else ops.concatenate(outputs, axis=-1)

    def _pool(self, packing: Packing, rows: Any, backwards: bool) -> Any:
        if self.pooling is None:
            return packing.unpack(rows, backwards)
        return packing.last(rows) if self.pooling == "last" else packing.mean(rows)

    def compute_output_shape(self, frames_shape: tuple) -> tuple:
        return (*frames_shape[: 1 if self.pooling else 2], self.units * (2 if self.merge == "concat" else 1))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "merge": self.merge, "pooling": self.pooling}
