"""An LSTM's loop in a form that every export format runs.

Keras's loop keeps lists of tensors, for which TFLite has no operations of its own.
"""

import keras

from ser_repro.models.tensors import Tensor


def portable_lstm(lstm: keras.layers.LSTM, frames: Tensor, real: Tensor, pooling: str | None) -> Tensor:
    """One direction of `PackedLSTM`, from the cell of `lstm`. `real` is true at the frames that are not padding."""
    import tensorflow as tf

    batch, steps = tf.shape(frames)[0], tf.shape(frames)[1]
    zeros = tf.zeros((batch, lstm.units), frames.dtype)

    def advance(step: Tensor, state: list[Tensor], outputs: Tensor) -> tuple[Tensor, list[Tensor], Tensor]:
        time = steps - 1 - step if lstm.go_backwards else step
        is_real = tf.gather(real, [time], axis=1)
        output, new_state = lstm.cell(tf.gather(frames, time, axis=1), state)
        output = tf.cast(tf.where(is_real, output, zeros), "float32")
        state = [tf.where(is_real, new, old) for new, old in zip(new_state, state, strict=True)]
        outputs = outputs + output if pooling else tf.tensor_scatter_nd_update(outputs, [[time]], output[None])
        return step + 1, state, outputs

    outputs = tf.zeros((batch, lstm.units) if pooling else (steps, batch, lstm.units))
    _, (last, _), outputs = tf.while_loop(lambda step, *_: step < steps, advance, (0, [zeros, zeros], outputs))
    if pooling == "last":
        return last
    if pooling == "mean":
        return tf.cast(outputs / tf.reduce_sum(tf.cast(real, "float32"), axis=1, keepdims=True), frames.dtype)
    return tf.cast(tf.transpose(outputs, (1, 0, 2)), frames.dtype)
