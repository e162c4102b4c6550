"""MHA-CRNN (Tu et al. 2023), alone and fused with openSMILE functionals.

MHA-CRNN at the paper's settings. Every convolution is 3x3 with a ReLU, and every pool is a 2x2 maximum.

    Layer            What it is                                                  Output
    log_mel          three seconds of log-mels                                   (298, 64)
    conv1_pool       64 filters; pool                                            (149, 32, 64)
    conv2_dropout    128 filters; pool; dropout of 0.25                          (75, 16, 128)
    conv3_2_dropout  256 filters, twice; pool; dropout of 0.25                   (38, 8, 256)
    conv4_2_pool     512 filters, twice; pool                                    (19, 4, 512)
    steps            one vector for each step in time                            (19, 2048)
    attention        self-attention with 8 heads of 512, side by side            (19, 4096)
    lstm1            Bi-LSTM of 128 units, its two final outputs side by side    (256,)
    dense            dense; ReLU                                                 (256,)
    predictions      dense; softmax                                              (4,)
"""

import keras
from keras import KerasTensor, layers

from ser_repro.models.assembly import classifier
from ser_repro.models.functional import Functional
from ser_repro.models.layers.attention import SelfAttention
from ser_repro.models.layers.lstm import PackedLSTM
from ser_repro.models.options import check_choice, check_count
from ser_repro.models.starting_weights import StartingWeights, Weights
from ser_repro.models.vggish import LOG_MEL_SHAPE, vggish_map


def _encode(log_mel: KerasTensor, heads: int, head_size: int, attention_input: int, lstm_layers: int) -> KerasTensor:
    """The Bi-LSTM's two final states, 256 wide."""
    check_choice("attention_input", attention_input, (2048, 1024))
    check_count("lstm_layers", lstm_layers)
    x = vggish_map(log_mel)
    if attention_input == 1024:
        x = layers.MaxPooling2D((1, 2), name="frequency_pool")(x)
    x = layers.Reshape((x.shape[1], attention_input), name="steps")(x)
    x = SelfAttention(heads, head_size, name="attention")(x)
    for i in range(1, lstm_layers + 1):
        x = PackedLSTM(128, merge="concat", pooling="last" if i == lstm_layers else None, name=f"lstm{i}")(x)
    return x


def MHACRNN(
    *,
    classes: int = 4,
    include_top: bool = True,
    weights: Weights = "audioset",
    heads: int = 8,
    head_size: int = 512,
    attention_input: int = 2048,
    lstm_layers: int = 1,
    name: str = "mha_crnn",
) -> keras.Model:
    """VGGish's convolutions, multi-head self-attention and a Bi-LSTM, on "log_mel" (298, 64).

    Args:
        classes: How many probabilities to give.
        include_top: If False, give the Bi-LSTM's output, 256 wide.
        weights: "audioset", None, a file of VGGish weights, or a whole model's .weights.h5 or .keras file.
        heads: How many attention heads.
        head_size: The width of each head.
        attention_input: 2048 follows from the paper's layer table; 1024, as in its text, takes one more pool.
        lstm_layers: How many Bi-LSTMs to stack.
        name: The model's name.

    >>> import numpy as np
    >>> model = MHACRNN(weights=None, heads=2, head_size=16)
    >>> attention_maps_model(model).predict_on_batch({"log_mel": np.zeros((1, 298, 64))}).shape
    (1, 2, 19, 19)
    """
    starting = StartingWeights.read(weights, "vggish")
    log_mel = keras.Input(LOG_MEL_SHAPE, name="log_mel")
    x = _encode(log_mel, heads, head_size, attention_input, lstm_layers)
    if include_top:
        x = layers.Dense(256, activation="relu", name="dense")(x)
        x = classifier(x, classes)
    return starting.load_into(Functional([log_mel], x, name=name))


def MHACRNNFusion(
    *,
    classes: int = 4,
    include_top: bool = True,
    weights: Weights = "audioset",
    heads: int = 8,
    head_size: int = 512,
    attention_input: int = 2048,
    lstm_layers: int = 1,
    functionals: int = 1200,
    join: str = "lstm",
    name: str = "mha_crnn_fusion",
) -> keras.Model:
    """`MHACRNN` with a second input, standardised "functionals", projected to 256 values.

    Args:
        include_top: If False, give the joined vector, 512 wide.
        functionals: How many there are.
        join: Join them to the output of the "lstm", or to that of the "dense" layer, just before the softmax.

    The other arguments are `MHACRNN`'s.

    >>> [x.shape for x in MHACRNNFusion(weights=None, heads=2, head_size=16, functionals=88).inputs]
    [(None, 298, 64), (None, 88)]
    """
    check_count("functionals", functionals)
    check_choice("join", join, ("lstm", "dense"))
    starting = StartingWeights.read(weights, "vggish")
    log_mel = keras.Input(LOG_MEL_SHAPE, name="log_mel")
    statistics = keras.Input((functionals,), name="functionals")
    x = _encode(log_mel, heads, head_size, attention_input, lstm_layers)
    if join == "dense":
        x = layers.Dense(256, activation="relu", name="dense")(x)
    projected = layers.Dense(256, name="functionals_linear")(statistics)
    x = layers.Concatenate(name="join")([x, projected])
    if include_top:
        if join == "lstm":
            x = layers.Dense(256, activation="relu", name="dense")(x)
        x = classifier(x, classes)
    return starting.load_into(Functional([log_mel, statistics], x, name=name))


def attention_maps_model(model: keras.Model) -> keras.Model:
    """A view of an `MHACRNN` or `MHACRNNFusion` that gives its attention maps, (batch, heads, 19, 19).

    Row i of a map sums to 1, and says how much step i takes from each step. A step is 0.16 s.
    """
    attention = next((layer for layer in model.layers if isinstance(layer, SelfAttention)), None)
    if attention is None:
        raise ValueError(f"`model` must be an MHACRNN or an MHACRNNFusion. Received: {model.name}")
    maps = attention(attention.input, give_weights=True)
    return keras.Model(model.input, maps, name=f"{model.name}_attention_maps")
