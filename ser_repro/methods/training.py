"""The one training loop."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ser_repro import progress
from ser_repro.evaluation.metrics import unweighted_accuracy
from ser_repro.features.labelled import Arrays
from ser_repro.methods.batches import Batches
from ser_repro.methods.network import Network, Trained
from ser_repro.methods.optimizers import fused
from ser_repro.runtime import load_keras, releasing_graphs
from ser_repro.storage import seed_from
from ser_repro.training.task import Task

keras = load_keras()
_compiled: dict[Any, tuple[Any, list[Any]]] = {}  # at most one entry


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

    def note(self, curve: str, value: float) -> None:
        self.curves.setdefault(curve, []).append(round(value, 4))


@contextmanager
def _policy(name: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def _copy(values: list[Any], variables: list[Any]) -> None:
    for value, variable in zip(values, variables, strict=True):
        variable.assign(value)


def view_of(variable: Any) -> np.ndarray:
    """A variable's values, without a copy on the CPU. NumPy copies a variable, and shares a tensor's memory."""
    return np.asarray(keras.ops.stop_gradient(variable.value))


def _trainer(method: Network, fresh: Any, classes: int, arrays: Arrays) -> Any:
    """A compiled twin of `fresh` in the training precision. Folds share it, so that it is traced only once."""
    key = (method, tuple(tuple(variable.shape) for variable in fresh.variables))
    if key not in _compiled:
        _compiled.clear()
        gc.collect()
        with _policy("mixed_bfloat16" if method.precision == "bfloat16" else "float32"):
            model = method.build(classes, arrays)
        model.compile(
            fused(method.optimizer()),
            "sparse_categorical_crossentropy",
            metrics=["accuracy"],
            jit_compile=keras.backend.backend() == "jax",
        )
        model.optimizer.build(model.trainable_variables)
        # Slots start at zero, and only the small variables, such as the learning rate, at anything else.
        _compiled[key] = model, [np.array(v) if np.any(v) else None for v in model.optimizer.variables]
    model, initial = _compiled[key]
    _copy(fresh.variables, model.variables)
    for value, variable in zip(initial, model.optimizer.variables, strict=True):
        variable.assign(keras.ops.zeros(variable.shape, variable.dtype) if value is None else value)
    return model


@releasing_graphs()
def train(method: Network, task: Task) -> Trained:
    """Train in the method's precision. The result predicts in float32, on any machine."""
    arrays, details = method.measure(task)
    batches = Batches(method, task.train, arrays, seed_from("batches", task.seed))
    gc.collect()  # Keras models are cyclic, so the last fold's is still here
    keras.utils.set_random_seed(seed_from("weights", task.seed))
    build = _policy("float32")(partial(method.build, task.classes, arrays))
    kept = build()  # holds the starting weights, and from then on the best so far
    model = _trainer(method, kept, task.classes, arrays)
    if not method.needs_validation:
        del kept
        gc.collect()
    state = [*model.variables, *model.optimizer.variables, *(kept.variables if method.needs_validation else [])]
    at = Position()
    if task.checkpoint and (saved := task.checkpoint.progress()):
        _copy(task.checkpoint.arrays(), state)
        at = Position(**saved)

    current, steps = Trained(method, model, arrays), len(batches.order(0))
    with progress.bar(f"Training {method.name}", (method.epochs - at.epoch) * steps - at.step) as advance:
        while at.epoch < method.epochs:
            for inputs, targets in batches.feed(batches.order(at.epoch)[at.step :]):
                loss, accuracy = map(float, model.train_on_batch(inputs, targets))
                if not math.isfinite(loss):
                    raise FloatingPointError(f"the loss is not finite in epoch {at.epoch + 1}; lower learning_rate")
                at.step, at.seen = at.step + 1, at.seen + len(targets)
                at.loss, at.right = at.loss + loss * len(targets), at.right + accuracy * len(targets)
                if task.checkpoint and task.checkpoint.due():
                    task.checkpoint.save(list(map(view_of, state)), asdict(at))
                advance(1)
            at.note("training loss", at.loss / at.seen)
            at.note("training WA", 100 * at.right / at.seen)
            at = Position(at.epoch + 1, best_epoch=at.best_epoch, curves=at.curves)
            if method.needs_validation:
                predicted = current.probabilities(task.validation.features).argmax(1)
                at.note("validation UA", unweighted_accuracy(task.validation.targets, predicted))
                if np.argmax(at.curves["validation UA"]) + 1 == at.epoch:
                    at.best_epoch = at.epoch
                    _copy(model.variables, kept.variables)
            task.after_epoch(at.epoch, current)
    if not method.needs_validation:
        kept = build()
        _copy(model.variables, kept.variables)
    return Trained(method, kept, arrays, details | {"epoch": at.best_epoch or at.epoch, "curves": at.curves})
