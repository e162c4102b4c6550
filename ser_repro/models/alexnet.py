"""AlexNet (Krizhevsky et al. 2012), as Caffe and as torchvision have it."""

import keras
from keras import KerasTensor, layers

from ser_repro.errors import InputError
from ser_repro.models.assembly import Start, Weights, assemble
from ser_repro.models.layers.convolution import GroupedConv2D, LocalResponseNormalization
from ser_repro.models.options import check_choice
from ser_repro.weights.layouts import CONV_KERNELS, DENSE_KERNELS

POOLED = ("conv1", "conv2", "conv5")
NORMALISED = ("conv1", "conv2")


def image_input() -> KerasTensor:
    """The three-plane log-mel picture, frequency as rows, already scaled for the trunk."""
    return keras.Input((227, 227, 3), name="image")


def alexnet_maps(image: KerasTensor, trunk: str | None, start: Start) -> list[KerasTensor]:
    """The maps after the three pools, of 27, 13 and 6 rows. A `trunk` of None follows the weight file."""
    check_choice("trunk", trunk, (None, "caffe", "torchvision"))
    in_file = start.pretrained.variant if start.pretrained else None
    if trunk and in_file and trunk != in_file:
        raise InputError(f"The weight file is for the {in_file} trunk, but trunk={trunk!r} was asked for")
    trunk = trunk or in_file or "caffe"
    x = layers.ZeroPadding2D(2, name="conv1_pad")(image) if trunk == "torchvision" else image
    maps = []
    for name, (size, _, group_channels, filters) in CONV_KERNELS[trunk].items():
        geometry = {"strides": 4} if name == "conv1" else {"padding": "same"}
        groups = x.shape[-1] // group_channels
        x = GroupedConv2D(filters, size, groups=groups, activation="relu", name=name, **geometry)(x)
        if trunk == "caffe" and name in NORMALISED:
            x = LocalResponseNormalization(name=f"{name}_norm")(x)
        if name in POOLED:
            x = layers.MaxPooling2D(3, 2, name=f"{name}_pool")(x)
            maps.append(x)
    return maps


def alexnet_dense(x: KerasTensor) -> KerasTensor:
    """fc6 and fc7, with their dropout, on the last map."""
    x = layers.Flatten(name="flatten")(x)
    for name, (_, units) in DENSE_KERNELS.items():
        x = layers.Dense(units, activation="relu", name=name)(x)
        x = layers.Dropout(0.5, name=f"{name}_dropout")(x)
    return x


def AlexNetBackbone(
    *, weights: Weights = "imagenet", trunk: str | None = None, name: str = "alexnet_backbone"
) -> keras.Model:
    """AlexNet's five convolutions: "image" (227, 227, 3) to the list of its three pooled maps, finest first."""
    start, image = Start.of(weights, "alexnet"), image_input()
    return start.load_into(keras.Model([image], alexnet_maps(image, trunk, start), name=name))


def AlexNet(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    name: str = "alexnet",
) -> keras.Model:
    """AlexNet under a new classifier, the reference of Tao et al. 2022, on "image" (227, 227, 3).

    Args:
        classes: How many probabilities to give.
        include_top: If False, leave out the dense layers and give the last map, (6, 6, 256).
        weights: "imagenet", None, a file of AlexNet weights, or a whole model's .weights.h5 or .keras file.
        trunk: "caffe" (two groups and local response normalisation; expects pixel-sized values) or "torchvision"
            (neither; expects unit variance). None follows a file of AlexNet weights, and is otherwise "caffe".
        name: The model's name.
    """
    start, image = Start.of(weights, "alexnet"), image_input()
    x = alexnet_maps(image, trunk, start)[-1]
    x = alexnet_dense(x) if include_top else x
    return assemble([image], x, classes=classes, include_top=include_top, start=start, name=name)
