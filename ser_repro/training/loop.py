"""The one training loop."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field

import keras
import numpy as np

from ser_repro import progress
from ser_repro.models import PackedLSTM, fast
from ser_repro.models.tensors import Tensor
from ser_repro.training.batches import Batches
from ser_repro.training.checkpoint import Checkpoint


@dataclass
class Position:
    """How far a training has come."""

    epoch: int = 0
    step: int = 0
    loss: float = 0.0  # these three are sums over the epoch so far
    right: float = 0.0
    seen: int = 0
    best_epoch: int = 0
    curves: dict[str, list[float]] = field(default_factory=dict)

    def add_batch(self, loss: float, accuracy: float, examples: int) -> None:
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is not finite in epoch {self.epoch + 1}; lower learning_rate")
        self.step += 1
        self.loss += loss * examples
        self.right += accuracy * examples
        self.seen += examples

    def logs(self) -> dict[str, float]:
        """The epoch's means so far, under Keras's names."""
        return {"loss": self.loss / self.seen, "accuracy": self.right / self.seen}

    def note(self, curve: str, value: float) -> None:
        self.curves.setdefault(curve, []).append(round(value, 4))

    def next_epoch(self) -> "Position":
        return Position(self.epoch + 1, best_epoch=self.best_epoch, curves=self.curves)


def _assign(variables: Sequence[keras.Variable], values: Iterable[Tensor]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _copies(variables: Sequence[keras.Variable]) -> Iterator[Tensor]:
    """JAX's next step reuses a variable's memory, so a second name for it would not keep its values."""
    return (keras.ops.copy(variable.value) for variable in variables)


def view_of(variable: keras.Variable) -> np.ndarray:
    """A variable's values, without a copy on the CPU. NumPy copies a variable, and shares a tensor's memory."""
    return np.asarray(keras.ops.stop_gradient(variable.value))


def _least_frames(model: keras.Model, batches: Batches) -> int:
    """How far every batch is padded. Only `PackedLSTM` is known to skip padding, and to be deaf to it."""
    skips_padding = any(isinstance(layer, PackedLSTM) for layer in model.layers)
    return max(batches.lengths) if skips_padding and fast.one_shape_pays() else 0


def train(
    model: keras.Model,
    batches: Batches,
    *,
    epochs: int,
    validate: Callable[[], dict[str, float]] | None,
    after_epoch: Callable[[int], None],
    checkpoint: Checkpoint | None,
    class_weights: np.ndarray | None,
    callbacks: Sequence[keras.callbacks.Callback],
) -> Position:
    """Train a compiled model. With `validate`, it ends with the weights of the epoch that had the best "val_UA"."""
    best = [keras.Variable(v, dtype=v.dtype, trainable=False) for v in _copies(model.variables)] if validate else []
    state = [*model.variables, *model.optimizer.variables, *best]
    at = Position()
    if checkpoint and (saved := checkpoint.progress()):
        _assign(state, checkpoint.arrays())
        at = Position(**saved)
    steps = len(batches.order(0))
    least_frames = _least_frames(model, batches)
    hooks = keras.callbacks.CallbackList(list(callbacks), model=model, epochs=epochs, steps=steps, verbose=0)
    model.stop_training = False
    hooks.on_train_begin()
    with progress.bar("Training", (epochs - at.epoch) * steps - at.step) as advance:
        while at.epoch < epochs and not model.stop_training:
            hooks.on_epoch_begin(at.epoch)
            for inputs, targets in batches.feed(at.epoch, at.step, least_frames):
                hooks.on_train_batch_begin(at.step)
                model.reset_metrics()  # before Keras 3.15, `train_on_batch` gives running means
                weights = None if class_weights is None else class_weights[targets]
                found = model.train_on_batch(inputs, targets, weights, return_dict=True)
                at.add_batch(float(found["loss"]), float(found["accuracy"]), len(targets))
                hooks.on_train_batch_end(at.step - 1, at.logs())
                if checkpoint and checkpoint.due():
                    checkpoint.save([view_of(variable) for variable in state], asdict(at))
                advance(1, f"Epoch {at.epoch + 1} of {epochs}, loss {at.logs()['loss']:.3f}")
            logs = at.logs()
            at.note("training loss", logs["loss"])
            at.note("training WA", 100 * logs["accuracy"])
            if validate:
                logs |= validate()
                at.note("validation UA", logs["val_UA"])
                if np.argmax(at.curves["validation UA"]) == at.epoch:
                    at.best_epoch = at.epoch + 1
                    _assign(best, _copies(model.variables))
            hooks.on_epoch_end(at.epoch, logs)
            at = at.next_epoch()
            after_epoch(at.epoch)
    hooks.on_train_end()
    if validate:
        _assign(model.variables, best)
    return at
