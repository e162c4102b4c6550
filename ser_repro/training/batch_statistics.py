"""A shortcut, measured beside the honest score: batch norm that uses the test clips' own statistics.

A test fold is often one speaker, so this is speaker normalisation by accident. Code that never leaves training mode
does it. The view shares the model's weights and cannot change them, and its dropout stays off.
"""

import keras

from ser_repro.features.image import Array


class _OwnStatistics(keras.layers.Layer):
    def __init__(self, norm: keras.layers.BatchNormalization) -> None:
        super().__init__(dtype="float32", name=norm.name)
        self.norm = norm

    def call(self, x: Array) -> Array:
        norm = self.norm
        channels = norm.axis % len(x.shape)
        mean, variance = keras.ops.moments(x, [axis for axis in range(len(x.shape)) if axis != channels])
        return keras.ops.batch_normalization(x, mean, variance, channels, norm.beta, norm.gamma, norm.epsilon)

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return input_shape


def view_with_batch_statistics(model: keras.Model) -> keras.Model | None:
    """The view, or None for a model that has no batch norm to train."""
    replaced = []

    def in_place_of(layer: keras.Layer) -> keras.Layer:
        if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable:
            replaced.append(layer)
            return _OwnStatistics(layer)
        return layer

    if not isinstance(model, keras.Function | keras.Sequential):
        return None
    uncompiled = keras.Model(model.inputs, model.outputs[0])
    view = keras.models.clone_model(uncompiled, clone_function=in_place_of, recursive=True)
    return view if replaced else None
