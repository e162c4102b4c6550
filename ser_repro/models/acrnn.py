"""The 3-D attention-based convolutional recurrent network of Chen et al. 2018.

The network at its paper's settings for EmoDB. Every activation is a leaky ReLU.

    Layer        What it is                                                Output
    planes       three seconds of log-mels and their two deltas            (300, 40, 3)
    conv1_pool   128 filters of 5x3; 2x2 max pooling                       (150, 20, 128)
    conv5_relu   256 filters of 5x3, four times                            (150, 20, 256)
    linear_relu  one dense layer on each step in time                      (150, 768)
    lstm         Bi-LSTM of 128 units, its directions side by side         (150, 256)
    attention    a weighted sum over the steps                             (256,)
    dense_relu   dense; batch norm                                         (64,)
    predictions  dense; softmax                                            (7,)
"""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers

from ser_repro.models import fast
from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.attention import AttentionPooling
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.layers.normalization import BatchNormalization
from ser_repro.models.options import check_choice, check_count
from ser_repro.models.starting_weights import StartingWeights, Weights


def _leaky_relu(x: KerasTensor, name: str) -> KerasTensor:
    """After a convolution, `LeakyReLU` makes TensorFlow's graph optimiser fail and fuse nothing in the model."""
    return layers.Maximum(name=name)([x, layers.Rescaling(0.01, name=f"{name}_leak")(x)])


def _fully_connected(x: KerasTensor, units: int, name: str, normalised: bool) -> KerasTensor:
    x = layers.Dense(units, use_bias=not normalised, name=name)(x)
    if normalised:
        x = BatchNormalization(name=f"{name}_norm")(x)
    return _leaky_relu(x, f"{name}_relu")


def ACRNN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = None,
    conv_layers: int = 5,
    pool: Sequence[int] = (2, 2),
    batch_norm: str | None = None,
    name: str = "acrnn",
) -> keras.Model:
    """Convolutions, a Bi-LSTM and attention on "planes" (300, 40, 3): 3 s of standardised log-mels and their deltas.

    Args:
        classes: How many probabilities to give.
        include_top: If False, give the attention's output, 256 wide.
        weights: None, or a whole model's .weights.h5 or .keras file.
        conv_layers: How many convolutions in all. The authors use five for EmoDB and six for IEMOCAP.
        pool: The one pool, over (time, frequency): (2, 2) as in their paper, or (2, 4) as in their code.
        batch_norm: The one layer that is normalised: "dense" as in their paper, or "linear" as in their code.
            None follows a saved model in `weights`, and is "dense" without one.
        name: The model's name.

    >>> import numpy as np
    >>> ACRNN(classes=4, conv_layers=1).predict_on_batch({"planes": np.zeros((1, 300, 40, 3))}).shape
    (1, 4)
    """
    check_count("conv_layers", conv_layers)
    check_choice("pool", tuple(pool) if isinstance(pool, list) else pool, ((2, 2), (2, 4)))
    check_choice("batch_norm", batch_norm, (None, "dense", "linear"))
    starting = StartingWeights.read(weights, None)
    batch_norm = batch_norm or ("linear" if "linear_norm" in starting.layers else "dense")
    x = planes = keras.Input((300, 40, 3), name="planes")
    for i in range(1, conv_layers + 1):
        x = fast.Conv2D(128 if i == 1 else 256, (5, 3), padding="same", name=f"conv{i}")(x)
        x = _leaky_relu(x, f"conv{i}_relu")
        if i == 1:
            x = layers.MaxPooling2D(tuple(pool), name="conv1_pool")(x)
    x = layers.Reshape((x.shape[1], -1), name="steps")(x)
    x = _fully_connected(x, 768, "linear", normalised=batch_norm == "linear")
    x = PackedLSTM(128, merge="concat", pooling=None, name="lstm")(x)
    x, _ = AttentionPooling(name="attention")(x)
    if include_top:
        x = _fully_connected(x, 64, "dense", normalised=batch_norm == "dense")
        x = classifier(x, classes)
    return starting.load_into(Functional([planes], x, name=name))
