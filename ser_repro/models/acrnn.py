"""The 3-D attention-based convolutional recurrent network of Chen et al. 2018."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers

from ser_repro.models.assembly import Start, Weights, assemble
from ser_repro.models.assembly import batch_norm as normalised
from ser_repro.models.layers.attention import AttentionPooling
from ser_repro.models.layers.convolution import GroupedConv2D
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.options import check_choice, check_count


def _leaky_relu(x: KerasTensor, name: str) -> KerasTensor:
    """After a convolution, `LeakyReLU` makes TensorFlow's graph optimiser fail and fuse nothing in the model."""
    return layers.Maximum(name=name)([x, layers.Rescaling(0.01, name=f"{name}_leak")(x)])


def ACRNN(
    *,
    classes: int = 7,
    include_top: bool = True,
    weights: Weights = None,
    conv_layers: int = 5,
    pool: Sequence[int] = (2, 2),
    batch_norm: str = "dense",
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
        name: The model's name.
    """
    check_count("conv_layers", conv_layers)
    check_choice("pool", tuple(pool) if isinstance(pool, list) else pool, ((2, 2), (2, 4)))
    check_choice("batch_norm", batch_norm, ("dense", "linear"))

    def fully_connected(x: KerasTensor, units: int, name: str) -> KerasTensor:
        x = layers.Dense(units, use_bias=name != batch_norm, name=name)(x)
        if name == batch_norm:
            x = normalised(x, f"{name}_norm")
        return _leaky_relu(x, f"{name}_relu")

    start = Start.of(weights, None)
    x = planes = keras.Input((300, 40, 3), name="planes")
    for i in range(1, conv_layers + 1):
        x = GroupedConv2D(128 if i == 1 else 256, (5, 3), padding="same", name=f"conv{i}")(x)
        x = _leaky_relu(x, f"conv{i}_relu")
        if i == 1:
            x = layers.MaxPooling2D(tuple(pool), name="conv1_pool")(x)
    x = layers.Reshape((x.shape[1], -1), name="steps")(x)
    x = fully_connected(x, 768, "linear")
    x = PackedLSTM(128, merge="concat", pooling=None, name="lstm")(x)
    x, _ = AttentionPooling(name="attention")(x)
    if include_top:
        x = fully_connected(x, 64, "dense")
    return assemble([planes], x, classes=classes, include_top=include_top, start=start, name=name)
