"""The convolutions of VGGish (Hershey et al. 2017), as Tu et al. 2023 adapt them."""

from typing import NamedTuple

import keras
from keras import KerasTensor, layers

from ser_repro.models import fast
from ser_repro.models.functional import Functional
from ser_repro.models.starting_weights import StartingWeights, Weights


class Block(NamedTuple):
    """A 3x3 convolution with ReLU; then, if asked for, 2x2 max pooling and dropout."""

    filters: int
    pool: bool = False
    dropout: float = 0.0


TRUNK = {
    "conv1": Block(filters=64, pool=True),
    "conv2": Block(filters=128, pool=True, dropout=0.25),
    "conv3_1": Block(filters=256),
    "conv3_2": Block(filters=256, pool=True, dropout=0.25),
    "conv4_1": Block(filters=512),
    "conv4_2": Block(filters=512, pool=True),
}
LOG_MEL_SHAPE = (298, 64)  # three seconds of VGGish's log-mels, time first and unscaled


def vggish_map(log_mel: KerasTensor) -> KerasTensor:
    """Six convolutions and four pools: (298, 64) to (19, 4, 512)."""
    x = layers.Reshape((*LOG_MEL_SHAPE, 1), name="channel")(log_mel)
    for name, (filters, pool, dropout) in TRUNK.items():
        x = fast.Conv2D(filters, 3, padding="same", activation="relu", name=name)(x)
        if pool:
            x = layers.MaxPooling2D(2, padding="same", name=f"{name}_pool")(x)
        if dropout:
            x = layers.Dropout(dropout, name=f"{name}_dropout")(x)
    return x


def VGGishBackbone(*, weights: Weights = "audioset", name: str = "vggish_backbone") -> keras.Model:
    """VGGish without its dense layers: "log_mel" (298, 64) to a map. The arguments are `MHACRNN`'s.

    >>> VGGishBackbone(weights=None).output.shape
    (None, 19, 4, 512)
    """
    starting = StartingWeights.read(weights, "vggish")
    log_mel = keras.Input(LOG_MEL_SHAPE, name="log_mel")
    return starting.load_into(Functional([log_mel], vggish_map(log_mel), name=name))
