"""Comparing networks in outputs and gradients, on either back end."""

import keras
import numpy as np
from keras import ops

from ser_repro import models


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
        mix = 1 + ops.cos(ops.reshape(ops.arange(ops.size(y), dtype="float32"), ops.shape(y)))
        return ops.sum(y * mix), y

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


# Options that make each builder cheap, and that between them take the less usual branches.
SMALL = {
    "AlexNet": {"trunk": "torchvision"},
    "MSFCN": {"units": 64, "branch_pooling": "time"},
    "PCRN": {"units": 8},
    "MSCRNN": {"units": 8, "pooling": "mean", "merge": "concat"},
    "MSCRNNSA": {"units": 8, "attention": "code"},
    "MSCRNNA": {"units": 8, "heads": 2, "attention_size": 4},
    "ACRNN": {"conv_layers": 1, "pool": (2, 4)},
    "MHACRNN": {"heads": 2, "head_size": 4, "attention_input": 1024},
    "MHACRNNFusion": {"heads": 2, "head_size": 4, "functionals": 5, "join": "dense"},
}


def small(name, /, **options):
    return getattr(models, name)(**{"classes": 3, "weights": None} | SMALL[name] | options)


def batch_for(model, lengths=(4, 9), steps=10):
    """One clip for each of `lengths`, with `steps` as the size of any unknown dimension."""
    batch = {x.name: normal(len(lengths), *(size or steps for size in x.shape[1:])) for x in model.inputs}
    return batch | ({"length": np.array(lengths, "int32")} if "length" in batch else {})
