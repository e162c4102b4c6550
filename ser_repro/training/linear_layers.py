"""A linear SVM on a network's vectors, as Keras layers under which the whole is one model."""

from dataclasses import replace

import keras
import numpy as np

from ser_repro.features.cache import Lazy
from ser_repro.features.labelled import Arrays
from ser_repro.features.scaling import BOUND
from ser_repro.training.batches import Examples, collate
from ser_repro.training.hyperplanes import SVM
from ser_repro.training.linear import fit_linear
from ser_repro.training.task import Task


def linear_classifier(x: keras.KerasTensor, arrays: Arrays) -> keras.KerasTensor:
    """What `LinearClassifier` computes: the softmax of each class's worst margin against a rival."""
    classes = int(arrays["classes"])
    x = keras.layers.Normalization(mean=arrays["mean"], variance=arrays["deviation"] ** 2)(x)
    x = keras.ops.clip(x, -BOUND, BOUND)
    duelists = np.concatenate(np.triu_indices(classes, 1))  # each pair's first class, and then each pair's second
    by_class = np.argsort(duelists, kind="stable")
    duels = keras.layers.Dense(len(duelists), name="svm")
    margins = keras.layers.Reshape((classes, classes - 1))(duels(x))
    kernel, bias = (np.concatenate([arrays[name], -arrays[name]])[by_class] for name in ("weights", "biases"))
    duels.set_weights([arrays["sharpness"] * kernel.T, arrays["sharpness"] * bias])
    return keras.layers.Softmax(name="predictions")(keras.ops.min(margins, axis=-1))


def with_linear_svm(encoder: keras.Model, examples: Examples, task: Task) -> tuple[keras.Model, dict[str, object]]:
    """`encoder` under an SVM that is fitted to its vectors of the training clips, and what was chosen."""
    vectors = [encoder.predict_on_batch(collate(examples(clip)))[0] for clip in task.train.features]
    train = replace(task.train, features=Lazy(len(vectors), lambda index: {"vector": vectors[index]}))
    arrays, details = fit_linear(SVM, train, task.classes, task.seed)
    return keras.Model(encoder.input, linear_classifier(encoder.output, arrays), name=encoder.name), details
