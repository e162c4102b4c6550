"""MSCRNN and its two attention forms (Tao et al. 2022): MSFCN beside a Bi-LSTM, fused in three ways.

MSCRNN-A at the paper's settings. Every convolution has a ReLU, and every pool is a 3x3 maximum at stride 2.

    Layer         Reads        What it is                                        Output
    image                      log-mels and their two deltas                     (227, 227, 3)
    conv1_pool    image        96 filters of 11x11, stride 4; LRN; pool          (27, 27, 96)
    conv2_pool    conv1_pool   256 of 5x5 in two groups; LRN; pool               (13, 13, 256)
    conv3         conv2_pool   384 of 3x3                                        (13, 13, 384)
    conv4         conv3        384 of 3x3 in two groups                          (13, 13, 384)
    conv5_pool    conv4        256 of 3x3 in two groups; pool                    (6, 6, 256)
    branch1       conv1_pool   2048 of 1x1; global average                       (2048,)
    branch2       conv2_pool   the same                                          (2048,)
    branch3       conv5_pool   the same                                          (2048,)
    branch_norm   the three    their sum; batch norm                             (2048,)
    frames                     log-mels, frame by frame                          (None, 64)
    lstm          frames       Bi-LSTM of 2048 units, its directions added       (2048,)
    stack         both         F: branch_norm above lstm                         (2, 2048)
    fusion        stack        F + the sum over 16 heads of dropout(a * F),      (2, 2048)
                               where a = softmax over streams of tanh(F W) V
    fusion_norm   fusion       flattened; batch norm                             (4096,)
    predictions   fusion_norm  dense; softmax                                    (7,)
"""

import keras
from keras import KerasTensor, layers

from ser_repro.models.alexnet import IMAGE_SHAPE, choose_trunk
from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.attention import AttentionFusion, AttentionPooling
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.layers.normalization import BatchNormalization
from ser_repro.models.msfcn import msfcn_stream
from ser_repro.models.options import check_choice, check_count
from ser_repro.models.starting_weights import StartingWeights, Weights
from ser_repro.widths import DIRECTIONS, check_units

DEFAULT_POOLING = "last"


def two_stream_inputs() -> list[KerasTensor]:
    """The picture, the right-padded log-mel frames, and how many of those frames are real."""
    return [
        keras.Input(IMAGE_SHAPE, name="image"),
        keras.Input((None, 64), name="frames"),
        keras.Input((), dtype="int32", name="length"),
    ]


def choose_pooling(pooling: str | None, starting: StartingWeights) -> str:
    """The pooling that was asked for, or else that of the saved model, or else the default."""
    check_choice("pooling", pooling, (None, "last", "mean"))
    return pooling or starting.pooling or DEFAULT_POOLING


def lstm_stream(frames: KerasTensor, length: KerasTensor, units: int, merge: str, pooling: str) -> KerasTensor:
    """A Bi-LSTM over each clip's real frames, pooled to `units` values."""
    check_choice("merge", merge, DIRECTIONS)
    check_units(units, merge=merge)
    return PackedLSTM(units // DIRECTIONS[merge], merge=merge, pooling=pooling, name="lstm")(frames, length)


def MSCRNN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str | None = None,
    merge: str = "sum",
    branch_pooling: str = "global",
    name: str = "mscrnn",
) -> keras.Model:
    """Both streams, concatenated. Inputs: "image" (227, 227, 3), right-padded "frames" (time, 64) and "length".

    Args:
        include_top: If False, give the normalised fused vector.
        units: The width of each stream.
        pooling: How the Bi-LSTM's outputs become a vector: each direction's "last" one, or their "mean". None follows
            a saved model in `weights`, and is "last" without one.
        merge: "sum" adds two directions of `units`; "concat" joins two of `units / 2`.

    The other arguments are `MSFCN`'s.

    >>> import numpy as np
    >>> model = MSCRNN(classes=4, weights=None, units=64)
    >>> clips = {"image": np.zeros((2, 227, 227, 3)), "frames": np.zeros((2, 90, 64)), "length": np.array([90, 55])}
    >>> model.predict_on_batch(clips).shape
    (2, 4)
    """
    starting = StartingWeights.read(weights, "alexnet")
    image, frames, length = inputs = two_stream_inputs()
    spatial = msfcn_stream(image, choose_trunk(trunk, starting), units, branch_pooling)
    temporal = lstm_stream(frames, length, units, merge, choose_pooling(pooling, starting))
    x = layers.Concatenate(name="streams")([spatial, temporal])
    x = BatchNormalization(name="fusion_norm")(x)
    if include_top:
        x = classifier(x, classes)
    return starting.load_into(Functional(inputs, x, name=name))


def MSCRNNSA(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str | None = None,
    merge: str = "sum",
    branch_pooling: str = "global",
    attention: str = "paper",
    name: str = "mscrnn_sa",
) -> keras.Model:
    """`MSCRNN` with one weighted sum of the streams, `units` wide. `attention` is that of `AttentionPooling`.

    >>> MSCRNNSA(weights=None, units=64, include_top=False).output.shape
    (None, 64)
    """
    starting = StartingWeights.read(weights, "alexnet")
    fusion = AttentionPooling(attention=attention, name="fusion")
    image, frames, length = inputs = two_stream_inputs()
    spatial = msfcn_stream(image, choose_trunk(trunk, starting), units, branch_pooling)
    temporal = lstm_stream(frames, length, units, merge, choose_pooling(pooling, starting))
    x = layers.Concatenate(name="streams")([spatial, temporal])
    x = layers.Reshape((-1, units), name="stack")(x)
    x, _ = fusion(x)
    x = BatchNormalization(name="fusion_norm")(x)
    if include_top:
        x = classifier(x, classes)
    return starting.load_into(Functional(inputs, x, name=name))


def MSCRNNA(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = "imagenet",
    trunk: str | None = None,
    units: int = 2048,
    pooling: str | None = None,
    merge: str = "sum",
    branch_pooling: str = "global",
    heads: int = 16,
    attention_size: int = 128,
    dropout: float = 0.5,
    attention: str = "streams",
    embedding: int = 0,
    name: str = "mscrnn_a",
) -> keras.Model:
    """`MSCRNN` with multi-head fusion. `heads`, `attention_size`, `dropout` and `attention` are `AttentionFusion`'s.

    Args:
        embedding: Not in the paper. The width of a further input, "embedding", which is projected to a third stream.

    >>> import numpy as np
    >>> model = MSCRNNA(weights=None, units=64)
    >>> clip = {"image": np.zeros((1, 227, 227, 3)), "frames": np.zeros((1, 90, 64)), "length": np.array([90])}
    >>> stream_weights_model(model).predict_on_batch(clip).round(2).tolist()
    [[0.5, 0.5]]
    """
    check_count("embedding", embedding, least=0)
    starting = StartingWeights.read(weights, "alexnet")
    fusion = AttentionFusion(heads, attention_size, dropout=dropout, attention=attention, name="fusion")
    image, frames, length = inputs = two_stream_inputs()
    spatial = msfcn_stream(image, choose_trunk(trunk, starting), units, branch_pooling)
    temporal = lstm_stream(frames, length, units, merge, choose_pooling(pooling, starting))
    x = layers.Concatenate(name="streams")([spatial, temporal])
    if embedding:
        inputs.append(keras.Input((embedding,), name="embedding"))
        third = layers.Dense(units, name="embedding_linear")(inputs[-1])
        third = BatchNormalization(name="embedding_norm")(third)
        x = layers.Concatenate(name="three_streams")([x, third])
    x = layers.Reshape((-1, units), name="stack")(x)
    x, _ = fusion(x)
    x = layers.Flatten(name="flatten")(x)
    x = BatchNormalization(name="fusion_norm")(x)
    if include_top:
        x = classifier(x, classes)
    return starting.load_into(Functional(inputs, x, name=name))


def stream_weights_model(model: keras.Model) -> keras.Model:
    """A view of an `MSCRNNA` or `MSCRNNSA` that gives each stream's share of the attention, the CNN's first."""
    if not any(layer.name == "fusion" for layer in model.layers):
        raise ValueError(f"`model` must be an MSCRNNA or an MSCRNNSA. Received: {model.name}")
    return keras.Model(model.input, model.get_layer("fusion").output[1], name=f"{model.name}_stream_weights")
