"""Comparing networks in outputs and gradients, on either back end."""

from contextlib import contextmanager
from unittest.mock import patch

import keras
import numpy as np
from keras import ops

from ser_repro import models
from ser_repro.models import alexnet, vggish


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def assert_close(actual, expected, tolerance=2e-5):
    """Equal to within `tolerance` of the largest expected value."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), equal_nan=False)


def output_and_gradients(model, batch, training=False):
    """The output, and the gradients of a fixed mix of its values by the float inputs and the trainable weights."""
    batch = keras.tree.map_structure(ops.convert_to_tensor, batch)
    floats = {name: x for name, x in batch.items() if x.dtype == "float32"}
    weights = [ops.convert_to_tensor(w.value) for w in model.trainable_variables]

    def loss(floats, weights):
        fixed = [w.value for w in model.non_trainable_variables]
        y, _ = model.stateless_call(weights, fixed, batch | floats, training=training)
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


def assert_same_function(ours, stock, batch):
    """With the same weights, the two agree in outputs and gradients, eagerly, by the kernels and without them."""
    stock.set_weights([w + 0.1 * normal(*w.shape) for w in ours.get_weights()])
    ours.set_weights(stock.get_weights())
    expected = keras.tree.flatten(output_and_gradients(stock, batch))
    assert_close(ours(batch), expected[0])
    for training in (True, False):
        found = keras.tree.flatten(output_and_gradients(ours, batch, training))
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)


@contextmanager
def dtype_policy(name):
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy("float32")


# Options that make each builder cheap, and that between them take the less usual branches.
SMALL = {
    "AlexNet": {"trunk": "torchvision"},
    "MSFCN": {"units": 64, "branch_pooling": "time"},
    "PCRN": {"units": 8},
    "MSCRNN": {"units": 8, "pooling": "mean", "merge": "concat"},
    "MSCRNNSA": {"units": 8, "attention": "code"},
    "MSCRNNA": {"units": 8, "heads": 2, "attention_size": 4},
    "DCNNDTPM": {"p": 2},
    "ACRNN": {"conv_layers": 1, "pool": (2, 4)},
    "MHACRNN": {"heads": 2, "head_size": 4, "attention_input": 1024},
    "MHACRNNFusion": {"heads": 2, "head_size": 4, "functionals": 5, "join": "dense"},
}


def small(name, /, **options):
    """A builder's model with those options. Its trunk has all its layers, at a few filters each."""
    trunks = {
        trunk: {layer: block._replace(filters=4 if trunk == "caffe" else 6) for layer, block in table.items()}
        for trunk, table in alexnet.TRUNKS.items()
    }
    blocks = {layer: block._replace(filters=4) for layer, block in vggish.TRUNK.items() if layer != "conv4_2"}
    with (
        patch.dict(alexnet.TRUNKS, trunks),
        patch.dict(alexnet.DENSE, fc6=32, fc7=32),
        patch.dict(vggish.TRUNK, blocks),
    ):
        return getattr(models, name)(**{"classes": 3, "weights": None} | SMALL[name] | options)


def batch_for(model, lengths=(2, 3), steps=4):
    """One clip for each of `lengths`, with `steps` as the size of any unknown dimension."""
    batch = {x.name: normal(len(lengths), *(size or steps for size in x.shape[1:])) for x in model.inputs}
    return batch | ({"length": np.array(lengths, "int32")} if "length" in batch else {})
