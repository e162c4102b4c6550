"""AlexNet (Krizhevsky et al. 2012), as Caffe and as torchvision have it."""

from typing import NamedTuple

import keras
from keras import KerasTensor, layers

from ser_repro.errors import InputError
from ser_repro.models import fast
from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.convolution import LocalResponseNormalization
from ser_repro.models.options import check_choice
from ser_repro.models.starting_weights import StartingWeights, Weights


class Block(NamedTuple):
    """A convolution with ReLU; then, if asked for, local response normalisation and 3x3 max pooling at stride 2."""

    filters: int
    size: int
    strides: int = 1
    padding: str = "same"
    groups: int = 1
    lrn: bool = False
    pool: bool = False


TRUNKS = {
    "caffe": {
        "conv1": Block(filters=96, size=11, strides=4, padding="valid", lrn=True, pool=True),
        "conv2": Block(filters=256, size=5, groups=2, lrn=True, pool=True),
        "conv3": Block(filters=384, size=3),
        "conv4": Block(filters=384, size=3, groups=2),
        "conv5": Block(filters=256, size=3, groups=2, pool=True),
    },
    "torchvision": {  # It pads the image by 2 first.
        "conv1": Block(filters=64, size=11, strides=4, padding="valid", pool=True),
        "conv2": Block(filters=192, size=5, pool=True),
        "conv3": Block(filters=384, size=3),
        "conv4": Block(filters=256, size=3),
        "conv5": Block(filters=256, size=3, pool=True),
    },
}
DENSE = {"fc6": 4096, "fc7": 4096}  # the units of each dense layer
IMAGE_SHAPE = (227, 227, 3)  # frequency, time, and the log-mels with their two deltas


def choose_trunk(trunk: str | None, starting: StartingWeights) -> str:
    """The trunk that was asked for, or else that of the weight file, or else Caffe's."""
    check_choice("trunk", trunk, (None, *TRUNKS))
    if "conv1" not in starting.layers:
        return trunk or "caffe"
    in_file = "caffe" if starting.layers["conv1"][0].shape[-1] == TRUNKS["caffe"]["conv1"].filters else "torchvision"
    if trunk and trunk != in_file:
        raise InputError(f"The weight file is for the {in_file} trunk, but trunk={trunk!r} was asked for")
    return in_file


def alexnet_maps(image: KerasTensor, trunk: str) -> list[KerasTensor]:
    """The maps after the three pools, of 27, 13 and 6 rows."""
    x = layers.ZeroPadding2D(2, name="conv1_pad")(image) if trunk == "torchvision" else image
    maps = []
    for name, (filters, size, strides, padding, groups, lrn, pool) in TRUNKS[trunk].items():
        x = fast.Conv2D(filters, size, strides, padding, groups=groups, activation="relu", name=name)(x)
        if lrn:
            x = LocalResponseNormalization(name=f"{name}_norm")(x)
        if pool:
            x = layers.MaxPooling2D(3, strides=2, name=f"{name}_pool")(x)
            maps.append(x)
    return maps


def alexnet_dense(last_map: KerasTensor) -> KerasTensor:
    """fc6 and fc7, with their dropout."""
    x = layers.Flatten(name="flatten")(last_map)
    for name, units in DENSE.items():
        x = layers.Dense(units, activation="relu", name=name)(x)
        x = layers.Dropout(0.5, name=f"{name}_dropout")(x)
    return x


def AlexNetBackbone(
    *, weights: Weights = "imagenet", trunk: str | None = None, name: str = "alexnet_backbone"
) -> keras.Model:
    """AlexNet's five convolutions: "image" (227, 227, 3) to the list of its three pooled maps, finest first.

    The arguments are `AlexNet`'s.

    >>> [pooled.shape for pooled in AlexNetBackbone(weights=None).outputs]
    [(None, 27, 27, 96), (None, 13, 13, 256), (None, 6, 6, 256)]
    """
    starting = StartingWeights.read(weights, "alexnet")
    image = keras.Input(IMAGE_SHAPE, name="image")
    maps = alexnet_maps(image, choose_trunk(trunk, starting))
    return starting.load_into(Functional([image], maps, name=name))


def AlexNet(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    name: str = "alexnet",
) -> keras.Model:
    """AlexNet under a new classifier, the reference of Tao et al. 2022, on a scaled "image" (227, 227, 3).

    Args:
        classes: How many probabilities to give.
        include_top: If False, leave out the dense layers and give the last map, (6, 6, 256).
        weights: "imagenet", None, a file of AlexNet weights, or a whole model's .weights.h5 or .keras file.
        trunk: "caffe" (two groups and local response normalisation; expects pixel-sized values) or "torchvision"
            (neither; expects unit variance). None follows the weight file, and is "caffe" without one.
        name: The model's name.

    >>> import numpy as np
    >>> model = AlexNet(weights=None, include_top=False)
    >>> model.predict_on_batch({"image": np.zeros((1, 227, 227, 3))}).shape
    (1, 6, 6, 256)
    """
    starting = StartingWeights.read(weights, "alexnet")
    image = keras.Input(IMAGE_SHAPE, name="image")
    x = alexnet_maps(image, choose_trunk(trunk, starting))[-1]
    if include_top:
        x = classifier(alexnet_dense(x), classes)
    return starting.load_into(Functional([image], x, name=name))
