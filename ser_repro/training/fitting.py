"""Around the loop: a network is built from its seed, checked, compiled and trained, and comes back in float32."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import keras
import numpy as np

from ser_repro.errors import MethodError
from ser_repro.evaluation.metrics import unweighted_accuracy
from ser_repro.features.labelled import Labelled
from ser_repro.models import fast
from ser_repro.runtime import tracing_quietly
from ser_repro.storage import seed_from
from ser_repro.training import loop
from ser_repro.training.batches import Batches, collate
from ser_repro.training.keras_options import KerasOptions
from ser_repro.training.networks import Trained
from ser_repro.training.task import Task


@contextmanager
def _in_precision(precision: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32" if precision == "float32" else f"mixed_{precision}")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def check_output(output: np.ndarray, classes: int) -> None:
    """Refuse a model's answer for one example unless it is a probability for each class."""
    output = np.asarray(output, np.float32)
    if output.shape != (1, classes):
        raise MethodError(f"The model must give (batch, {classes}) for {classes} labels; it gives {output.shape}.")
    if output.min() < 0 or abs(output.sum() - 1) > 0.02:
        raise MethodError('The model must give probabilities, and not logits: end it with activation="softmax".')


def check_unshared(first: keras.Model, second: keras.Model) -> None:
    """Refuse two builds of a model that have trainable weights in common."""
    if set(map(id, first.trainable_weights)) & set(map(id, second.trainable_weights)):
        raise MethodError("Make the model's layers inside build: shared ones would carry one fold into the next.")


def _check(untrained: Trained, task: Task) -> None:
    first, again = (untrained.reader.examples(task.train.features[0])[:1] for _ in range(2))
    if not all(np.array_equal(first[0][name], again[0][name], equal_nan=True) for name in first[0]):
        raise MethodError("examples() is random, and test clips pass through it: augment in augment_example().")
    check_output(untrained.model.predict_on_batch(collate(first)), task.classes)


def _validation_logs(current: Trained, clips: Labelled) -> dict[str, float]:
    probabilities = current.probabilities(clips.features)
    predicted = probabilities.argmax(1)
    of_truth = probabilities[np.arange(len(predicted)), clips.targets]
    return {
        "val_loss": float(-np.log(np.maximum(of_truth, 1e-7)).mean()),
        "val_accuracy": float(np.mean(predicted == clips.targets)),
        "val_UA": unweighted_accuracy(clips.targets, predicted),
    }


def _unused(optimizer: str | keras.optimizers.Optimizer, learning_rate: float) -> keras.optimizers.Optimizer:
    """One that has made no step. An optimiser that is given by name gets the method's learning rate."""
    if isinstance(optimizer, str):
        return type(keras.optimizers.get(optimizer))(learning_rate=learning_rate)
    return type(optimizer).from_config(optimizer.get_config())


def _compile(
    model: keras.Model, optimizer: Callable[[], keras.optimizers.Optimizer], learning_rate: float, options: KerasOptions
) -> None:
    """The caller's loss and optimiser come first, then those that the model was compiled with, then the method's."""
    given = options.optimizer or (model.optimizer if model.compiled else None)
    chosen = _unused(given, learning_rate) if given else optimizer()
    loss = options.loss or (model.loss if model.compiled else "sparse_categorical_crossentropy")
    model.compile(fast.fused(chosen), loss, metrics=[keras.metrics.SparseCategoricalAccuracy("accuracy")])
    model.optimizer.build(model.trainable_variables)


def fit_network(
    task: Task,
    build: Callable[[], keras.Model],
    batches: Batches,
    classifier_of: Callable[[keras.Model], Trained],
    *,
    optimizer: Callable[[], keras.optimizers.Optimizer],
    learning_rate: float,
    epochs: int,
    precision: str,
    validate: bool,
    options: KerasOptions,
) -> Trained:
    """Train a new model in `precision`. The result predicts in float32, on any machine."""
    keras.utils.set_random_seed(seed_from("weights", task.seed))
    with _in_precision(precision):
        model = build()
    current = classifier_of(model)
    _compile(model, optimizer, learning_rate, options)
    with fast.releasing_graphs(), tracing_quietly():
        _check(current, task)
        end = loop.train(
            model,
            batches,
            epochs=epochs,
            validate=partial(_validation_logs, current, task.validation) if validate else None,
            after_epoch=lambda epoch: task.after_epoch(epoch, current),
            checkpoint=None if options.steering else task.checkpoint,
            class_weights=options.weight_of_each_class(task.labels, batches.targets),
            callbacks=options.callbacks,
        )
    with _in_precision("float32"):
        final = build()  # it has no optimiser, so it is a third of the size in memory and on disk
    check_unshared(model, final)
    final.set_weights([loop.view_of(variable) for variable in model.weights])
    trained = classifier_of(final)
    trained.details = {"epoch": end.best_epoch or end.epoch, "curves": end.curves}
    return trained
