"""An LSTM for right-padded batches that equals Keras's and does far less work."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import scipy.linalg
from keras import ops

from ser_repro.models.layers.packing import RAGGED, Packing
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


def _recur(packing: Packing, projected: Any, recurrent: Any) -> Any:
    """The packed outputs of one direction, from its packed input projections."""
    units, dtype = recurrent.shape[0], keras.backend.standardize_dtype(projected.dtype)
    state = [(units, dtype), (units, "float32")]

    @ops.custom_gradient
    def run(projected: Any, recurrent: Any) -> tuple[Any, Any]:
        def forward(state: Sequence[Any], xs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
            h, c = state
            z = xs[0] + ops.matmul(h, recurrent)
            i, f, g, o = ops.split(ops.cast(z, "float32"), 4, axis=1)
            new_c = ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g)
            new_h = ops.cast(ops.sigmoid(o) * ops.tanh(new_c), dtype)
            return [new_h, new_c], [new_h, h, c, z]

        outputs, previous_h, previous_c, zs = packing.scan(forward, state, [projected])

        def gradient(upstream: Any) -> tuple[Any, Any]:
            transposed = ops.transpose(recurrent)

            def backward(state: Sequence[Any], xs: Sequence[Any]) -> tuple[list[Any], list[Any]]:
                (dh, dc), (d_output, c, z) = state, xs
                i, f, g, o = ops.split(ops.cast(z, "float32"), 4, axis=1)
                i, f, g, o = ops.sigmoid(i), ops.sigmoid(f), ops.tanh(g), ops.sigmoid(o)
                squashed = ops.tanh(f * c + i * g)
                dh = ops.cast(dh, "float32") + ops.cast(d_output, "float32")
                dc = dc + dh * o * (1 - squashed * squashed)
                dz = [dc * g * i * (1 - i), dc * c * f * (1 - f), dc * i * (1 - g * g), dh * squashed * o * (1 - o)]
                dz = ops.cast(ops.concatenate(dz, axis=1), dtype)
                return [ops.matmul(dz, transposed), dc * f], [dz]

            (dz,) = packing.scan(backward, state, [upstream, previous_c, zs], reverse=True)
            return dz, ops.matmul(ops.transpose(previous_h), dz)

        return outputs, gradient

    return run(projected, ops.convert_to_tensor(recurrent))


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
        packing = Packing(ops.full((batch,), steps, "int32") if length is None else length, steps)
        outputs = [self._direction(packing, frames, False, *self.weights[:3])]
        if self.merge:
            outputs.append(self._direction(packing, frames, True, *self.weights[3:]))
        return ops.add(*outputs) if self.merge == "sum" else ops.concatenate(outputs, axis=-1)

    def _direction(self, packing: Packing, frames: Any, backwards: bool, kernel: Any, recurrent: Any, bias: Any) -> Any:
        rows = _recur(packing, ops.matmul(packing.pack(frames, backwards), kernel) + bias, recurrent)
        if self.pooling is None:
            return packing.unpack(rows, backwards)
        return packing.last(rows) if self.pooling == "last" else packing.mean(rows)

    def compute_output_shape(self, frames_shape: tuple) -> tuple:
        return (*frames_shape[: 1 if self.pooling else 2], self.units * (2 if self.merge == "concat" else 1))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "merge": self.merge, "pooling": self.pooling}
