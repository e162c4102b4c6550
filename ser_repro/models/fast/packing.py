"""Sequences of unequal length as one matrix of rows, step after step, and a loop over those steps.

TensorFlow lets shapes change from step to step, so there a step holds only the clips that have not ended. JAX compiles
fixed shapes, so there a step holds every clip, and the rows of ended ones are computed but never read. Blocks of steps
in which all clips have ended are skipped.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from keras import ops

from ser_repro.models.fast.choice import TENSORFLOW
from ser_repro.models.tensors import Tensor

# The width and the type of each of some tensors that have a row per clip.
type Specs = Sequence[tuple[int, str]]
type Record = Any  # one tensor for each step, in the back end's container
# From a step's number and the state before it, to the state after it and the tensors to record.
type Step = Callable[[Tensor, list[Tensor]], tuple[list[Tensor], list[Tensor]]]
# From a step's number, the state and what was recorded there, to the next state and what to record instead.
type StepBack = Callable[[Tensor, list[Tensor], Tensor], tuple[list[Tensor], Tensor]]
# From a span of the packed rows and what was recorded there, to new rows and to a term of a sum.
type Stretch = Callable[..., tuple[Tensor, Tensor]]

STRETCH_BYTES = 2**26
BLOCK_STEPS = 32  # a GPU waits for the CPU wherever a loop may end, so that is not asked at every step


class Packing(ABC):
    """Where each frame of a right-padded batch lies among the packed rows. Within a step, longer clips come first."""

    def __init__(self, lengths: Tensor, steps: Tensor) -> None:
        self._steps = steps
        self._lengths = lengths
        order = ops.argsort(-self._lengths)
        self._rank = ops.argsort(order)
        self._counts, self._row_step, row_rank = self._lay_out(ops.take(self._lengths, order))
        self._row_clip = ops.take(order, row_rank)
        self._offsets = ops.cumsum(self._counts) - self._counts

    @abstractmethod
    def _lay_out(self, falling_lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """How many rows each step has; and, for each row, its step and its place within that step."""

    @abstractmethod
    def at(self, rows: Tensor, step: Tensor) -> Tensor:
        """The packed rows of one step."""

    @abstractmethod
    def scan(self, body: Step, state: Specs, records: Specs) -> list[Record]:
        """Run `body` on every step, from a state of zeros, and return its records."""

    @abstractmethod
    def rewind(self, body: StepBack, state: Specs, record: Record) -> Record:
        """Run `body` from the last step to the first, replacing a record as it goes. Each clip's state starts at 0."""

    @abstractmethod
    def recall(self, record: Record, step: Tensor) -> Tensor:
        """What `scan` recorded at one step."""

    @abstractmethod
    def join(self, record: Record) -> Tensor:
        """What `scan` recorded at all steps, as packed rows."""

    def in_stretches(self, function: Stretch, *records: Record) -> tuple[Tensor, Tensor]:
        """`function` on spans that cover the records. Its rows are joined, and its terms summed."""
        return function(slice(None), *map(self.join, records))

    @abstractmethod
    def each(self, function: Callable[..., Tensor], *arguments: Sequence[Tensor]) -> list[Tensor]:
        """`map` for independent scans, in the way that lets the back end run them side by side."""

    def pack(self, x: Tensor, backwards: bool) -> Tensor:
        """(batch, steps, width) to (rows, width), each clip from its last real frame if `backwards`."""
        frame = _frame(self._row_step, ops.take(self._lengths, self._row_clip), backwards)
        return ops.take(ops.reshape(x, (-1, x.shape[-1])), self._row_clip * self._steps + frame, axis=0)

    def unpack(self, rows: Tensor, backwards: bool) -> Tensor:
        """The inverse of `pack`, with zeros as padding."""
        time, lengths = ops.arange(self._steps, dtype="int32")[None], self._lengths[:, None]
        index = ops.take(self._offsets, _frame(time, lengths, backwards)) + self._rank[:, None]
        return ops.take(rows, index, axis=0) * ops.cast(time < lengths, rows.dtype)[..., None]

    def last(self, rows: Tensor) -> Tensor:
        """Each clip's row at its final step, (batch, width)."""
        return ops.take(rows, ops.take(self._offsets, self._lengths - 1) + self._rank, axis=0)

    def mean(self, rows: Tensor) -> Tensor:
        """The mean of each clip's rows, (batch, width)."""
        lengths = self._lengths[:, None]
        clips = ops.arange(ops.shape(lengths)[0], dtype="int32")[:, None]
        own = ops.logical_and(ops.equal(clips, self._row_clip), self._row_step < lengths)
        total = ops.cast(ops.matmul(ops.cast(own, rows.dtype), rows), "float32")
        return ops.cast(total / ops.cast(lengths, "float32"), rows.dtype)


def _frame(step: Tensor, lengths: Tensor, backwards: bool) -> Tensor:
    """The frame read at `step`, never one of padding. Given a frame instead, this is the step that reads it."""
    step = ops.minimum(step, lengths - 1)
    return lengths - 1 - step if backwards else step


class _Padded(Packing):
    def _lay_out(self, falling_lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (self._batch,) = falling_lengths.shape
        self._longest = falling_lengths[0]
        block_steps = self._steps if self._steps % BLOCK_STEPS else BLOCK_STEPS
        self._blocks = ops.reshape(ops.arange(self._steps), (-1, block_steps))
        row = ops.arange(self._steps * self._batch)
        return ops.full((self._steps,), self._batch, "int32"), row // self._batch, row % self._batch

    def at(self, rows: Tensor, step: Tensor) -> Tensor:
        return ops.slice(rows, (step * self._batch, 0), (self._batch, rows.shape[1]))

    def _zeros(self, state: Specs) -> list[Tensor]:
        return [ops.zeros((self._batch, width), dtype) for width, dtype in state]

    def scan(self, body: Step, state: Specs, records: Specs) -> list[Record]:
        def block(carried: list[Tensor], steps: Tensor) -> tuple[list[Tensor], list[Tensor]]:
            return ops.cond(
                steps[0] < self._longest,
                lambda: ops.scan(lambda carried, step: body(step, carried), carried, steps),
                lambda: (carried, [ops.zeros((len(steps), self._batch, width), dtype) for width, dtype in records]),
            )

        return ops.scan(block, self._zeros(state), self._blocks)[1]

    def rewind(self, body: StepBack, state: Specs, record: Record) -> Record:
        def block(carried: list[Tensor], recorded: tuple[Tensor, Tensor]) -> tuple[list[Tensor], Tensor]:
            steps, rows = recorded
            return ops.cond(
                steps[0] < self._longest,
                lambda: ops.scan(lambda carried, x: body(x[0], carried, x[1]), carried, recorded, reverse=True),
                lambda: (carried, ops.zeros_like(rows)),
            )

        return ops.scan(block, self._zeros(state), (self._blocks, record), reverse=True)[1]

    def recall(self, record: Record, step: Tensor) -> Tensor:
        return self.at(self.join(record), step)

    def join(self, record: Record) -> Tensor:
        return ops.reshape(record, (-1, record.shape[-1]))

    def each(self, function: Callable[..., Tensor], *arguments: Sequence[Tensor]) -> list[Tensor]:
        stacked = tuple(ops.stack(argument) for argument in arguments)
        return ops.unstack(ops.vectorized_map(lambda one: function(*one), stacked))


def _record_of(steps: Tensor, width: int, dtype: str) -> Record:
    import tensorflow as tf

    return tf.TensorArray(dtype, steps, element_shape=(None, width), infer_shape=False)


class _Ragged(Packing):
    def _lay_out(self, falling_lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        running = ops.arange(falling_lengths[0], dtype="int32")[:, None] < falling_lengths
        step, rank = ops.nonzero(running)
        return ops.sum(ops.cast(running, "int32"), axis=1), step, rank

    def at(self, rows: Tensor, step: Tensor) -> Tensor:
        return rows[self._offsets[step] : self._offsets[step] + self._counts[step]]

    def scan(self, body: Step, state: Specs, records: Specs) -> list[Record]:
        import tensorflow as tf

        def advance(step: Tensor, carried: list[Tensor], arrays: list[Record]) -> tuple[list[Tensor], list[Tensor]]:
            carried, recorded = body(step, [s[: self._counts[step]] for s in carried])
            return carried, [array.write(step, y) for array, y in zip(arrays, recorded, strict=True)]

        steps = tf.size(self._counts)
        arrays = [_record_of(steps, width, dtype) for width, dtype in records]
        return self._loop(advance, state, arrays, self._counts[0])

    def rewind(self, body: StepBack, state: Specs, record: Record) -> Record:
        def retreat(done: Tensor, carried: list[Tensor], arrays: list[Record]) -> tuple[list[Tensor], list[Tensor]]:
            step = ops.size(self._counts) - 1 - done
            carried = [ops.pad(s, [[0, self._counts[step] - ops.shape(s)[0]], [0, 0]]) for s in carried]
            carried, replacement = body(step, carried, arrays[0].read(step))
            return carried, [arrays[0].write(step, replacement)]

        return self._loop(retreat, state, [record], self._counts[-1])[0]

    def _loop(self, body: Callable[..., Tensor], state: Specs, arrays: list[Record], clips: Tensor) -> list[Record]:
        import tensorflow as tf

        start = (0, [tf.zeros((clips, width), dtype) for width, dtype in state], arrays)
        shapes = (tf.TensorShape(()), [tf.TensorShape((None, width)) for width, _ in state], [None] * len(arrays))
        steps = tf.size(self._counts)
        return tf.while_loop(lambda i, *_: i < steps, lambda i, *rest: (i + 1, *body(i, *rest)), start, shapes, 1)[-1]

    def recall(self, record: Record, step: Tensor) -> Tensor:
        return record.read(step)

    def join(self, record: Record) -> Tensor:
        return ops.reshape(record.concat(), (-1, record.element_shape[1]))

    def in_stretches(self, function: Stretch, *records: Record) -> tuple[Tensor, Tensor]:
        """Joined whole, the records of a wide LSTM would be in memory twice."""
        import tensorflow as tf

        steps = tf.size(self._counts)
        rows = max(STRETCH_BYTES // max(record.element_shape[1] * record.dtype.size for record in records), 1)

        def joined(record: Record, first: Tensor, stop: Tensor) -> Tensor:
            _, part = tf.while_loop(
                lambda step, _: step < stop,
                lambda step, part: (step + 1, part.write(step - first, record.read(step))),
                (first, _record_of(stop - first, record.element_shape[1], record.dtype)),
            )
            return self.join(part)

        def stretch(first: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            start = self._offsets[first]
            stop = tf.searchsorted(self._offsets, [start + rows])[0]
            span = slice(start, self._offsets[stop - 1] + self._counts[stop - 1])
            return stop, *function(span, *(joined(record, first, stop) for record in records))

        def extend(first: Tensor, done: Tensor, total: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            stop, more, term = stretch(first)
            return stop, tf.concat([done, more], 0), total + term

        _, done, total = tf.while_loop(lambda first, *_: first < steps, extend, stretch(0), parallel_iterations=1)
        return done, total

    def each(self, function: Callable[..., Tensor], *arguments: Sequence[Tensor]) -> list[Tensor]:
        return list(map(function, *arguments))


def packing_of(lengths: Tensor, steps: Tensor) -> Packing:
    """The back end's packing of clips of these lengths, each from 1 to `steps`."""
    return (_Ragged if TENSORFLOW else _Padded)(lengths, steps)
