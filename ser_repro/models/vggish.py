"""The convolutions of VGGish (Hershey et al. 2017), as Tu et al. 2023 adapt them."""

import keras
from keras import KerasTensor, layers

from ser_repro.models.assembly import Start, Weights
from ser_repro.models.layers.convolution import GroupedConv2D
from ser_repro.weights.layouts import CONV_KERNELS

DROPOUT_AFTER_POOL = {"conv1": 0.0, "conv2": 0.25, "conv3_2": 0.25, "conv4_2": 0.0}


def log_mel_input() -> KerasTensor:
    """Three seconds of VGGish's log-mels, time first and unscaled."""
    return keras.Input((298, 64), name="log_mel")


def vggish_map(log_mel: KerasTensor) -> KerasTensor:
    """Six convolutions and four pools: (298, 64) to (19, 4, 512)."""
    x = layers.Reshape((*log_mel.shape[1:], 1), name="channel")(log_mel)
    for name, (size, _, _, filters) in CONV_KERNELS["vggish"].items():
        x = GroupedConv2D(filters, size, padding="same", activation="relu", name=name)(x)
        if name in DROPOUT_AFTER_POOL:
            x = layers.MaxPooling2D(2, padding="same", name=f"{name}_pool")(x)
        if DROPOUT_AFTER_POOL.get(name):
            x = layers.Dropout(DROPOUT_AFTER_POOL[name], name=f"{name}_dropout")(x)
    return x


def VGGishBackbone(*, weights: Weights = "audioset", name: str = "vggish_backbone") -> keras.Model:
    """VGGish without its dense layers: "log_mel" (298, 64) to a map of (19, 4, 512)."""
    start, log_mel = Start.of(weights, "vggish"), log_mel_input()
    return start.load_into(keras.Model([log_mel], vggish_map(log_mel), name=name))
