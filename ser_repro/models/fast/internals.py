"""Every use of something private in Keras or TensorFlow. If one of them goes, speed or memory suffers, and no run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import keras


def under_xla() -> bool:
    """Whether TensorFlow is tracing for its compiler."""
    import tensorflow as tf

    with suppress(AttributeError):
        return tf.__internal__.get_enclosing_xla_context() is not None
    return True


def in_keras_step() -> bool:
    """Whether TensorFlow is tracing a step of `fit`, `evaluate` or `predict`."""
    import tensorflow as tf

    return "_step_on_data" in getattr(tf.compat.v1.get_default_graph(), "name", "")


def adam_moments(adam: keras.optimizers.Adam, variable: keras.Variable) -> list[keras.Variable]:
    """Adam's two running means for a variable, or nothing if they cannot be found."""
    with suppress(AttributeError):
        index = adam._get_variable_index(variable)
        return [adam._momentums[index], adam._velocities[index]]
    return []


@contextmanager
def releasing_graphs() -> Iterator[None]:
    """Let the models that are traced within the block be freed.

    TensorFlow lists every custom gradient that it traces in a global table, which then holds the graph and its weights
    for good. An entry is read only while that graph is differentiated, and there is no public way to remove it.
    """
    table = {}
    with suppress(KeyError, AttributeError):
        table = sys.modules["tensorflow.python.framework.ops"].gradient_registry._registry
    before = set(table)
    try:
        yield
    finally:
        for name in set(table) - before:
            if name.startswith("CustomGradient"):
                del table[name]
