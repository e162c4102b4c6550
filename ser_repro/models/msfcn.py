"""MSFCN, the multi-scale fully convolutional stream of Tao et al. 2022."""

import keras
from keras import KerasTensor, layers

from ser_repro.models.alexnet import IMAGE_SHAPE, alexnet_maps, choose_trunk
from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.convolution import PooledProjection
from ser_repro.models.layers.normalization import BatchNormalization
from ser_repro.models.options import check_choice, check_count
from ser_repro.models.starting_weights import StartingWeights, Weights
from ser_repro.widths import BANDS, check_units


def msfcn_stream(image: KerasTensor, trunk: str, units: int, branch_pooling: str) -> KerasTensor:
    """AlexNet's convolutions with a branch after each pool, and the normalised sum of the branches, `units` wide."""
    check_choice("branch_pooling", branch_pooling, BANDS)
    check_count("units", units)
    check_units(units, branch_pooling=branch_pooling)
    bands = BANDS[branch_pooling]
    branches = []
    for i, pooled in enumerate(alexnet_maps(image, trunk), 1):
        branch = PooledProjection(units // bands, bands=bands, name=f"branch{i}")  # 1x1 convolution, ReLU, average
        branches.append(branch(pooled))
    x = layers.Add(name="branch_sum")(branches)
    return BatchNormalization(name="branch_norm")(x)


def MSFCN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    branch_pooling: str = "global",
    name: str = "msfcn",
) -> keras.Model:
    """AlexNet's convolutions with a 1x1 convolution and an average after each pool, on "image" (227, 227, 3).

    Args:
        include_top: If False, give the normalised sum of the branches.
        units: The width of each branch.
        branch_pooling: "global" averages a branch over the whole map, as the paper does. "time" keeps frequency:
            it averages `units / 8` filters within each of eight bands of rows.

    The other arguments are `AlexNet`'s.

    >>> import numpy as np
    >>> encoder = MSFCN(weights=None, include_top=False)
    >>> encoder.predict_on_batch({"image": np.zeros((1, 227, 227, 3))}).shape
    (1, 2048)
    """
    starting = StartingWeights.read(weights, "alexnet")
    image = keras.Input(IMAGE_SHAPE, name="image")
    x = msfcn_stream(image, choose_trunk(trunk, starting), units, branch_pooling)
    if include_top:
        x = classifier(x, classes)
    return starting.load_into(Functional([image], x, name=name))
