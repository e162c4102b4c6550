"""MSFCN, the multi-scale fully convolutional stream of Tao et al. 2022."""

import keras
from keras import KerasTensor, layers

from ser_repro.models.alexnet import alexnet_maps, image_input
from ser_repro.models.assembly import Start, Weights, assemble, batch_norm
from ser_repro.models.layers.convolution import PooledProjection
from ser_repro.models.options import check_choice, check_count

FREQUENCY_BANDS = {"global": 1, "time": 8}


def msfcn_vector(maps: list[KerasTensor], units: int, branch_pooling: str) -> KerasTensor:
    """The normalised sum of one branch per map, `units` wide."""
    check_choice("branch_pooling", branch_pooling, FREQUENCY_BANDS)
    bands = FREQUENCY_BANDS[branch_pooling]
    check_count("units", units, multiple_of=bands)
    branches = [PooledProjection(units // bands, bands=bands, name=f"branch{i}")(x) for i, x in enumerate(maps, 1)]
    return batch_norm(layers.Add(name="branch_sum")(branches), "branch_norm")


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
    """
    start, image = Start.of(weights, "alexnet"), image_input()
    x = msfcn_vector(alexnet_maps(image, trunk, start), units, branch_pooling)
    return assemble([image], x, classes=classes, include_top=include_top, start=start, name=name)
