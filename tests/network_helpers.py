"""Comparing networks in outputs and gradients, on either back end."""

import keras
import numpy as np
from keras import ops


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def assert_close(actual, expected, tolerance=2e-5):
    """Equal to within `tolerance` of the largest expected value."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), equal_nan=False)


def output_and_gradients(model, batch):
    """The output, and the gradients of a fixed mix of its values by the float inputs and the trainable weights."""
    batch = keras.tree.map_structure(ops.convert_to_tensor, batch)
    floats = {name: x for name, x in batch.items() if x.dtype == "float32"}
    weights = [ops.convert_to_tensor(w.value) for w in model.trainable_variables]

    def loss(floats, weights):
        y, _ = model.stateless_call(weights, [w.value for w in model.non_trainable_variables], batch | floats)
        y = ops.cast(y, "float32")
        return ops.sum(y * ops.cos(ops.reshape(ops.arange(ops.size(y), dtype="float32"), ops.shape(y)))), y

    if keras.backend.backend() == "jax":
        import jax

        gradients, y = jax.jit(jax.grad(loss, (0, 1), has_aux=True))(floats, weights)
    else:
        import tensorflow as tf

        @tf.function(autograph=False)
        def differentiate(*sources):
            with tf.GradientTape() as tape:
                tape.watch(sources)
                value, y = loss(*sources)
            return tf.nest.map_structure(tf.convert_to_tensor, tape.gradient(value, sources)), y

        gradients, y = differentiate(floats, weights)
    return np.asarray(y), [np.asarray(gradient) for gradient in keras.tree.flatten(gradients)]


def assert_same_function(fast, stock, batch):
    """The two take each other's weights, and then agree in outputs and gradients."""
    stock.set_weights([w + 0.1 * normal(*w.shape) for w in fast.get_weights()])
    fast.set_weights(stock.get_weights())
    results = (keras.tree.flatten(output_and_gradients(model, batch)) for model in (fast, stock))
    for actual, expected in zip(*results, strict=True):
        assert_close(actual, expected)
