"""An approximation of PCRN (Jiang et al. 2019), whose layer widths are not public."""

import keras

from ser_repro.models.alexnet import alexnet_dense, alexnet_maps
from ser_repro.models.assembly import Start, Weights, assemble, batch_norm
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.mscrnn import POOLINGS, two_stream_inputs
from ser_repro.models.options import check_choice


def PCRN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str = "last",
    name: str = "pcrn",
) -> keras.Model:
    """AlexNet through fc7 beside a one-way LSTM of `units`, concatenated. Inputs and arguments are `MSCRNN`'s."""
    check_choice("pooling", pooling, POOLINGS)
    start = Start.of(weights, "alexnet")
    image, frames, length = inputs = two_stream_inputs()
    temporal = PackedLSTM(units, merge=None, pooling=pooling, name="lstm")(frames, length)
    spatial = alexnet_dense(alexnet_maps(image, trunk, start)[-1])
    x = batch_norm(keras.layers.Concatenate(name="streams")([spatial, temporal]), "fusion_norm")
    return assemble(inputs, x, classes=classes, include_top=include_top, start=start, name=name)
