"""What all builders share: the classifier, and ways to fine-tune the models that they return."""

import re

import keras
from keras import KerasTensor, layers

from ser_repro.models.options import check_count


def classifier(x: KerasTensor, classes: int) -> KerasTensor:
    """The softmax layer, in float32 under any policy."""
    check_count("classes", classes)
    return layers.Dense(classes, activation="softmax", dtype="float32", name="predictions")(x)


def reset_classifier(model: keras.Model) -> None:
    """Give the softmax layer random weights again, to learn as many classes as before with other meanings."""
    layer = model.get_layer("predictions")
    layer.set_weights([layer.kernel_initializer(layer.kernel.shape), layer.bias_initializer(layer.bias.shape)])


def freeze_trunk(model: keras.Model) -> None:
    """Keep the trunk's convolutions from training, also within nested models. Call it before `compile`."""
    trunk = _trunk(model)
    if not trunk:
        raise ValueError(f"`model` must have a trunk of layers named conv1 and so on. Received: {model.name}")
    for layer in trunk:
        layer.trainable = False


def _trunk(layer: layers.Layer) -> list[layers.Layer]:
    if isinstance(layer, keras.Model):
        return [found for inner in layer.layers for found in _trunk(inner)]
    return [layer] if re.fullmatch(r"conv\d+(_\d)?", layer.name) else []
