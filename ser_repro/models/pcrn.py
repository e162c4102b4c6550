"""An approximation of PCRN (Jiang et al. 2019), whose layer widths are not public."""

import keras
from keras import layers

from ser_repro.models.alexnet import alexnet_dense, alexnet_maps, choose_trunk
from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.layers.normalization import BatchNormalization
from ser_repro.models.mscrnn import choose_pooling, two_stream_inputs
from ser_repro.models.starting_weights import StartingWeights, Weights


def PCRN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str | None = None,
    name: str = "pcrn",
) -> keras.Model:
    """AlexNet through fc7 beside a one-way LSTM of `units`, concatenated. Inputs and arguments are `MSCRNN`'s.

    >>> PCRN(weights=None, units=64, include_top=False).output.shape  # fc7's 4096 values, then the LSTM's
    (None, 4160)
    """
    starting = StartingWeights.read(weights, "alexnet")
    image, frames, length = inputs = two_stream_inputs()
    temporal = PackedLSTM(units, merge=None, pooling=choose_pooling(pooling, starting), name="lstm")(frames, length)
    spatial = alexnet_dense(alexnet_maps(image, choose_trunk(trunk, starting))[-1])
    x = layers.Concatenate(name="streams")([spatial, temporal])
    x = BatchNormalization(name="fusion_norm")(x)
    if include_top:
        x = classifier(x, classes)
    return starting.load_into(Functional(inputs, x, name=name))
