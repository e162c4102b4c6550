"""Sequences of unequal length as one matrix of rows, step after step, and a scan over those steps.

TensorFlow lets shapes change from step to step, so each step holds only the clips that have not ended. JAX compiles
fixed shapes, so there each step holds every clip, and the rows of ended ones are computed and never read.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

RAGGED = keras.backend.backend() == "tensorflow"

Step = Callable[[Sequence[Any], Sequence[Any]], tuple[Sequence[Any], Sequence[Any]]]


class Packing:
    """Where each frame of a right-padded batch lies among the packed rows. Within a step, longer clips come first."""

    def __init__(self, lengths: Any, steps: Any) -> None:
        self.steps = steps
        self.lengths = ops.clip(ops.cast(lengths, "int32"), 1, steps)
        order = ops.argsort(-self.lengths)
        self._rank = ops.argsort(order)
        batch = ops.shape(lengths)[0]
        if RAGGED:
            running = ops.arange(ops.max(self.lengths))[:, None] < ops.take(self.lengths, order)
            self.counts = ops.sum(ops.cast(running, "int32"), axis=1)
            self._step, rank = ops.nonzero(running)
        else:
            self.counts = ops.full((steps,), batch, "int32")
            self._step, rank = ops.arange(steps * batch) // batch, ops.arange(steps * batch) % batch
        self._clip = ops.take(order, rank)
        self.offsets = ops.cumsum(self.counts) - self.counts

    def _time(self, step: Any, lengths: Any, backwards: bool) -> Any:
        """The frame read at `step`, which is also the step at which that frame is read. It is never padding."""
        step = ops.minimum(step, lengths - 1)
        return lengths - 1 - step if backwards else step

    def pack(self, x: Any, backwards: bool) -> Any:
        """(batch, steps, width) to (rows, width), each clip from its last real frame if `backwards`."""
        time = self._time(self._step, ops.take(self.lengths, self._clip), backwards)
        return ops.take(ops.reshape(x, (-1, x.shape[-1])), self._clip * self.steps + time, axis=0)

    def unpack(self, rows: Any, backwards: bool) -> Any:
        """The inverse of `pack`, with zeros as padding."""
        time, lengths = ops.arange(self.steps)[None], self.lengths[:, None]
        index = ops.take(self.offsets, self._time(time, lengths, backwards)) + self._rank[:, None]
        return ops.take(rows, index, axis=0) * ops.cast(time < lengths, rows.dtype)[..., None]

    def last(self, rows: Any) -> Any:
        """Each clip's row at its final step, (batch, width)."""
        return ops.take(rows, ops.take(self.offsets, self.lengths - 1) + self._rank, axis=0)

    def mean(self, rows: Any) -> Any:
        """The mean of each clip's rows, (batch, width)."""
        lengths = self.lengths[:, None]
        own = ops.logical_and(ops.equal(ops.arange(ops.shape(lengths)[0])[:, None], self._clip), self._step < lengths)
        total = ops.cast(ops.matmul(ops.cast(own, rows.dtype), rows), "float32")
        return ops.cast(total / ops.cast(lengths, "float32"), rows.dtype)

    def scan(self, step: Step, state: Sequence[tuple[int, str]], xs: Sequence[Any], reverse: bool = False) -> list[Any]:
        """Run `state, ys = step(state, xs)` over the steps of packed `xs`, and return the packed `ys`.

        `state` gives the width and type of each state. A clip's state is zero at the first step that it is part of.
        """
        return (self._ragged_scan if RAGGED else self._padded_scan)(step, state, xs, reverse)

    def _padded_scan(self, step: Step, state: Sequence[tuple[int, str]], xs: Sequence[Any], reverse: bool) -> list[Any]:
        batch = self.lengths.shape[0]
        start = [ops.zeros((batch, width), dtype) for width, dtype in state]
        _, ys = ops.scan(step, start, [ops.reshape(x, (self.steps, batch, -1)) for x in xs], reverse=reverse)
        return [ops.reshape(y, (self.steps * batch, -1)) for y in ys]

    def _ragged_scan(self, step: Step, state: Sequence[tuple[int, str]], xs: Sequence[Any], reverse: bool) -> list[Any]:
        import tensorflow as tf

        steps, xs = tf.size(self.counts), [tf.convert_to_tensor(x) for x in xs]

        def advance(i: Any, carried: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
            t = steps - 1 - i if reverse else i
            first, count = self.offsets[t], self.counts[t]
            if reverse:
                carried = [tf.pad(s, [[0, count - tf.shape(s)[0]], [0, 0]]) for s in carried]
            return step([s[:count] for s in carried], [x[first : first + count] for x in xs])

        def body(i: Any, carried: Sequence[Any], arrays: list[Any]) -> tuple:
            carried, ys = advance(i, carried)
            t = steps - 1 - i if reverse else i
            return i + 1, carried, [array.write(t, y) for array, y in zip(arrays, ys, strict=True)]

        # The first step runs outside the loop, which shows the types and widths of what the steps give.
        carried, ys = advance(0, [tf.zeros((self.counts[-1 if reverse else 0], w), dtype) for w, dtype in state])
        arrays = [
            tf.TensorArray(y.dtype, steps, element_shape=(None, y.shape[1]), infer_shape=False).write(
                steps - 1 if reverse else 0, y
            )
            for y in ys
        ]
        shapes = ((), [(None, width) for width, _ in state], [None] * len(ys))
        shapes = (tf.TensorShape(()), [tf.TensorShape(s) for s in shapes[1]], [tf.TensorShape(None)] * len(ys))
        *_, arrays = tf.while_loop(lambda i, *_: i < steps, body, (1, carried, arrays), shapes, parallel_iterations=1)
        return [tf.ensure_shape(array.concat(), (None, y.shape[1])) for array, y in zip(arrays, ys, strict=True)]
